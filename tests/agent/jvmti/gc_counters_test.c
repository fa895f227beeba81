/* HotSpot's counters after another process has overwritten them. */
#include <stdio.h>

#include "agent/jvmti/events/gc_counters.h"
#include "agent/jvmti/hotspot/vmstructs.h"
#include "tests/support/unit.h"

struct entry {
	int32_t size, name_offset, data_offset, data_length;
	char name[32], data[16];
};

#define ENTRY(size, shift, name, data)                                                             \
	{                                                                                          \
		size, 16, 48 + (shift), 16, name, data                                             \
	}

static _Alignas(8) struct {
	int32_t first_entry, entry_count;
	struct entry entries[6];
} counters = {
	.first_entry = 8,
	.entry_count = 5,
	.entries = {ENTRY(64, 0, "sun.gc.collector.1.name", "full"),
		    ENTRY(64, 1, "sun.gc.collector.1.invocations", ""),
		    ENTRY(65, 0, "sun.gc.cause", "System.gc()")},
};
static const uintptr_t shared_file[] = {(uintptr_t)&counters, sizeof(counters)};

/* The first two fields are static, the next two the prologue's, and the rest an entry's. */
const char *vm_find_fields(void *library, const struct wanted_field *wanted, size_t count,
			   void *layout)
{
	(void)library;
	for (size_t i = 0; i < count; i++) {
		uintptr_t place = i < 2 ? (uintptr_t)&shared_file[i] : 4 * (i < 4 ? i - 2 : i - 4);

		*(struct vm_field *)((char *)layout + wanted[i].member) =
			(struct vm_field){true, true, i < 2 ? sizeof(uintptr_t) : 4, place};
	}
	return NULL;
}

static void misaligned_entries_and_counts_are_not_read(void **state)
{
	struct gc_description pause;

	(void)state;
	gc_counters_init(stdin); /* which is in a library that is loaded */
	gc_counters_begin_pause();
	counters.entries[1].data[1]++;
	gc_counters_describe_pause(&pause);
	assert_string_equal(pause.cause, "System.gc()");
	assert_string_equal(pause.collector, "");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(misaligned_entries_and_counts_are_not_read),
	};

	return RUN_TESTS(tests, argc, argv);
}

/* HotSpot reports a compiled method from another thread, some time after the method began to run.
 * The samples in between would have no name and no CFI, so a JVM's loads are moved earlier. */
#include <string.h>

#include "session/jit/internal.h"

#define MILLISECOND UINT64_C(1000000)
/* For addresses that nothing used before, where being early does no harm. */
#define FRESH_ADVANCE (2000 * MILLISECOND)
/* For the others. The code that was there stopped running well before the JVM could free it. */
#define REUSED_ADVANCE (50 * MILLISECOND)
/* Two methods never share a block of this size, since a header lies between them. */
#define BLOCK_BITS 7

/* Every JVMTI agent writes the interpreter under this name, and all code with its bytes. */
static bool is_from_jvm(const struct jit_dump *dump)
{
	bool has_interpreter = false;
	uint64_t code_size = 0;

	for (size_t i = 0; i < dump->functions.count; i++) {
		has_interpreter |= !strcmp(dump->functions.items[i].name, "Interpreter");
		code_size += dump->functions.items[i].code.size;
	}
	return has_interpreter && code_size <= dump->file.bytes.size;
}

/* Enters the function's time for its blocks. Gives the latest time that one had before, or 0. */
static uint64_t take_blocks(struct table *blocks, const struct jit_function *function,
			    uint64_t *time)
{
	uint64_t last = (function->address + function->code.size - 1) >> BLOCK_BITS, latest = 0;

	*time = function->time;
	for (uint64_t block = function->address >> BLOCK_BITS; function->code.size && block <= last;
	     block++) {
		const uint64_t *earlier = table_get(blocks, block, 0);

		latest = max_u64(latest, earlier ? *earlier : 0);
		table_put(blocks, block, 0, time);
	}
	return latest;
}

/* An agent asks for the code that exists, and so hears of some of it twice. */
static void note_repeat(struct table *latest, struct jit_function *function)
{
	const struct jit_function *earlier = table_get(latest, function->address, 0);

	if (earlier && earlier->code.size == function->code.size &&
	    !strcmp(earlier->name, function->name))
		function->load_offset = earlier->load_offset;
	table_put(latest, function->address, 0, function);
}

void jit_advance_jvm_loads(struct jit_dump *dump)
{
	if (!is_from_jvm(dump))
		return;
	AUTO_FREE uint64_t *times = allocate(dump->functions.count, sizeof(*times));
	AUTO(table_deinit) struct table blocks = {0};
	AUTO(table_deinit) struct table latest = {0};

	for (size_t i = 0; i < dump->functions.count; i++) {
		struct jit_function *function = &dump->functions.items[i];
		uint64_t previous = take_blocks(&blocks, function, &times[i]);
		uint64_t room = function->time - previous;

		note_repeat(&latest, function);
		/* The earlier function keeps most of its time, and so its place in the order. */
		function->time -=
			previous ? min_u64(room / 4, REUSED_ADVANCE) : min_u64(room, FRESH_ADVANCE);
	}
}

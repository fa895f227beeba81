/* What the recorder does for hardware and stacks that a test cannot count on having. */
#include <elf.h>

#include "record/events/event.h"
#include "record/ring/stack_trim.h"
#include "tests/support/unit.h"

#define BASE UINT64_C(0x7f0000001000)
#define ADDRESS(index) (BASE + 8 * (index))
#define TID 4194999

static void test_names_give_the_kernels_numbers(void **state)
{
	static const struct {
		const char *text;
		uint32_t type;
		uint64_t config;
	} cases[] = {
		{"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
		{"branches:u", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
		{"branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
		{"ref-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES},
		{"major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
		{"L1-dcache-load-misses", PERF_TYPE_HW_CACHE, 0x10000},
		{"LLC-stores", PERF_TYPE_HW_CACHE, 0x00102},
		{"dTLB-prefetch-misses", PERF_TYPE_HW_CACHE, 0x10203},
		{"branch-load-misses", PERF_TYPE_HW_CACHE, 0x10005},
		{"r1a8:k", PERF_TYPE_RAW, 0x1a8},
		{"mem:0x1000/8:w", PERF_TYPE_BREAKPOINT, 0},
	};
	event_list events = {0};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_null(event_list_parse(&events, cases[i].text));
		assert_int_equal(events.items[i].attr.type, cases[i].type);
		assert_int_equal(events.items[i].attr.config, cases[i].config);
	}
	event_list_deinit(&events);
}

static void test_branches_and_precision_for_each_event(void **state)
{
	struct event_settings settings = {.sampling.branch_types = PERF_SAMPLE_BRANCH_ANY};
	event_list events = {0};

	(void)state;
	assert_null(event_list_parse(&events, "cycles:pp,{branches/branch_type='any_call,u'/,"
					      "cache-misses/branch_type=no/}:k"));
	assert_null(event_list_complete(&events, &settings, &(struct observer){0}));
	const struct chosen_event *event = events.items;

	assert_int_equal(event[0].attr.precise_ip, 2);
	assert_int_equal(event[0].attr.branch_sample_type, PERF_SAMPLE_BRANCH_ANY);
	assert_int_equal(event[1].attr.branch_sample_type,
			 PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_USER);
	assert_false(event[2].attr.sample_type & PERF_SAMPLE_BRANCH_STACK);
	assert_true(event[2].leader == 1 && event[2].attr.exclude_user);
	event_list_deinit(&events);
}

/* A copy that ends anywhere must be safe to search. */
static size_t trimmed(const uint64_t *words, size_t size, uint64_t address)
{
	static struct trimmer trimmer;
	size_t kept = 0;

	for (size_t cut = 0; cut <= size; cut++) {
		AUTO_FREE uint8_t *copy = memcpy(allocate(cut + !cut, 1), words, cut);

		kept = trim_stack(&trimmer, (struct span){copy, cut}, address, TID);
		assert_true(kept <= cut);
	}
	return kept;
}

static void test_only_the_threads_own_descriptor_ends_its_stack(void **state)
{
	uint64_t glibc[64] = {[18] = TID, [19] = ADDRESS(20), [20] = ADDRESS(20), [21] = -32};
#ifdef __aarch64__
	enum {
		AT = 24
	};
#else
	enum {
		AT = 26
	};
#endif
	uint64_t musl[64] = {[20] = ADDRESS(20), [AT] = TID, [AT + 11] = ADDRESS(AT + 11)};

	(void)state;
	assert_int_equal(trimmed(glibc, sizeof(glibc), BASE), 8 * 22);
	assert_int_equal(trimmed(musl, sizeof(musl), BASE), 8 * 22);
	assert_int_equal(trimmed(glibc, sizeof(glibc), BASE + 4096), sizeof(glibc));
	glibc[18] = musl[AT] = TID + 1;
	assert_int_equal(trimmed(glibc, sizeof(glibc), BASE), sizeof(glibc));
	assert_int_equal(trimmed(musl, sizeof(musl), BASE), sizeof(musl));
}

static void test_a_copy_of_the_auxiliary_vector_ends_no_stack(void **state)
{
	const uint64_t words[64] = {[20] = AT_PAGESZ, 4096, AT_RANDOM, ADDRESS(28), AT_SECURE};

	(void)state;
	assert_int_equal(trimmed(words, sizeof(words), BASE), 8 * 22);
	assert_int_equal(trimmed(words, sizeof(words), BASE - 512), sizeof(words));
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_names_give_the_kernels_numbers),
		cmocka_unit_test(test_branches_and_precision_for_each_event),
		cmocka_unit_test(test_only_the_threads_own_descriptor_ends_its_stack),
		cmocka_unit_test(test_a_copy_of_the_auxiliary_vector_ends_no_stack),
	};

	return RUN_TESTS(tests, argc, argv);
}

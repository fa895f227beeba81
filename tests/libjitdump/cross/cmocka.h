/* As much of cmocka as the library's tests use. Distributions ship none for a cross compiler. */
#ifndef TESTS_LIBJITDUMP_CROSS_CMOCKA_H
#define TESTS_LIBJITDUMP_CROSS_CMOCKA_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct CMUnitTest {
	const char *name;
	void (*run)(void **state);
	int (*setup)(void **state);
	int (*teardown)(void **state);
};

/* clang-format off */
#define cmocka_unit_test_setup_teardown(run, setup, teardown) {#run, run, setup, teardown}
/* clang-format on */
#define cmocka_unit_test_setup(run, setup) cmocka_unit_test_setup_teardown(run, setup, NULL)
#define cmocka_unit_test(run) cmocka_unit_test_setup(run, NULL)

#define fail_msg(...) (fprintf(stderr, __VA_ARGS__), _Exit(1))
#define assert_true(c) ((c) ? (void)0 : fail_msg("%s:%d: %s\n", __FILE__, __LINE__, #c))
#define assert_false(c) assert_true(!(c))
#define assert_null(pointer) assert_true(!(pointer))
#define assert_non_null(pointer) assert_true(pointer)
#define assert_int_equal(a, b) assert_true((uintmax_t)(a) == (uintmax_t)(b))
#define assert_int_not_equal(a, b) assert_true((uintmax_t)(a) != (uintmax_t)(b))
#define assert_ptr_equal(a, b) assert_true((a) == (b))
#define assert_in_range(value, low, high) assert_true((value) >= (low) && (value) <= (high))
#define assert_string_equal(a, b) assert_true(!strcmp(a, b))
#define assert_memory_equal(a, b, size) assert_true(!memcmp(a, b, size))

#define cmocka_set_test_filter(name) setenv("TEST_NAME", name, 1)
#define cmocka_run_group_tests(tests, setup, teardown)                                             \
	run_named_test(tests, sizeof(tests) / sizeof((tests)[0]), getenv("TEST_NAME"))

static inline int run_named_test(const struct CMUnitTest *tests, size_t count, const char *name)
{
	for (const struct CMUnitTest *test = tests; test < tests + count; test++) {
		void *state = NULL;

		if (strcmp(test->name, name) != 0)
			continue;
		assert_false(test->setup && test->setup(&state));
		test->run(&state);
		assert_false(test->teardown && test->teardown(&state));
		printf("[       OK ] %s\n", name);
		return 0;
	}
	return 1;
}

#endif

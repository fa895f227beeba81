/* V8's tables of positions, in forms that no real V8 is known to make. */
#include <stdlib.h>

#include "agent/v8/engine/positions.h"
#include "base/span.h"
#include "tests/support/unit.h"

static void the_prologue_belongs_to_a_first_position_that_starts_late(void **state)
{
	static const uint8_t sizes[] = {1, 1, 1, 1, 1, 1, 1, 1, 1};
	/* The positions are at the bytecodes 2 and 3, and the first three have no code. */
	static const uint8_t table[] = {3 << 1, 4, 1 << 1, 4}, offsets[] = {1, 0, 0, 0, 5};
	struct baseline_code code = {
		{(const uint8_t *)"\2\2\2\2", 4}, {offsets, sizeof(offsets)}, 6};
	position_list positions = {0};

	(void)state;
	assert_true(positions_decode((struct span){table, sizeof(table)}, 1, 4, &positions));
	assert_true(
		positions_move_to_baseline(&positions, &code, (struct bytecode_sizes){sizes, 3}));
	assert_int_equal(positions.count, 2);
	assert_int_equal(positions.items[0].offset, 0);
	assert_int_equal(positions.items[1].offset, 1);
	free(positions.items);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_prologue_belongs_to_a_first_position_that_starts_late),
	};

	return RUN_TESTS(tests, argc, argv);
}

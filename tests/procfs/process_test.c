#include <sys/prctl.h>
#include <unistd.h>

#include "procfs/process.h"
#include "tests/support/unit.h"

static void the_numbers_of_a_field_end_at_other_text(void **state)
{
	(void)state;
	assert_int_equal(prctl(PR_SET_NAME, "7\t8\tx"), 0);
	assert_int_equal(proc_status_number(getpid(), "Name"), 8);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_numbers_of_a_field_end_at_other_text),
	};

	return RUN_TESTS(tests, argc, argv);
}

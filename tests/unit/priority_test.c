#include "collect/os/priority.h"
#include "tests/unit/unit.h"

START_TEST(bulk_work_has_no_advantage_over_one_rival)
{
	ck_assert_int_eq(bulk_niceness(-1), 0);
	ck_assert_int_eq(bulk_niceness(0), 0);
	ck_assert_int_eq(bulk_niceness(1), 0);
}

/* The scheduler's weights are 1,024 at 0, 1,991 at -3, 2,501 at -4, 9,548 at -10, 11,916 at -11. */
START_TEST(bulk_work_weighs_no_more_than_its_rivals_together)
{
	ck_assert_int_eq(bulk_niceness(2), -3);
	ck_assert_int_eq(bulk_niceness(10), -10);
	ck_assert_int_eq(bulk_niceness(1000), DRAINING_NICENESS + 1);
}

UNIT_SUITE("priority", bulk_work_has_no_advantage_over_one_rival,
	   bulk_work_weighs_no_more_than_its_rivals_together)

#include "tests/unit/unit.h"

static SRunner *runner;

void out_of_memory(void)
{
	abort();
}

void unit_register(const char *name, const TTest *const *tests, size_t count)
{
	Suite *suite = suite_create(name);
	TCase *cases = tcase_create(name);

	tcase_set_timeout(cases, 60);
	for (size_t i = 0; i < count; i++)
		tcase_add_test(cases, tests[i]);
	suite_add_tcase(suite, cases);
	if (runner)
		srunner_add_suite(runner, suite);
	else
		runner = srunner_create(suite);
}

uint64_t random_below(uint64_t limit)
{
	static uint64_t count;

	return hash_mix(hash_mix(1, ++count), 0) % limit;
}

int main(void)
{
	srunner_run_all(runner, CK_ENV);

	int failed = srunner_ntests_failed(runner);

	srunner_free(runner);
	return failed != 0;
}

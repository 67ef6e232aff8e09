/* Check suites. Each file registers its tests with UNIT_SUITE. */
#pragma once

#include "core/util/base.h"

/* Check has a macro of this name too. The tests use neither. */
#undef fail
#include <check.h>

void unit_register(const char *name, const TTest *const *tests, size_t count);

#define UNIT_SUITE(name, ...)                                         \
	__attribute__((constructor)) static void register_suite(void) \
	{                                                             \
		const TTest *const tests[] = { __VA_ARGS__ };         \
		unit_register(name, tests, ARRAY_SIZE(tests));        \
	}

/* Each test runs in a process of its own, so each sees the same sequence. */
uint64_t random_below(uint64_t limit);

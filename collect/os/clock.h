#pragma once

#include <time.h>

#include "core/util/units.h"

uint64_t clock_ns(clockid_t clock);

/* The clock that BPF and perf read, which no time namespace shifts. */
uint64_t monotonic_ns(void);

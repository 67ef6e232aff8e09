/* Instants, in nanoseconds of Unix time, as times of day. All are in UTC. */
#pragma once

#include "core/util/units.h"

#define NS_PER_DAY (NS_PER_S * 24 * 60 * 60)

static inline bool is_same_day(uint64_t a, uint64_t b)
{
	return a / NS_PER_DAY == b / NS_PER_DAY;
}

/* "14:03:20", or "2026-12-25 14:03:20". */
struct phrase format_clock(uint64_t unix_ns, bool with_date);
/* "14:03:20.250". */
struct phrase format_clock_ms(uint64_t unix_ns, bool with_date);
/* "14:03:20 to 14:04:20". The end has a date only if that is another. */
struct phrase format_period(uint64_t start_ns, uint64_t end_ns, bool with_date);
/* As --from and --to take it, in one word: "2026-12-25T14:03:20", with any milliseconds. */
struct phrase format_bound(uint64_t unix_ns, bool with_date);

/* Reading and writing weights, lengths of time and shares. */
#pragma once

#include "core/util/text.h"

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_S 1000000000ULL

enum {
	MAX_DECIMALS = 9,
};

/* digits / 10^decimals. Weights are never floating point, so that sums are exact. */
struct decimal {
	uint64_t digits;
	unsigned decimals;
};

enum decimal_status {
	DECIMAL_OK,
	DECIMAL_INVALID,
	DECIMAL_TOO_LARGE,
};

/* Digits with an optional fraction and exponent, rounded to MAX_DECIMALS. */
enum decimal_status decimal_parse(struct slice text, struct decimal *decimal_ret);
uint64_t power_of_ten(unsigned exponent);

/* Small strings are returned by value. */
struct phrase {
	char text[112];
};

struct phrase format_decimal(uint64_t digits, unsigned decimals); /* 1234.5 */
struct phrase format_count(uint64_t count);			  /* 1,234 */
struct phrase format_time(double ns);				  /* 1.23 s */
struct phrase format_bytes(double bytes);			  /* 1.23 MB, in powers of 1,000 */
struct phrase format_percent(double share);			  /* 4.56% */
struct phrase format_rough_percent(double share);		  /* 4.6%, 46% */
/* By a format of strftime(). In UTC, so that the same input gives the same bytes anywhere. */
struct phrase format_utc(const char *format, uint64_t unix_seconds);
/* "1 thread", "2 threads". The noun must take a plain -s. */
struct phrase format_counted(uint64_t count, const char *noun);

/* What a weight of 1 means. */
struct unit {
	char name[48];
	unsigned decimals;
	double ns; /* 0 unless the unit is one of time */
	bool guessed;
};

struct unit unit_named(const char *name, unsigned decimals);
struct phrase format_weight(const struct unit *unit, uint64_t weight); /* 1.23 s, 1,234 samples */

/* Details count time in nanoseconds, whatever the unit of the weights. */
static inline uint64_t amount_of_weight(const struct unit *unit, uint64_t weight)
{
	return unit->ns > 0 ? (uint64_t)MIN((double)weight * unit->ns, 0x1p63) : weight;
}

/* Such as 30, 0.5, 500ms or 2m. A bare number counts in bare_ns. */
bool parse_time(const char *text, uint64_t bare_ns, uint64_t *ns_ret);

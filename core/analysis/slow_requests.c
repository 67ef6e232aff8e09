#include "core/analysis/slow_requests.h"

enum {
	LEAST_REQUESTS = 20,
	/* Half a percent, so that exactly one slow request in a hundred is not joined by the rest.
	 */
	TAIL_DIVISOR = 200,
	BIN_BITS = 3,
};

/* There are four bins to each power of two, so a bin is a length's highest three bits. */
static uint64_t least_of_bin(uint64_t ns)
{
	int shift = MAX(64 - __builtin_clzll(ns | 1) - BIN_BITS, 0);

	return ns >> shift << shift;
}

struct slow_requests find_slow_requests(const struct requests *requests)
{
	const struct wait_stats *lengths = &requests->served.lengths;
	struct slow_requests slow = {};

	for (size_t i = lengths->histogram.count;
	     i-- > 0 && slow.count * TAIL_DIVISOR < lengths->count;) {
		slow.count += lengths->histogram.at[i].count;
		slow.least_ns = least_of_bin(lengths->histogram.at[i].mean_ns);
	}
	if (lengths->count < LEAST_REQUESTS || slow.count >= lengths->count ||
	    slow.least_ns / 2 < stats_quantile(lengths, 0.5))
		return (struct slow_requests){};
	slow.others = lengths->count - slow.count;
	return slow;
}

struct time_per_request time_per_request(const struct finding *finding,
					 const struct slow_requests *slow)
{
	struct time_per_request time = {};

	list_for_each(part, &finding->sides[AFTER].stats.by_latency) {
		if (part->latency_ns >= slow->least_ns)
			time.slow_ns += (double)part->ns / (double)slow->count;
		else
			time.other_ns += (double)part->ns / (double)slow->others;
	}
	return time;
}

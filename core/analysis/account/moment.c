#include "core/analysis/account/moment.h"

#include "core/analysis/judge/limits.h"

/* The fewest seconds in a row that hold nearly all of the time. */
static uint64_t shortest_span(const struct time_series *series)
{
	double all_ns = 0, within_ns = 0;
	uint64_t shortest = UINT64_MAX;
	size_t first = 0;

	list_for_each(point, series)
		all_ns += (double)point->total_ns;

	double wanted_ns = all_ns * (1 - limits.least_share);

	list_for_each(last, series) {
		within_ns += (double)last->total_ns;
		while (&series->at[first] < last &&
		       within_ns - (double)series->at[first].total_ns >= wanted_ns)
			within_ns -= (double)series->at[first++].total_ns;
		if (within_ns >= wanted_ns)
			shortest = MIN(shortest, last->second - series->at[first].second +
							 time_series_step_seconds(series));
	}
	return shortest;
}

struct moment worst_moment(const struct account *account)
{
	const struct time_series *series = &account->served.series;
	struct moment worst = {};

	list_for_each(point, series) {
		double latency_ns = (double)point->total_ns / (double)MAX(point->count, 1);

		if (latency_ns > worst.latency_ns)
			worst = (struct moment){ point->second, latency_ns,
						 .step_seconds = time_series_step_seconds(series) };
	}

	uint64_t span = shortest_span(series);

	if ((double)span * NS_PER_S <= (double)account->duration_ns * limits.rare_share)
		worst.burst_seconds = span;
	return worst;
}

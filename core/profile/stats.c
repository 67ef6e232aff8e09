#include "core/profile/stats.h"

void stats_free(struct wait_stats *stats)
{
	free(stats->histogram.at);
	free(stats->tids.at);
	causes_free(&stats->causes);
	free(stats->by_latency.at);
	free(stats->events.at);
	*stats = (struct wait_stats){};
}

/* There are four bins to each power of two, so a bin is a length's highest three bits. */
static unsigned bits_below_bin(uint64_t ns)
{
	return ns < 8 ? 0 : 61 - __builtin_clzll(ns);
}

static unsigned bin_index(const struct wait_stats *stats, uint64_t ns)
{
	unsigned below = bits_below_bin(ns), index = below * 4 + (ns >> below);
	bool is_in_upper_half = stats->has_fine_bins && below && ns >> (below - 1) & 1;

	return index * 2 + is_in_upper_half;
}

uint64_t least_of_bin(uint64_t ns)
{
	return ns >> bits_below_bin(ns) << bits_below_bin(ns);
}

void stats_add_bin(struct wait_stats *stats, struct length_bin bin)
{
	unsigned index = bin_index(stats, bin.mean_ns);
	size_t place = 0;

	if (!bin.count)
		return;
	bin.total_ns = bin.total_ns ?: scale_rounded(bin.mean_ns, bin.count, 1);
	while (place < stats->histogram.count &&
	       bin_index(stats, stats->histogram.at[place].mean_ns) < index)
		place++;
	if (place < stats->histogram.count &&
	    bin_index(stats, stats->histogram.at[place].mean_ns) == index) {
		struct length_bin *known = &stats->histogram.at[place];

		known->count = add_saturated(known->count, bin.count);
		known->total_ns = add_saturated(known->total_ns, bin.total_ns);
		if (known->total_ns < UINT64_MAX && known->count < UINT64_MAX)
			known->mean_ns = known->total_ns / known->count;
		return;
	}
	list_insert(&stats->histogram, place, bin);
}

void stats_add_thread(struct wait_stats *stats, uint32_t tid)
{
	size_t low = 0, high = stats->tids.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (stats->tids.at[middle] == tid)
			return;
		if (stats->tids.at[middle] < tid)
			low = middle + 1;
		else
			high = middle;
	}
	list_insert(&stats->tids, low, tid);
}

void stats_add_wait(struct wait_stats *stats, uint64_t ns, uint32_t tid)
{
	stats->count++;
	stats->longest_ns = MAX(stats->longest_ns, ns);
	stats_add_bin(stats, (struct length_bin){ ns, 1 });
	stats_add_thread(stats, tid);
}

void stats_add_latency_part(struct wait_stats *stats, struct latency_part part)
{
	size_t place = stats->by_latency.count;

	while (place && stats->by_latency.at[place - 1].latency_ns > part.latency_ns)
		place--;
	if (place && stats->by_latency.at[place - 1].latency_ns == part.latency_ns) {
		struct latency_part *known = &stats->by_latency.at[place - 1];

		known->ns = add_saturated(known->ns, part.ns);
		known->requests = add_saturated(known->requests, part.requests);
		known->total_latency_ns =
			add_saturated(known->total_latency_ns, part.total_latency_ns);
	} else if (stats->by_latency.count < MAX_LATENCY_PARTS) {
		list_insert(&stats->by_latency, place, part);
	}
}

void stats_merge(struct wait_stats *into, const struct wait_stats *from)
{
	into->count = add_saturated(into->count, from->count);
	into->run_queue_ns = add_saturated(into->run_queue_ns, from->run_queue_ns);
	into->longest_ns = MAX(into->longest_ns, from->longest_ns);
	into->estimated |= from->estimated;
	list_for_each(bin, &from->histogram)
		stats_add_bin(into, *bin);
	list_for_each(tid, &from->tids)
		stats_add_thread(into, *tid);
	causes_merge(&into->causes, &from->causes);
	list_for_each(part, &from->by_latency)
		stats_add_latency_part(into, *part);
	list_for_each(single, &from->events)
		list_add(&into->events, *single);
}

uint64_t stats_quantile(const struct wait_stats *stats, double quantile)
{
	double total = 0, seen = 0;

	list_for_each(bin, &stats->histogram)
		total += (double)bin->count;
	list_for_each(bin, &stats->histogram) {
		seen += (double)bin->count;
		if (seen >= total * quantile)
			return bin->mean_ns;
	}
	return 0;
}

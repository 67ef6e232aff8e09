#include "core/analysis/compare/request_sets.h"

#include <math.h>

#include "core/analysis/judge/limits.h"

static const unsigned percentiles[] = { 90, 99 };

/* Many are tested beside the mean, so the variance of each is widened to give a 99% interval. */
static const double widening = 1.73;
/* A percentile is the mean of its bin, and drifts more than the mean of all does. */
static const double bin_error = 0.03, tail_drift_factor = 1.5;
/* The most that is assumed of requests that all take the same time. */
static const double drift_of_even = 0.02;

void request_sets_free(struct request_sets *sets)
{
	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		list_for_each(run, &sets->sides[side].runs)
			stats_free(&run->lengths);
		free(sets->sides[side].runs.at);
		stats_free(&sets->sides[side].lengths);
	}
}

static void add_bin(struct wait_stats *lengths, struct length_bin bin)
{
	lengths->has_fine_bins = true;
	lengths->count = add_saturated(lengths->count, bin.count);
	stats_add_bin(lengths, bin);
}

static struct run_of_requests *run_with(struct request_set *set, uint32_t recording)
{
	for (size_t i = set->runs.count; i-- > 0;)
		if (set->runs.at[i].recording == recording)
			return &set->runs.at[i];
	list_add(&set->runs, (struct run_of_requests){ recording });
	return list_last(&set->runs);
}

void request_set_add(struct request_set *set, uint32_t recording, struct length_bin bin)
{
	add_bin(&set->lengths, bin);
	add_bin(&run_with(set, recording)->lengths, bin);
	set->total_ns += (double)bin.total_ns;
}

static double total_ns(const struct wait_stats *lengths)
{
	double ns = 0;

	list_for_each(bin, &lengths->histogram)
		ns += (double)bin->total_ns;
	return ns;
}

/* Of the logarithm of the mean, if each request were a draw of its own. Each run has its own mean.
 */
static double variance_of_mean(const struct request_set *set)
{
	double count = (double)set->lengths.count, of_lengths = 0;

	list_for_each(run, &set->runs) {
		double requests = (double)run->lengths.count, squares = 0;

		list_for_each(bin, &run->lengths.histogram)
			squares += (double)bin->total_ns * (double)bin->mean_ns;
		if (squares > 0)
			of_lengths +=
				MAX(squares * requests / pow(total_ns(&run->lengths), 2) - 1, 0) *
				requests / count;
	}
	/* A few requests can be alike by chance. */
	return (of_lengths + limits.least_repeats / (count * count)) / count;
}

void request_set_add_series(struct request_set *set, const struct time_series *series)
{
	double steps = (double)series->count, count = 0, ns = 0;

	list_for_each(point, series) {
		count += (double)point->count;
		ns += (double)point->total_ns;
	}
	if (steps < 2 || ns <= 0)
		return;
	list_for_each(point, series)
		set->step_squares +=
			pow((double)point->total_ns * count / ns - (double)point->count, 2) *
			steps / (steps - 1);
	set->steps += steps;
}

double clustering_of(const struct request_set *set)
{
	double count = (double)set->lengths.count;

	if (set->steps <= 0 || count <= 0)
		return 1;

	double clustering = set->step_squares / (count * count) / variance_of_mean(set);

	return MAX(MIN(clustering, count / set->steps), 1);
}

double growth_from_machine(const struct conditions *before, const struct conditions *after)
{
	bool has_grown = after->cpu_wait_ns > before->cpu_wait_ns;
	const struct conditions *more = has_grown ? after : before,
				*less = has_grown ? before : after;
	/* On the same machine, more computing also waits more. */
	double work = less->running_ns > 0 ? MAX(more->running_ns / less->running_ns, 1) : 1;
	double ns =
		MAX(more->cpu_wait_ns - less->cpu_wait_ns * work, 0) * more->share_lost_to_others;

	/* The holders of its locks and its peers wait too, which draws out the waits that it had.
	 */
	ns += MIN(ns, less->mean_ns);
	return has_grown ? ns : -ns;
}

/* A machine whose speed differs from run to run also makes the requests of one run differ. */
static double drift_of(const struct request_set *set)
{
	double spread = sqrt(variance_of_mean(set) * (double)set->lengths.count);

	return MIN(set->conditions.drift, drift_of_even + spread);
}

static struct measured measure_mean(const struct request_set *set)
{
	struct measured measured = { request_set_mean_ns(set),
				     MIN(variance_of_mean(set) * set->conditions.clustering +
						 pow(set->conditions.error_of_windows, 2),
					 1),
				     pow(drift_of(set), 2) };

	list_for_each(run, &set->runs)
		list_add(&measured.runs, (struct run_figure){ total_ns(&run->lengths),
							      (double)run->lengths.count });
	return measured;
}

static double quantile_ns(const struct wait_stats *lengths, double quantile)
{
	return (double)MAX(stats_quantile(lengths, MIN(MAX(quantile, 0), 1)), 1);
}

/* A tail reaches far further one way than the other. The error is that towards the other side. */
static struct measured measure_percentile(const struct request_set *set, double quantile,
					  bool is_larger_side)
{
	double draws = (double)set->lengths.count / set->conditions.clustering;
	double reach = NORMAL_QUANTILE * sqrt(quantile * (1 - quantile) * widening / draws);
	double ns = quantile_ns(&set->lengths, quantile);
	double bound_ns = quantile_ns(&set->lengths, quantile + (is_larger_side ? -reach : reach));
	struct measured measured = {
		ns,
		pow(log(bound_ns / ns) / NORMAL_QUANTILE, 2) +
			1 / pow(draws * (1 - quantile), 2) / widening +
			pow(set->conditions.error_of_windows * tail_drift_factor, 2),
		(pow(drift_of(set) * tail_drift_factor, 2) + pow(bin_error, 2)) * widening
	};

	double sum_ns = 0;

	list_for_each(run, &set->runs) {
		list_add(&measured.runs,
			 (struct run_figure){ quantile_ns(&run->lengths, quantile), 1 });
		sum_ns += list_last(&measured.runs)->sum;
	}
	measured.offset = log(sum_ns / (double)set->runs.count / ns);
	return measured;
}

static struct latency latency_of(const struct request_sets *sets, const struct measured_pair *pair,
				 unsigned percentile)
{
	struct latency latency = { percentile ? LATENCY_PERCENTILE : LATENCY_MEAN, percentile,
				   sets->service, sets->handler, .ratio = ratio_between(pair) };

	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		latency.ns[side] = pair->sides[side].figure;
		latency.counts[side] = sets->sides[side].lengths.count;
	}
	return latency;
}

static void add_mean(struct latencies *latencies, const struct request_sets *sets)
{
	CLEANUP(measured_pair_free)
	struct measured_pair pair = {
		.from_machine = growth_from_machine(&sets->sides[BEFORE].conditions,
						    &sets->sides[AFTER].conditions),
	};

	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		pair.sides[side] = measure_mean(&sets->sides[side]);
		if (sets->handler) {
			pair.sides[side].chance *= widening;
			pair.sides[side].drift *= widening;
		}
	}
	list_add(latencies, latency_of(sets, &pair, 0));
}

/*
 * The slowest requests have more than their share of the added waiting for a CPU. Even on a quiet
 * machine, one of them loses a scheduler's time slice now and then.
 */
static double tail_from_machine(const struct request_sets *sets, double tail,
				enum side_index larger)
{
	const struct conditions *more = &sets->sides[larger].conditions,
				*less = &sets->sides[!larger].conditions;
	double slice_ns = MIN(limits.least_ns, more->cpu_wait_ns / sqrt(tail));

	return MAX(slice_ns, growth_from_machine(less, more) / sqrt(tail));
}

static void add_percentile(struct latencies *latencies, const struct request_sets *sets,
			   unsigned percentile)
{
	const struct wait_stats *before = &sets->sides[BEFORE].lengths,
				*after = &sets->sides[AFTER].lengths;
	double quantile = percentile / 100.0, tail = (100 - percentile) / 100.0;
	enum side_index larger =
		quantile_ns(after, quantile) >= quantile_ns(before, quantile) ? AFTER : BEFORE;
	CLEANUP(measured_pair_free) struct measured_pair pair = {};

	if ((double)MIN(before->count, after->count) * tail < limits.least_repeats)
		return;
	for (enum side_index side = 0; side < SIDE_COUNT; side++)
		pair.sides[side] = measure_percentile(&sets->sides[side], quantile, side == larger);
	pair.from_machine = tail_from_machine(sets, tail, larger) * (larger == AFTER ? 1 : -1);
	list_add(latencies, latency_of(sets, &pair, percentile));
}

void add_latencies(struct latencies *latencies, const struct request_sets *sets)
{
	if (sets->sides[BEFORE].total_ns <= 0 || sets->sides[AFTER].total_ns <= 0)
		return;
	add_mean(latencies, sets);
	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++)
		add_percentile(latencies, sets, percentiles[i]);
}

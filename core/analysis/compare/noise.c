/*
 * One run must tell the noise of its waits from within:
 *
 *   - 100 waits whose lengths vary by 50% give their sum to 5%, and less well if they overlap;
 *   - 100 waits that come by chance might have been 90 or 110;
 *   - the next run has a slightly different machine, which no count of waits averages out.
 */
#include "core/analysis/compare/noise.h"

#include <math.h>

/* From run to run, as shares. A wait whose lengths vary has up to the third on top of the second.
 */
static const double timer_drift = 0.01, least_drift = 0.02, drift_of_uneven = 0.08;
static const double running_drift = 0.1, queue_drift = 0.25;
/* The variance of lengths that is assumed until a few waits show their own. */
static const double assumed_variance = 0.1;

double drift_of_part(const struct request_part *part)
{
	switch (part->kind) {
	case PART_RUNNING:
		return running_drift;
	case PART_QUEUED:
	case PART_BEHIND_OTHERS:
		return queue_drift;
	case PART_WAITING:
		if (reason_is_cpu_wait(part->reason) || part->reason == REASON_GIL)
			return queue_drift;
		if (part->reason == REASON_SLEEP)
			return timer_drift;
		return least_drift + drift_of_uneven / 2;
	default:
		return least_drift;
	}
}

struct window_noise window_noise_of(const struct details *details)
{
	const double million = 1e6;
	double all_ns = 0, hooked_ns = 0, squares = 0;

	list_for_each(recording, &details->recordings) {
		double ns = (double)recording->duration_ns;

		all_ns += ns;
		hooked_ns += ns - MIN(ns, (double)recording->windows.gaps_ns);
		squares += pow((double)recording->windows.error_ppm / million * ns, 2);
	}
	if (hooked_ns <= 0)
		return (struct window_noise){ 0, 1 };
	return (struct window_noise){ sqrt(squares) / all_ns, all_ns / hooked_ns };
}

void noise_init(struct noise *noise_ret, const struct waits *waits, const struct scale *scale)
{
	*noise_ret = (struct noise){ waits, scale };
	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		const struct details *details = &waits->profile->sides[side].details;

		runs_list(&noise_ret->sides[side].runs, details, scale->basis);
		noise_ret->sides[side].duration_ns = (double)details_duration_ns(details);
		noise_ret->sides[side].windows = window_noise_of(details);
		list_for_each(recording, &details->recordings)
			noise_ret->sides[side].sampling_period_ns =
				MAX(noise_ret->sides[side].sampling_period_ns,
				    (double)recording->sampling.longest_period_ns *
					    noise_ret->sides[side].windows.weight);
		list_for_each(endpoint, &details->endpoints)
			if (endpoint->role == ENDPOINT_SERVED &&
			    details_sum(details, filters.slower_than_ns))
				noise_ret->sides[side].slow_requests +=
					(double)endpoint->lengths.count;
	}
}

void noise_free(struct noise *noise)
{
	runs_free(&noise->sides[AFTER].runs);
	runs_free(&noise->sides[BEFORE].runs);
}

static void add_to_run(struct tally *tally, size_t number, double weight)
{
	while (tally->by_run.count < number)
		list_add(&tally->by_run, 0);
	if (number)
		tally->by_run.at[number - 1] += weight;
}

static void add_lengths(struct tally *tally, const struct wait_stats *stats, double period_ns)
{
	list_for_each(bin, &stats->histogram) {
		double ns = (double)bin->total_ns;

		tally->count += (double)bin->count;
		tally->ns += ns;
		tally->squares += ns * (double)bin->mean_ns;
		tally->estimated_ns += stats->estimated ? ns : 0;
		tally->short_ns += stats->estimated && (double)bin->mean_ns < period_ns ? ns : 0;
	}
}

/* A wait and its woken end share their details. */
static double part_of_detail(const struct waits *waits, const struct classified_stack *wait,
			     const struct stack_detail *detail)
{
	double queued =
		waits->unit.ns > 0 ? (double)detail->stats.run_queue_ns / waits->unit.ns : 0;

	if (wait->kind == KIND_WOKEN)
		return queued;
	return reason_is_cpu_wait(wait->reason) || waits->workers || !waits->off_cpu
		       ? (double)detail->weight
		       : MAX((double)detail->weight - queued, 0);
}

static void add_task_samples(struct tally *tally, const struct waits *tasks,
			     const struct classified_stack *wait)
{
	double ns = (double)wait->weight * tasks->unit.ns;
	uint64_t interval_ns = 0;

	list_for_each(recording, &tasks->profile->sides[wait->side].details.recordings)
		interval_ns = MAX(interval_ns, recording->poll_interval_ns);
	if (!interval_ns)
		return;
	tally->task_ns += ns;
	tally->task_samples += ns / (double)interval_ns;
}

void tally_add_wait(struct tally *tally, const struct noise *noise, const struct waits *waits,
		    const struct classified_stack *wait)
{
	const struct names *ids = &waits->profile->sides[wait->side].details.ids;
	const struct runs *runs = &noise->sides[wait->side].runs;

	tally->weight += (double)wait->weight;
	if (waits->are_tasks)
		add_task_samples(tally, waits, wait);
	for (size_t i = 0; i < wait->detail_count; i++) {
		const struct stack_detail *detail = &wait_details(waits, wait)[i];

		add_lengths(tally, &detail->stats, noise->sides[wait->side].sampling_period_ns);
		tally->threads = MAX(tally->threads, (double)detail->stats.tids.count);
		if (runs->sizes.count > 1)
			add_to_run(tally, run_number(runs, names_text(ids, detail->recording)),
				   part_of_detail(waits, wait, detail));
	}
}

void tally_add_calls(struct tally *tally, const struct noise *noise, enum side_index side,
		     const struct endpoint *calls)
{
	const struct names *ids = &noise->waits->profile->sides[side].details.ids;

	add_lengths(tally, &calls->lengths, 0);
	tally->weight += (double)calls->total_ns;
	add_to_run(tally, run_number(&noise->sides[side].runs, names_text(ids, calls->recording)),
		   (double)calls->total_ns);
}

double tally_add_calls_to(struct tally *tally, const struct noise *noise, enum side_index side,
			  const char *peer)
{
	double open_ns = 0;

	list_for_each(endpoint,
		      &noise->waits->profile->sides[side].details.endpoints_by_recording) {
		if (endpoint->role != ENDPOINT_CALLED || strcmp(endpoint->name, peer) != 0)
			continue;
		tally_add_calls(tally, noise, side, endpoint);
		open_ns += (double)endpoint->open_ns;
	}
	return open_ns;
}

void tally_add_sample(struct tally *tally, const struct noise *noise, enum side_index side,
		      const char *recording, double weight)
{
	tally->weight += weight;
	add_to_run(tally, run_number(&noise->sides[side].runs, recording), weight);
}

void tally_merge(struct tally *into, const struct tally *from)
{
	into->weight += from->weight;
	into->count += from->count;
	into->ns += from->ns;
	into->squares += from->squares;
	into->short_ns += from->short_ns;
	into->estimated_ns += from->estimated_ns;
	into->task_ns += from->task_ns;
	into->task_samples += from->task_samples;
	into->threads = MAX(into->threads, from->threads);
	into->drift = MAX(into->drift, from->drift);
	for (size_t i = 0; i < from->by_run.count; i++)
		add_to_run(into, i + 1, from->by_run.at[i]);
}

void tally_set_weight(struct tally *tally, double weight)
{
	list_for_each(part, &tally->by_run)
		*part *= tally->weight > 0 ? weight / tally->weight : 0;
	tally->weight = weight;
}

static double figure_of(const struct noise *noise, enum side_index side, const struct tally *tally)
{
	return tally->weight * noise->scale->factors[side];
}

static double mean_waiting(const struct noise *noise, enum side_index side,
			   const struct tally *tally)
{
	double duration_ns = noise->sides[side].duration_ns;

	return duration_ns > 0 ? tally->ns / duration_ns : 0;
}

/* Waits that overlap tend to have one cause, and so count as one. */
static double independent_waits(const struct noise *noise, enum side_index side,
				const struct tally *tally)
{
	return MAX(tally->count / MAX(mean_waiting(noise, side, tally), 1), 1);
}

/* Of the logarithm of a tally's weight. Both are 0 if nothing tells. */
struct variances {
	double chance, drift;
};

/* Chance decides which samples meet a wait and which tasks come to it, unless they never leave it.
 */
static struct variances variances_of_tasks(const struct noise *noise, enum side_index side,
					   enum reason reason, const struct tally *tally)
{
	double all_ns = noise->sides[side].duration_ns * tally->threads;
	double elsewhere = all_ns > 0 ? 1 - MIN(tally->task_ns / all_ns, 1) : 1;
	double of_number = tally->threads > 0 ? 1 / tally->threads : 0;
	double drift = drift_of_part(&(struct request_part){ PART_WAITING, .reason = reason });

	return (struct variances){ MIN(elsewhere * (1 / tally->task_samples + of_number), 1),
				   pow(drift, 2) };
}

static struct variances variances_of(const struct noise *noise, enum side_index side,
				     enum reason reason, const struct tally *tally)
{
	double slow_requests = noise->sides[side].slow_requests;

	if (tally->ns <= 0 && tally->task_samples > 0)
		return variances_of_tasks(noise, side, reason, tally);
	if (tally->ns <= 0)
		return (struct variances){ slow_requests > 0 ? 1 / slow_requests : 0,
					   pow(tally->drift, 2) };

	double waits = independent_waits(noise, side, tally);
	double of_lengths = MAX(tally->squares * tally->count / (tally->ns * tally->ns) - 1, 0);
	double of_sampling =
		tally->short_ns * noise->sides[side].sampling_period_ns / (tally->ns * tally->ns);
	const struct window_noise *windows = &noise->sides[side].windows;
	double estimated = tally->estimated_ns / tally->ns;
	double drift = timer_drift;

	/* Only the waits in a window were seen, and each window is of one moment. */
	waits = MAX(waits / (1 + (windows->weight - 1) * estimated), 1);
	of_sampling += pow(windows->error * estimated, 2);

	if (reason != REASON_SLEEP) {
		drift = least_drift + drift_of_uneven * MIN(sqrt(of_lengths), 1);
		of_lengths += assumed_variance / waits;
	}
	return (struct variances){ MIN(of_lengths / waits + of_sampling, 1),
				   pow(MAX(drift, tally->drift), 2) };
}

/* A thread that waits all the time leaves the number of its waits nothing to decide. */
static double share_left_to_chance(const struct noise *noise, enum side_index side,
				   const struct tally *tally)
{
	return 1 - MIN(mean_waiting(noise, side, tally) / MAX(tally->threads, 1), 1);
}

/*
 * A histogram does not tell whether waits come by chance, or one to each request. So chance may
 * explain a difference in their rates, but adds nothing where the rates agree.
 */
static double margin_of_counts(const struct noise *noise, enum reason reason,
			       const struct tally *before, const struct tally *after)
{
	const double *factors = noise->scale->factors;
	double count = before->count + after->count;
	bool is_same_work = noise->scale->basis == BASIS_RUN && reason != REASON_DISK &&
			    reason != REASON_LOCK && reason != REASON_PAGE_FAULT;

	if (count <= 0 || is_same_work || (before->weight > 0 && before->count <= 0) ||
	    (after->weight > 0 && after->count <= 0))
		return 0;

	enum side_index larger = after->weight > before->weight ? AFTER : BEFORE;
	const struct tally *most = larger == AFTER ? after : before;
	double mean = (before->weight + after->weight) / count;
	double together = most->count / independent_waits(noise, larger, most);
	double variance = count * together * factors[BEFORE] * factors[AFTER] *
			  share_left_to_chance(noise, larger, most);
	double gap = fabs(after->count * factors[AFTER] - before->count * factors[BEFORE]);

	/* A little over the gap, so that rounding cannot leave a change beyond the noise. */
	return mean * MIN(NORMAL_QUANTILE * sqrt(variance), gap * 1.01);
}

void change_sum_add(struct change_sum *sum, const struct noise *noise, enum reason reason,
		    const struct tally *before, const struct tally *after)
{
	const struct tally *tallies[SIDE_COUNT] = { [BEFORE] = before, [AFTER] = after };
	struct variances variances[SIDE_COUNT];
	double figures[SIDE_COUNT];

	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		variances[side] = variances_of(noise, side, reason, tallies[side]);
		figures[side] = figure_of(noise, side, tallies[side]);
	}

	bool is_known = false;

	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		/* A side without lengths is no steadier than the one that has them. */
		bool tells = variances[side].chance + variances[side].drift > 0;
		struct variances own = variances[tells ? side : !side];

		tally_merge(&sum->tallies[side], tallies[side]);
		sum->chance[side] += own.chance * pow(figures[side], 2);
		sum->drift[side] += own.drift * pow(figures[side], 2);
		is_known |= tells;
	}
	sum->from_counts += pow(margin_of_counts(noise, reason, before, after), 2);
	if (reason != REASON_SLEEP && is_known)
		sum->drawn_out += noise->crowding * MIN(figures[BEFORE], figures[AFTER]);
}

struct measured_pair measure_sum(const struct change_sum *sum, const struct noise *noise)
{
	struct measured_pair pair = { .from_counts = sqrt(sum->from_counts),
				      .from_machine = sum->drawn_out };

	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		const struct tally *tally = &sum->tallies[side];
		const struct runs *runs = &noise->sides[side].runs;
		struct measured *measured = &pair.sides[side];

		measured->figure = figure_of(noise, side, tally);
		if (measured->figure > 0) {
			measured->chance = sum->chance[side] / pow(measured->figure, 2);
			measured->drift = sum->drift[side] / pow(measured->figure, 2);
		}
		for (size_t i = 0; i < runs->sizes.count; i++)
			list_add(&measured->runs,
				 (struct run_figure){ i < tally->by_run.count ? tally->by_run.at[i]
									      : 0,
						      runs->sizes.at[i] });
	}
	return pair;
}

void change_sum_free(struct change_sum *sum)
{
	tally_free(&sum->tallies[AFTER]);
	tally_free(&sum->tallies[BEFORE]);
}

struct change change_between(const struct noise *noise, enum reason reason,
			     const struct tally *before, const struct tally *after)
{
	CLEANUP(change_sum_free) struct change_sum sum = {};

	change_sum_add(&sum, noise, reason, before, after);

	CLEANUP(measured_pair_free) struct measured_pair pair = measure_sum(&sum, noise);

	return difference_between(&pair);
}

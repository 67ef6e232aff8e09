/* The difference of two accounts: each side's findings are paired, and tested against the noise. */
#include "core/analysis/compare/changes.h"

#include <math.h>

#include "core/analysis/compare/comparable.h"
#include "core/analysis/compare/comparing.h"
#include "core/analysis/compare/latency.h"
#include "core/analysis/compare/outages.h"
#include "core/analysis/compare/timed_calls.h"
#include "core/analysis/judge/limits.h"

enum {
	NEARLY_NEW_FACTOR = 5,
	MAX_CROWDING = 3,
};

/* Of the larger total. */
static const double least_change = 0.02;
/* Of the recording's length, in the time of one thread. */
static const double least_compared_share = 0.001, least_compared_cpu_share = 0.01;
/* Of a side's stalls. Past this, too much of its evidence is gone to compare by it. */
static const double most_merged_share = 0.01;
/* Of the recording's length, or else of all its waiting. */
static const double large_share = 0.1;
/* The change per second that shows that a wait is more than the same one over fewer requests. */
static const double least_own_change = 0.25;

static void comparing_free(struct comparing *comparing)
{
	waits_free(&comparing->waits);
	waits_free(&comparing->tasks);
	noise_free(&comparing->noise);
	free(comparing->paired.at);
	hashmap_free(&comparing->place_of_id);
	hashmap_free(&comparing->foreground);
}

static double growth_per_second(const struct waits *waits, const struct finding *finding)
{
	double rates[SIDE_COUNT];

	for (enum side_index side = 0; side < SIDE_COUNT; side++)
		rates[side] =
			finding->sides[side].tally.weight /
			(double)MAX(details_duration_ns(&waits->profile->sides[side].details), 1);
	return rates[BEFORE] > 0 ? rates[AFTER] / rates[BEFORE] : INFINITY;
}

bool is_beside_requests(const struct comparing *comparing, const struct finding *finding)
{
	if (kind_panel(finding->kind) == PANEL_IDLE)
		return comparing->scale->basis == BASIS_REQUEST ||
		       comparing->scale->basis == BASIS_CALL;
	/* A job beside a service is its load, or its chores. */
	bool is_of_job = finding->evidence & EVIDENCE_JOB;

	return comparing->follows_requests &&
	       (is_of_job || !hashmap_get(&comparing->foreground, finding->id));
}

bool is_set_apart(const struct comparing *comparing, enum reason reason)
{
	return reason_is_runner_noise(reason) && !comparing->counts_cpu_waits;
}

/* A timer that ticks as it did seems to grow, per request, whenever there are fewer of those. */
static bool follows_clock(const struct comparing *comparing, const struct finding *finding)
{
	double growth = growth_per_second(&comparing->waits, finding);

	return is_beside_requests(comparing, finding) &&
	       (finding->change.estimate > 0 ? growth < 1 + least_own_change
					     : growth > 1 - least_own_change);
}

/* Whether it is the program's own threads that take the CPUs from each other. */
static bool crowds_itself(const struct comparing *comparing, const struct finding *finding)
{
	return comparing->has_accounts &&
	       comparing->share_lost_to_others[finding->described] * 2 < 1;
}

static bool goes_same_way(const struct latency *latency, const struct finding *finding)
{
	return finding->change.estimate > 0 ? latency->ratio.low > 1 : latency->ratio.high < 1;
}

static bool follows_latency(const struct comparing *comparing, const struct finding *finding)
{
	list_for_each(latency, &comparing->result->latencies)
		if ((latency->kind == LATENCY_OF_RUN || latency->service == finding->service) &&
		    goes_same_way(latency, finding))
			return true;
	return false;
}

/* A few waits cannot rule out chance by themselves, but may be where a sure change of latency lies.
 */
static bool explains_latency(const struct comparing *comparing, const struct finding *finding)
{
	const struct latency *latency = latency_of_service(comparing->result, finding->service);

	return latency && goes_same_way(latency, finding) && finding->kind == KIND_STALL &&
	       !is_beside_requests(comparing, finding) &&
	       fabs(finding->change.estimate) * comparing->waits.unit.ns >=
		       fabs(latency->ns[AFTER] - latency->ns[BEFORE]) * limits.rare_share;
}

static bool has_changed(const struct comparing *comparing, const struct finding *finding)
{
	if (finding->moved_from)
		return true;
	if (comparing->result->outages.count) {
		if (finding->kind == KIND_STALL && holds_up_clients(finding->demand) &&
		    finding_is_blocked(finding) && is_large_and_new(finding, &comparing->waits))
			return true;
		/* Whatever the service did for each request, it now does less often. */
		if (comparing->scale->basis == BASIS_SECOND)
			return false;
	}
	if (follows_clock(comparing, finding) ||
	    (!is_beyond_noise(finding->change) && !explains_latency(comparing, finding)))
		return false;
	/* These vary most from run to run. */
	if (finding->is_queue || finding->is_parked || finding->is_in_bursts)
		return follows_latency(comparing, finding);
	/* The same work takes a busy or a shared machine longer. */
	if (comparing->has_accounts &&
	    (finding_is_computing(finding) || finding->reason == REASON_GIL))
		return follows_latency(comparing, finding) ||
		       finding->figures[finding->described] >
			       finding->figures[!finding->described] * 2;
	if (is_set_apart(comparing, finding->reason))
		return crowds_itself(comparing, finding) && follows_latency(comparing, finding);
	return true;
}

/* Calls are counted exactly, so the added ones cost at least what the cheaper side's do. */
static void narrow_by_calls(struct finding *finding)
{
	double were = finding->sides[BEFORE].calls_each, are = finding->sides[AFTER].calls_each;
	struct change *change = &finding->change;

	if (!calls_differ(were, are) || MIN(were, are) <= 0 || (are - were) * change->estimate <= 0)
		return;

	double least =
		(are - were) * MIN(finding->figures[BEFORE] / were, finding->figures[AFTER] / are);

	if (least > 0)
		change->low = MAX(change->low, MIN(least, change->estimate));
	else if (least < 0)
		change->high = MIN(change->high, MAX(least, change->estimate));
}

void measure_change(const struct comparing *comparing, struct finding *finding)
{
	enum reason reason = finding->is_queue ? REASON_OTHER : finding->reason;

	for (enum side_index side = 0; side < SIDE_COUNT; side++)
		finding->figures[side] =
			finding->sides[side].tally.weight * comparing->scale->factors[side];
	finding->presence = presence_of(finding->figures, (const double[SIDE_COUNT]){});
	finding->change = change_between(&comparing->noise, reason, &finding->sides[BEFORE].tally,
					 &finding->sides[AFTER].tally);
	narrow_by_calls(finding);
	/* Nothing falls by more than it was. */
	finding->change.low = MAX(finding->change.low, -finding->figures[BEFORE]);
}

/* When threads queue longer for a CPU, so do the holders of their locks, and their peers. */
static void weigh_crowding(struct comparing *comparing)
{
	double *cpu_figures = comparing->result->cpu_figures, exposed[SIDE_COUNT] = {};

	list_for_each(finding, &comparing->paired) {
		for (enum side_index side = 0; !finding->is_queue && side < SIDE_COUNT; side++) {
			double figure =
				finding->sides[side].tally.weight * comparing->scale->factors[side];

			if (is_set_apart(comparing, finding->reason))
				cpu_figures[side] += figure;
			else if (finding->kind == KIND_STALL && finding->reason != REASON_SLEEP)
				exposed[side] += figure;
		}
	}

	double least = MIN(exposed[BEFORE], exposed[AFTER]),
	       growth = cpu_figures[AFTER] - cpu_figures[BEFORE];
	double crowding =
		least > 0 ? growth / least *
				    comparing->share_lost_to_others[growth > 0 ? AFTER : BEFORE]
			  : 0;

	comparing->noise.crowding = MAX(MIN(crowding, MAX_CROWDING), -MAX_CROWDING);
}

static bool is_stall_time(const struct comparing *comparing, const struct finding *finding)
{
	if (is_part_without_stack(finding))
		return finding->is_parked &&
		       (requests_are_unexplained(comparison_front(comparing->result, BEFORE)) ||
			requests_are_unexplained(comparison_front(comparing->result, AFTER)));
	return kind_panel(finding->kind) == PANEL_STALLS &&
	       !is_set_apart(comparing, finding->reason);
}

/* Whether the sides hold all that their requests or their jobs did. */
static bool is_whole(const struct waits *waits)
{
	return waits->off_cpu && waits->unit.ns > 0 && !waits->is_narrowed && !waits->are_tasks &&
	       !waits->workers &&
	       !details_sum(&waits->profile->sides[BEFORE].details, filters.slower_than_ns) &&
	       !details_sum(&waits->profile->sides[AFTER].details, filters.slower_than_ns);
}

static void measure_totals(struct comparing *comparing)
{
	struct comparison *result = comparing->result;
	CLEANUP(change_sum_free) struct change_sum sum = {};

	list_for_each(finding, &comparing->paired) {
		if (!is_stall_time(comparing, finding))
			continue;
		if (is_beside_requests(comparing, finding)) {
			result->background_figures[BEFORE] += finding->figures[BEFORE];
			result->background_figures[AFTER] += finding->figures[AFTER];
		} else {
			change_sum_add(&sum, &comparing->noise, finding->reason,
				       &finding->sides[BEFORE].tally, &finding->sides[AFTER].tally);
		}
	}

	CLEANUP(measured_pair_free)
	struct measured_pair stalls = measure_sum(&sum, &comparing->noise);

	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		result->figures[side] = stalls.sides[side].figure;
		result->runs[side] = MAX(comparing->noise.sides[side].runs.sizes.count, 1);
	}
	result->change = difference_between(&stalls);
	result->change.low = MAX(result->change.low, -result->figures[BEFORE]);
	if (result->figures[BEFORE] > 0 && result->figures[AFTER] > 0)
		result->ratio = ratio_between(&stalls);
	if (is_whole(&comparing->waits))
		compare_latencies(result, &comparing->noise, &stalls);
	if (!details_sum(&comparing->waits.profile->sides[AFTER].details, filters.slower_than_ns))
		find_outages(result, comparing->waits.profile);
}

/* A lower bar than a report's, since a small stall matters if it is new. */
static bool is_worth_listing(const struct waits *waits, const struct finding *finding)
{
	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		uint64_t duration_ns = details_duration_ns(&waits->profile->sides[side].details);
		double weight =
			MAX((double)finding->sides[side].weight, finding->sides[side].tally.weight);
		double least = (double)waits->profile->sides[side].total * limits.share_of_all;

		if (duration_ns && waits->unit.ns > 0)
			least = (double)MAX(duration_ns, NS_PER_S) / waits->unit.ns *
				(reason_is_cpu_wait(finding->reason) ? least_compared_cpu_share
								     : least_compared_share);
		if (weight > 0 && weight >= least)
			return true;
	}
	return false;
}

static bool is_material(const struct comparing *comparing, const struct finding *finding)
{
	const struct comparison *result = comparing->result;
	const struct waits *waits = &comparing->waits;
	double whole = MAX(result->figures[BEFORE], result->figures[AFTER]);

	if (kind_panel(finding->kind) != PANEL_STALLS || waits->metric || finding->moved_from ||
	    finding->is_for_own_requests)
		return true;
	for (enum side_index side = 0;
	     (comparing->follows_requests || comparing->has_accounts) && side < SIDE_COUNT; side++)
		whole = MAX(whole, comparison_front(result, side)->whole_ns /
					   MAX(waits->unit.ns, 1) *
					   comparing->scale->factors[side]);
	return (waits->workers || is_worth_listing(waits, finding)) &&
	       (!finding->change.is_known ||
		fabs(finding->change.estimate) >= whole * least_change);
}

enum change_rank rank_of_change(const struct comparing *comparing, const struct finding *finding)
{
	if (!has_changed(comparing, finding) || !is_material(comparing, finding))
		return RANK_OF_NOISE;
	return is_beside_requests(comparing, finding) ? RANK_OF_BACKGROUND : RANK_OF_REQUESTS;
}

static int largest_change_first(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	if (a->rank != b->rank)
		return COMPARE(b->rank, a->rank);
	return COMPARE(fabs(b->change.estimate), fabs(a->change.estimate))
		       ?: COMPARE(a->order, b->order);
}

static struct finding_list *list_for(struct findings *findings, const struct finding *finding)
{
	if (kind_panel(finding->kind) == PANEL_IDLE)
		return &findings->idle;
	if (finding->kind == KIND_RUNNING)
		return &findings->running;
	return finding->rank > RANK_OF_NOISE ? &findings->stalls : &findings->minor;
}

/* Takes the paired findings. */
static void sort_into_lists(struct findings *findings, struct comparing *comparing)
{
	bool knows_causes =
		comparing->waits.off_cpu && comparing->waits.unit.ns > 0 &&
		details_common(&comparing->waits.profile->sides[AFTER].details, evidence);
	AUTO_FREE struct finding_list background = {};

	list_sort(&comparing->paired, largest_change_first);
	list_for_each(finding, &comparing->paired) {
		struct finding_list *list = list_for(findings, finding);

		if (list == &findings->stalls && finding->rank == RANK_OF_BACKGROUND)
			list = &background;
		/* The table of the parts has those that did not change. */
		if (!finding->id || (list == &findings->minor && is_part_without_stack(finding)))
			finding_free(finding);
		else
			list_add(list, *finding);
	}
	if (knows_causes)
		order_changes(comparing, &findings->stalls);
	list_for_each(finding, &background)
		list_add(&findings->stalls, *finding);
}

void changes_gather(struct findings *findings_ret, struct waits *waits, const struct scale *scale,
		    bool counts_cpu_waits)
{
	double merged =
		MAX(share_of_merged_stalls(waits, BEFORE), share_of_merged_stalls(waits, AFTER));
	bool follows_requests =
		scale->basis == BASIS_REQUEST && waits->off_cpu && merged <= most_merged_share;
	CLEANUP(comparing_free)
	struct comparing comparing = {
		scale,
		&findings_ret->compared,
		.counts_cpu_waits = counts_cpu_waits,
		.follows_requests = follows_requests,
		.has_accounts = (follows_requests || scale->is_of_jobs) && is_whole(waits),
		.sites = &findings_ret->sites,
	};
	AUTO_WAITS struct waits tasks = {};

	*findings_ret = (struct findings){ .totals = waits_totals(waits),
					   .compared.has_accounts = comparing.has_accounts };
	for (enum side_index side = 0; side < SIDE_COUNT; side++)
		comparing.share_lost_to_others[side] = share_lost_to_others(waits->profile, side);
	waits_make_comparable(&comparing.waits, waits, scale);
	if (waits_classify_tasks(&tasks, waits))
		waits_make_comparable(&comparing.tasks, &tasks, scale);
	noise_init(&comparing.noise, &comparing.waits, scale);
	pair_findings(&comparing);
	prefer_timed_calls(&comparing.paired, &comparing.noise);
	weigh_by_accounts(&comparing);
	weigh_crowding(&comparing);
	list_for_each(finding, &comparing.paired)
		measure_change(&comparing, finding);
	measure_totals(&comparing);
	if (waits->off_cpu)
		regroup_changes(&comparing);
	list_for_each(finding, &comparing.paired) {
		finding->order = finding - comparing.paired.at;
		finding->rank = rank_of_change(&comparing, finding);
	}
	mark_steady_waits(&comparing, waits);
	sort_into_lists(findings_ret, &comparing);
}

bool is_large_and_new(const struct finding *finding, const struct waits *waits)
{
	const struct side *after = &waits->profile->sides[AFTER];
	double duration_ns = (double)details_duration_ns(&after->details);
	double whole = duration_ns > 0 && waits->unit.ns > 0 ? duration_ns / waits->unit.ns
							     : (double)after->total;

	return finding->sides[AFTER].tally.weight >= whole * large_share &&
	       finding->figures[AFTER] > finding->figures[BEFORE] * NEARLY_NEW_FACTOR &&
	       (duration_ns <= 0 || growth_per_second(waits, finding) > NEARLY_NEW_FACTOR);
}

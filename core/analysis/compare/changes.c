/* Each side's findings are made as if it stood alone, and then paired by their ids. */
#include "core/analysis/compare/changes.h"

#include <math.h>

#include "core/analysis/account/unstacked.h"
#include "core/analysis/compare/comparable.h"
#include "core/analysis/compare/timed_calls.h"
#include "core/analysis/judge/limits.h"

enum {
	NEARLY_NEW_FACTOR = 5,
	MAX_CROWDING = 3,
};

/* Of the larger total. A stack below the first is not tested on its own. */
static const double least_tested_share = 0.005, least_change = 0.02;
/* Of the recording's length, in the time of one thread. */
static const double least_compared_share = 0.001, least_compared_cpu_share = 0.01;
/* Of a side's stalls. Past this, too much of its evidence is gone to compare by it. */
static const double most_merged_share = 0.01;
/* Of the recording's length, or else of all its waiting. */
static const double large_share = 0.1;
/* The change per second that shows that a wait is more than the same one over fewer requests. */
static const double least_own_change = 0.25;

struct comparing {
	const struct scale *scale;
	struct waits waits, tasks; /* made comparable; there may be no tasks */
	struct noise noise;
	bool counts_cpu_waits;
	bool follows_requests; /* by calls to upstreams, and without background work */
	uint64_t *ids;	       /* each wait's finding */
	struct finding_list paired;
	struct hashmap place_of_id; /* among those, from 1 */
	struct hashmap foreground;  /* ids that are no background work on some side */
};

static void comparing_free(struct comparing *comparing)
{
	waits_free(&comparing->waits);
	waits_free(&comparing->tasks);
	noise_free(&comparing->noise);
	free(comparing->ids);
	free(comparing->paired.at);
	hashmap_free(&comparing->place_of_id);
	hashmap_free(&comparing->foreground);
}

static void group_and_tally(struct findings *findings_ret, const struct noise *noise,
			    const struct waits *waits, enum side_index side, uint64_t *ids_ret)
{
	struct finding_list *lists[] = { &findings_ret->stalls, &findings_ret->idle,
					 &findings_ret->running };
	AUTO_FREE LIST(struct finding_side *) sides = {};
	AUTO_HASHMAP struct hashmap place_of_id = {};

	findings_group(findings_ret, waits, side, ids_ret);
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		list_for_each(finding, lists[i]) {
			list_add(&sides, &finding->sides[AFTER]);
			finding->sides[AFTER].tally.threads = (double)finding->sides[AFTER].threads;
			hashmap_set(&place_of_id, finding->id, sides.count);
		}
	}
	for (size_t i = 0; sides.count && i < waits->list.count; i++)
		if (waits->list.at[i].side == side && waits->list.at[i].weight)
			tally_add_wait(&sides.at[hashmap_get(&place_of_id, ids_ret[i]) - 1]->tally,
				       noise, waits, &waits->list.at[i]);
}

/* What an event loop's wait costs is the time of the calls, and not that of its thread. */
static void tally_calls(struct comparing *comparing, struct finding *finding, enum side_index side)
{
	struct tally *tally = &finding->sides[AFTER].tally;

	tally_free(tally);
	tally_add_calls_to(tally, &comparing->noise, side, finding->upstream);

	uint64_t id = hash_string(FNV_START, finding->upstream);

	for (size_t i = 0; i < comparing->waits.list.count; i++)
		if (comparing->waits.list.at[i].side == side && comparing->ids[i] == finding->id)
			comparing->ids[i] = id;
	finding->id = id;
}

/* A part of the requests' time is that of the answered ones, but waits are of all. */
static double weight_of_part(const struct comparing *comparing, const struct account *requests,
			     double ns)
{
	return ns / comparing->waits.unit.ns * endpoint_exchanges(&requests->served) /
	       (double)MAX(requests->served.lengths.count, 1);
}

static void gather_side(struct comparing *comparing, enum side_index side,
			struct findings *findings_ret)
{
	const struct waits *waits = &comparing->waits;
	const struct waits *tasks = comparing->tasks.profile ? &comparing->tasks : NULL;

	group_and_tally(findings_ret, &comparing->noise, waits, side, comparing->ids);
	if (tasks) {
		CLEANUP(findings_free) struct findings of_tasks;
		AUTO_FREE uint64_t *ids = allocate(tasks->list.count, sizeof(*ids));

		group_and_tally(&of_tasks, &comparing->noise, tasks, side, ids);
		adopt_task_findings(findings_ret, waits, &of_tasks, tasks);
	}
	if (waits->is_narrowed)
		account_count(&findings_ret->requests, &waits->profile->sides[side].details,
			      ALL_SERVICES);
	else
		account_make(&findings_ret->requests, waits, tasks, side, ALL_SERVICES);
	if (comparing->follows_requests)
		add_upstream_findings(&findings_ret->stalls, &findings_ret->requests, waits, side);
	list_for_each(finding, &findings_ret->stalls) {
		if (finding->upstream)
			tally_calls(comparing, finding, side);
		if (waits->unit.ns > 0 && (finding->is_of_tasks || finding->demand == DEMAND_CALLS))
			tally_set_weight(&finding->sides[AFTER].tally,
					 finding->upstream ? weight_of_part(comparing,
									    &findings_ret->requests,
									    finding->cost_ns)
							   : finding->cost_ns / waits->unit.ns);
	}
}

static struct finding *only_upstream_missing_from(struct finding_list *list,
						  const struct finding_list *others)
{
	struct finding *found = NULL;
	size_t count = 0;

	list_for_each(finding, list) {
		bool is_missing = finding->upstream;

		for (size_t i = 0; is_missing && i < others->count; i++)
			is_missing = others->at[i].id != finding->id;
		found = is_missing ? finding : found;
		count += is_missing;
	}
	return count == 1 ? found : NULL;
}

/* Tests often give an upstream another port on each run. */
static void pair_moved_upstream(struct findings sides[SIDE_COUNT])
{
	struct finding *old =
		only_upstream_missing_from(&sides[BEFORE].stalls, &sides[AFTER].stalls);
	struct finding *fresh =
		only_upstream_missing_from(&sides[AFTER].stalls, &sides[BEFORE].stalls);

	if (old && fresh)
		old->id = fresh->id;
}

/* Empties the list. The later side's lists must come first. */
static void pair_off(struct comparing *comparing, struct finding_list *list, enum side_index side)
{
	list_for_each(finding, list) {
		uint32_t place = hashmap_get(&comparing->place_of_id, finding->id);
		struct finding_side figures = finding->sides[AFTER];

		if (!is_background(finding->demand))
			hashmap_set(&comparing->foreground, finding->id, true);
		if (!place || side == AFTER) {
			finding->sides[AFTER] = (struct finding_side){};
			finding->described = side;
			list_add(&comparing->paired, *finding);
			place = comparing->paired.count;
			hashmap_set(&comparing->place_of_id, finding->id, place);
		}
		comparing->paired.at[place - 1].sides[side] = figures;
	}
	list->count = 0;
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

static bool is_beside_requests(const struct comparing *comparing, const struct finding *finding)
{
	if (kind_panel(finding->kind) == PANEL_IDLE)
		return comparing->scale->basis == BASIS_REQUEST ||
		       comparing->scale->basis == BASIS_CALL;
	return comparing->follows_requests && !hashmap_get(&comparing->foreground, finding->id);
}

static bool is_set_apart(const struct comparing *comparing, enum reason reason)
{
	return is_runner_noise(reason) && !comparing->counts_cpu_waits;
}

/* A timer that ticks as it did seems to grow, per request, whenever there are fewer of those. */
static bool follows_clock(const struct comparing *comparing, const struct finding *finding)
{
	double growth = growth_per_second(&comparing->waits, finding);

	return is_beside_requests(comparing, finding) &&
	       (finding->change.estimate > 0 ? growth < 1 + least_own_change
					     : growth > 1 - least_own_change);
}

static bool has_changed(const struct comparing *comparing, const struct finding *finding)
{
	return is_beyond_noise(finding->change) && !is_set_apart(comparing, finding->reason) &&
	       !follows_clock(comparing, finding);
}

/* When threads queue longer for a CPU, so do the holders of their locks, and their peers. */
static void weigh_crowding(struct comparing *comparing, struct compared_total *total)
{
	double exposed[SIDE_COUNT] = {};

	list_for_each(finding, &comparing->paired) {
		for (enum side_index side = 0; side < SIDE_COUNT; side++) {
			double figure =
				finding->sides[side].tally.weight * comparing->scale->factors[side];

			finding->figures[side] = figure;
			if (is_set_apart(comparing, finding->reason))
				total->cpu_figures[side] += figure;
			else if (finding->kind == KIND_STALL && finding->reason != REASON_SLEEP)
				exposed[side] += figure;
		}
	}

	double least = MIN(exposed[BEFORE], exposed[AFTER]);
	double crowding =
		least > 0 ? (total->cpu_figures[AFTER] - total->cpu_figures[BEFORE]) / least : 0;

	comparing->noise.crowding = MAX(MIN(crowding, MAX_CROWDING), -MAX_CROWDING);
}

static void add_parked_time(struct comparing *comparing, struct compared_total *total,
			    struct change_sum *sum)
{
	struct tally tallies[SIDE_COUNT] = {};

	if (!comparing->follows_requests || comparing->waits.unit.ns <= 0 ||
	    (!requests_are_unexplained(&total->requests[BEFORE]) &&
	     !requests_are_unexplained(&total->requests[AFTER])))
		return;
	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		list_for_each(endpoint,
			      &comparing->waits.profile->sides[side].details.endpoints_by_recording)
			if (endpoint->role == ENDPOINT_SERVED)
				tally_add_calls(&tallies[side], &comparing->noise, side, endpoint);
		tally_set_weight(
			&tallies[side],
			weight_of_part(comparing, &total->requests[side],
				       requests_part_ns(&total->requests[side], PART_UNEXPLAINED) +
					       requests_part_ns(&total->requests[side],
								PART_BEHIND_OTHERS)));
		total->parked_figures[side] =
			tallies[side].weight * comparing->scale->factors[side];
	}
	change_sum_add(sum, &comparing->noise, REASON_OTHER, &tallies[BEFORE], &tallies[AFTER]);
	tally_free(&tallies[BEFORE]);
	tally_free(&tallies[AFTER]);
}

static void measure_changes(struct comparing *comparing, struct compared_total *total)
{
	CLEANUP(change_sum_free) struct change_sum sum = {};

	weigh_crowding(comparing, total);
	list_for_each(finding, &comparing->paired) {
		const struct tally *before = &finding->sides[BEFORE].tally,
				   *after = &finding->sides[AFTER].tally;

		finding->presence = presence_of(finding->figures, (const double[SIDE_COUNT]){});
		finding->change = change_between(&comparing->noise, finding->reason, before, after);
		if (kind_panel(finding->kind) != PANEL_STALLS ||
		    is_set_apart(comparing, finding->reason))
			continue;
		if (is_beside_requests(comparing, finding)) {
			total->background_figures[BEFORE] += finding->figures[BEFORE];
			total->background_figures[AFTER] += finding->figures[AFTER];
		} else {
			change_sum_add(&sum, &comparing->noise, finding->reason, before, after);
		}
	}
	add_parked_time(comparing, total, &sum);
	total->change = change_of_sum(&sum, &comparing->noise);
	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		total->figures[side] = sum.tallies[side].weight * comparing->scale->factors[side];
		total->runs[side] = MAX(comparing->noise.sides[side].runs.sizes.count, 1);
	}
}

struct tested_stack {
	enum reason reason;
	struct tally tallies[SIDE_COUNT];
};

/* Within a finding that held steady, time can still have moved from one caller to another. */
static void test_large_stacks(const struct comparing *comparing, const double *weights,
			      double least, struct hashmap *changed_nodes_ret)
{
	const struct waits *waits = &comparing->waits;
	AUTO_FREE LIST(struct tested_stack) stacks = {};
	AUTO_FREE struct path nodes = {};
	AUTO_HASHMAP struct hashmap place_of_node = {};

	list_for_each(wait, &waits->list) {
		if (weights[wait->node] < least || wait->kind != KIND_STALL ||
		    is_runner_noise(wait->reason))
			continue;
		if (!hashmap_get(&place_of_node, wait->node)) {
			list_add(&stacks, (struct tested_stack){ wait->reason });
			list_add(&nodes, wait->node);
			hashmap_set(&place_of_node, wait->node, stacks.count);
		}
		tally_add_wait(
			&stacks.at[hashmap_get(&place_of_node, wait->node) - 1].tallies[wait->side],
			&comparing->noise, waits, wait);
	}
	for (size_t i = 0; i < stacks.count; i++) {
		struct tally *tallies = stacks.at[i].tallies;

		if (is_beyond_noise(change_between(&comparing->noise, stacks.at[i].reason,
						   &tallies[BEFORE], &tallies[AFTER])))
			hashmap_set(changed_nodes_ret, nodes.at[i], true);
		tally_free(&tallies[BEFORE]);
		tally_free(&tallies[AFTER]);
	}
}

static void mark_steady_waits(const struct comparing *comparing, const struct compared_total *total,
			      struct waits *waits)
{
	const struct classified_stack *copies = comparing->waits.list.at;
	AUTO_FREE double *weights = allocate(waits->profile->tree.nodes.count, sizeof(*weights));
	AUTO_HASHMAP struct hashmap changed_nodes = {};

	list_for_each(wait, &comparing->waits.list)
		weights[wait->node] += scaled(comparing->scale, wait->side, wait->weight);
	test_large_stacks(comparing, weights,
			  MAX(total->figures[BEFORE], total->figures[AFTER]) * least_tested_share,
			  &changed_nodes);
	for (size_t i = 0; i < waits->list.count; i++) {
		uint32_t place = hashmap_get(&comparing->place_of_id, comparing->ids[i]);
		const struct finding *finding = place ? &comparing->paired.at[place - 1] : NULL;

		waits->list.at[i].steady =
			!finding || is_set_apart(comparing, finding->reason) ||
			(finding->change.is_known && finding->rank <= 0 &&
			 (finding->upstream || is_beside_requests(comparing, finding) ||
			  !hashmap_get(&changed_nodes, copies[i].node))) ||
			copies[i].node != waits->list.at[i].node;
	}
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

static bool is_material(const struct comparing *comparing, const struct compared_total *total,
			const struct finding *finding)
{
	const struct waits *waits = &comparing->waits;
	double whole = MAX(total->figures[BEFORE], total->figures[AFTER]);

	if (kind_panel(finding->kind) != PANEL_STALLS || waits->metric)
		return true;
	for (enum side_index side = 0; comparing->follows_requests && side < SIDE_COUNT; side++)
		whole = MAX(whole, total->requests[side].whole_ns / MAX(waits->unit.ns, 1) *
					   comparing->scale->factors[side]);
	return (waits->workers || is_worth_listing(waits, finding)) &&
	       (!finding->change.is_known ||
		fabs(finding->change.estimate) >= whole * least_change);
}

/* 0 is no finding. A server's own work comes after its requests. */
static void rank_changes(struct comparing *comparing, const struct compared_total *total)
{
	list_for_each(finding, &comparing->paired) {
		finding->order = finding - comparing->paired.at;
		finding->rank =
			!has_changed(comparing, finding) || !is_material(comparing, total, finding)
				? 0
			: is_beside_requests(comparing, finding) ? 1
								 : 2;
	}
}

static int largest_change_first(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	return COMPARE(b->rank, a->rank) ?: COMPARE(fabs(b->change.estimate), fabs(a->change.estimate)) ?: COMPARE(a->order, b->order);
}

void changes_gather(struct findings *findings_ret, struct waits *waits, const struct scale *scale,
		    bool counts_cpu_waits)
{
	CLEANUP(comparing_free)
	struct comparing comparing = {
		scale, .counts_cpu_waits = counts_cpu_waits,
		.follows_requests = scale->basis == BASIS_REQUEST && waits->off_cpu &&
				    MAX(share_of_merged_stalls(waits, BEFORE),
					share_of_merged_stalls(waits, AFTER)) <= most_merged_share,
		.ids = allocate(waits->list.count, sizeof(uint64_t))
	};
	AUTO_WAITS struct waits tasks = {};
	struct findings sides[SIDE_COUNT];

	*findings_ret = (struct findings){ .totals = waits_totals(waits) };
	waits_make_comparable(&comparing.waits, waits, scale);
	if (waits_classify_tasks(&tasks, waits))
		waits_make_comparable(&comparing.tasks, &tasks, scale);
	noise_init(&comparing.noise, &comparing.waits, scale);
	for (enum side_index side = 0; side < SIDE_COUNT; side++)
		gather_side(&comparing, side, &sides[side]);
	pair_moved_upstream(sides);
	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		pair_off(&comparing, &sides[side].stalls, side);
		pair_off(&comparing, &sides[side].idle, side);
		pair_off(&comparing, &sides[side].running, side);
		findings_ret->compared.requests[side] = sides[side].requests;
		sides[side].requests = (struct account){};
		findings_free(&sides[side]);
	}
	prefer_timed_calls(&comparing.paired, &comparing.noise);
	measure_changes(&comparing, &findings_ret->compared);
	rank_changes(&comparing, &findings_ret->compared);
	mark_steady_waits(&comparing, &findings_ret->compared, waits);
	list_sort(&comparing.paired, largest_change_first);
	list_for_each(finding, &comparing.paired) {
		struct finding_list *list = kind_panel(finding->kind) == PANEL_IDLE
						    ? &findings_ret->idle
					    : finding->kind == KIND_RUNNING ? &findings_ret->running
					    : finding->rank > 0		    ? &findings_ret->stalls
									    : &findings_ret->minor;

		list_add(list, *finding);
	}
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

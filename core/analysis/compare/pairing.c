#include "core/analysis/account/callers.h"
#include "core/analysis/account/computing.h"
#include "core/analysis/account/front.h"
#include "core/analysis/account/shares.h"
#include "core/analysis/account/task_findings.h"
#include "core/analysis/account/unstacked.h"
#include "core/analysis/compare/comparing.h"
#include "core/analysis/compare/latency.h"
#include "core/profile/metrics.h"

static void group_and_tally(struct findings *findings_ret, const struct noise *noise,
			    const struct waits *waits, enum side_index side, uint64_t *ids_ret)
{
	struct finding_list *lists[] = { &findings_ret->stalls, &findings_ret->idle,
					 &findings_ret->running };
	AUTO_FREE LIST(struct finding_side *) sides = {};
	AUTO_HASHMAP struct hashmap place_of_id = {};

	findings_group(findings_ret, waits, side, ids_ret);
	if (waits->off_cpu)
		find_telling_callers(&findings_ret->stalls, waits, side, ids_ret);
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

	uint64_t id = hash_string(hash_mix(0, finding->service), finding->upstream);
	uint64_t *sites = comparing->sites->of_waits;

	for (size_t i = 0; i < comparing->waits.list.count; i++)
		if (comparing->waits.list.at[i].side == side && sites[i] == finding->id)
			sites[i] = id;
	finding->id = id;
}

/* A part of the requests' time is that of the answered ones, but waits are of all. */
static double weight_of_part(const struct comparing *comparing, const struct account *account,
			     double ns)
{
	double weight = ns / comparing->waits.unit.ns;

	if (!account->served.lengths.count)
		return weight;
	return weight * endpoint_exchanges(&account->served) /
	       (double)account->served.lengths.count;
}

static void make_accounts(struct comparing *comparing)
{
	const struct waits *waits = &comparing->waits;
	const struct waits *tasks = comparing->tasks.profile ? &comparing->tasks : NULL;
	struct comparison *result = comparing->result;
	AUTO_FREE struct service_ids ids = {};

	for (enum side_index side = 0; side < SIDE_COUNT; side++)
		add_service_ids(&ids, &waits->profile->sides[side].details);
	list_for_each(wait, &waits->list)
		if (!wait->detail_count)
			add_service_id(&ids, 0);
	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		const struct details *details = &waits->profile->sides[side].details;
		struct accounts *accounts = &result->accounts[side];

		list_for_each(id, &ids) {
			list_add(accounts, (struct account){});
			if (waits->is_narrowed)
				account_count(list_last(accounts), details, *id);
			else
				account_make(list_last(accounts), waits, tasks, side, *id);
		}

		size_t front = find_front(accounts, details);

		/* If AFTER's front has stopped, only BEFORE shows which one it was. */
		if (side == AFTER || requests_exist(&accounts->at[front]))
			result->front = front;
	}
}

/* Time that has no lengths of its own is taken to vary as the requests do. */
static struct tally tally_of_part(const struct comparing *comparing, const struct account *account,
				  enum side_index side, struct request_part part)
{
	struct tally tally = { .drift = drift_of_part(&part) };

	list_for_each(endpoint,
		      &comparing->waits.profile->sides[side].details.endpoints_by_recording)
		if (endpoint->role == ENDPOINT_SERVED && account_covers(account, endpoint->service))
			tally_add_calls(&tally, &comparing->noise, side, endpoint);
	tally_set_weight(&tally, weight_of_part(comparing, account, part.ns));
	return tally;
}

static struct tally tally_of_computing(const struct comparing *comparing,
				       const struct account *account, enum side_index side,
				       double ns)
{
	const struct profile *on_cpu = metric_find(comparing->waits.profile, METRIC_ON_CPU);
	struct tally tally = tally_of_part(comparing, account, side,
					   (struct request_part){ PART_RUNNING, .ns = ns });
	double weight = tally.weight;

	if (!on_cpu || !on_cpu->sides[side].total)
		return tally;

	/* The samples tell better how it differs from run to run. */
	const struct details *samples = &on_cpu->sides[side].details;

	tally.weight = 0;
	tally.by_run.count = 0;
	list_for_each(detail, &samples->stacks)
		if (account_covers(account, detail->service))
			tally_add_sample(&tally, &comparing->noise, side,
					 names_text(&samples->ids, detail->recording),
					 (double)detail->weight);
	tally_set_weight(&tally, weight);
	return tally;
}

/* What keeps the workers busiest, without its figures. */
static struct finding describe_workers(const struct finding_list *stalls,
				       const struct account *account)
{
	struct finding busiest = { .service = account->service_id };
	double busy_ns = 0;

	list_for_each(finding, stalls) {
		if (!account_covers(account, finding->service))
			continue;
		busy_ns += finding->worker_ns;
		if (finding->worker_ns > busiest.worker_ns)
			busiest = *finding;
	}
	busiest.peer = finding_peer(&busiest);
	busiest.busy_share = busy_ns > 0 ? busiest.worker_ns / busy_ns : 0;
	memset(busiest.sides, 0, sizeof(busiest.sides));
	return busiest;
}

static double rest_ns(const struct account *account)
{
	return requests_part_ns(account, PART_BEHIND_OTHERS) +
	       requests_part_ns(account, PART_UNEXPLAINED);
}

/* What is left of a request's time has one name on both sides: that of the side with more of it. */
static bool rest_is_parked(const struct comparing *comparing, uint32_t service)
{
	const struct account *before = accounts_find(&comparing->result->accounts[BEFORE], service),
			     *after = accounts_find(&comparing->result->accounts[AFTER], service);
	const double *factors = comparing->scale->factors;
	bool has_grown = rest_ns(after) * factors[AFTER] >= rest_ns(before) * factors[BEFORE];

	return requests_part_ns(has_grown ? after : before, PART_UNEXPLAINED) > 0;
}

static void add_part(struct finding_list *stalls, struct finding finding, struct tally tally)
{
	finding.kind = KIND_STALL;
	finding.grounds = GROUNDS_REQUEST;
	finding.id = hash_mix(hash_mix(0, key_pair(finding.service, finding.is_queue)),
			      finding.is_parked);
	finding.sides[AFTER].tally = tally;
	if (tally.weight > 0)
		list_add(stalls, finding);
	else
		tally_free(&tally);
}

static void add_queue_and_rest(const struct comparing *comparing, struct finding_list *stalls,
			       const struct account *account, enum side_index side)
{
	bool is_parked = rest_is_parked(comparing, account->service_id);
	struct request_part queue = { PART_QUEUED, .ns = requests_part_ns(account, PART_QUEUED) };
	struct request_part rest = { PART_UNEXPLAINED, .ns = rest_ns(account) };
	struct finding of_queue = describe_workers(stalls, account);

	of_queue.is_queue = true;
	queue.ns += is_parked ? 0 : rest.ns;
	add_part(stalls, of_queue, tally_of_part(comparing, account, side, queue));
	if (is_parked)
		add_part(stalls,
			 (struct finding){ REASON_OTHER, .service = account->service_id,
					   .is_parked = true, .demand = DEMAND_REQUEST,
					   .evidence = EVIDENCE_SERVER },
			 tally_of_part(comparing, account, side, rest));
}

static void add_computing(const struct comparing *comparing, struct finding_list *stalls,
			  const struct account *account, enum side_index side, bool only_bursts)
{
	size_t known = stalls->count;

	add_computing_finding(stalls, account, &comparing->waits, side, only_bursts);
	if (stalls->count == known)
		return;

	struct finding *finding = list_last(stalls);

	finding->sides[AFTER].tally =
		tally_of_computing(comparing, account, side, finding->cost_ns);
}

static bool either_computes_in_bursts(const struct comparing *comparing, uint32_t service)
{
	for (enum side_index side = 0; side < SIDE_COUNT; side++)
		if (computes_in_bursts(accounts_find(&comparing->result->accounts[side], service),
				       &comparing->waits, side))
			return true;
	return false;
}

static void add_parts_without_stacks(const struct comparing *comparing, struct finding_list *stalls,
				     const struct account *account, enum side_index side)
{
	if (comparing->scale->is_of_jobs == account->service.is_job)
		add_computing(comparing, stalls, account, side, false);
	if (either_computes_in_bursts(comparing, account->service_id))
		add_computing(comparing, stalls, account, side, true);
	if (requests_flow(account))
		add_queue_and_rest(comparing, stalls, account, side);
}

static void weigh_stall(struct comparing *comparing, struct finding *finding, enum side_index side)
{
	const struct account *account =
		accounts_find(&comparing->result->accounts[side], finding->service);
	struct finding_side *figures = &finding->sides[AFTER];
	double unit_ns = comparing->waits.unit.ns;

	if (finding->upstream)
		tally_calls(comparing, finding, side);
	if (unit_ns > 0 && finding->upstream)
		tally_set_weight(&figures->tally,
				 weight_of_part(comparing, account, finding->cost_ns));
	else if (unit_ns > 0 && (finding->is_of_tasks || finding->is_held_answer ||
				 finding->demand == DEMAND_CALLS))
		tally_set_weight(&figures->tally, finding->cost_ns / unit_ns);
}

static void gather_side(struct comparing *comparing, enum side_index side,
			struct findings *findings_ret)
{
	const struct waits *waits = &comparing->waits;
	const struct accounts *accounts = &comparing->result->accounts[side];

	group_and_tally(findings_ret, &comparing->noise, waits, side, comparing->sites->of_waits);
	if (comparing->tasks.profile) {
		CLEANUP(findings_free) struct findings of_tasks;

		group_and_tally(&of_tasks, &comparing->noise, &comparing->tasks, side,
				comparing->sites->of_tasks);
		adopt_task_findings(findings_ret, waits, &of_tasks, &comparing->tasks);
	}
	list_for_each(account, accounts) {
		if (comparing->follows_requests)
			add_upstream_findings(&findings_ret->stalls, account, waits, side);
		if (comparing->has_accounts && requests_flow(account))
			share_out(NULL, &findings_ret->stalls, account);
	}
	list_for_each(finding, &findings_ret->stalls)
		weigh_stall(comparing, finding, side);
	list_for_each(account, accounts)
		if (comparing->has_accounts)
			add_parts_without_stacks(comparing, &findings_ret->stalls, account, side);
}

static struct finding *only_upstream_missing_from(struct finding_list *list,
						  const struct finding_list *others)
{
	struct finding *found = NULL;
	size_t count = 0;

	list_for_each(finding, list) {
		bool is_missing = finding->upstream && !finding->is_queue;

		for (size_t i = 0; is_missing && i < others->count; i++)
			is_missing = others->at[i].id != finding->id;
		found = is_missing ? finding : found;
		count += is_missing;
	}
	return count == 1 ? found : NULL;
}

/* Tests often give an upstream another port on each run. */
static void pair_moved_upstream(struct comparing *comparing, struct findings sides[SIDE_COUNT])
{
	struct finding *old =
		only_upstream_missing_from(&sides[BEFORE].stalls, &sides[AFTER].stalls);
	struct finding *fresh =
		only_upstream_missing_from(&sides[AFTER].stalls, &sides[BEFORE].stalls);

	if (!old || !fresh)
		return;
	call_sites_merge(comparing->sites, old->id, fresh->id);
	old->id = fresh->id;
}

/* Empties the list. A pair is described by the side that has more of it. */
static void pair_off(struct comparing *comparing, struct finding_list *list, enum side_index side)
{
	const double *factors = comparing->scale->factors;

	list_for_each(finding, list) {
		struct finding_side figures = finding->sides[AFTER];

		if (!is_background(finding->demand))
			hashmap_set(&comparing->foreground, finding->id, true);
		if (!hashmap_get(&comparing->place_of_id, finding->id) || side == AFTER) {
			list_add(&comparing->paired, (struct finding){});
			hashmap_set(&comparing->place_of_id, finding->id, comparing->paired.count);
		}

		struct finding *pair =
			&comparing->paired
				 .at[hashmap_get(&comparing->place_of_id, finding->id) - 1];
		struct finding_side other = pair->sides[!side];

		if (!pair->id ||
		    figures.tally.weight * factors[side] > other.tally.weight * factors[!side]) {
			*pair = *finding;
			pair->described = side;
		}
		pair->sides[side] = figures;
		pair->sides[!side] = other;
	}
	list->count = 0;
}

static void count_calls(const struct comparing *comparing, struct finding *finding)
{
	const char *peer = finding->is_queue ? NULL : finding_peer(finding);

	for (enum side_index side = 0; peer && side < SIDE_COUNT; side++)
		finding->sides[side].calls_each = calls_for_each_request(
			accounts_find(&comparing->result->accounts[side], finding->service), peer);
}

void pair_findings(struct comparing *comparing)
{
	struct findings sides[SIDE_COUNT];

	comparing->sites->of_waits = allocate(comparing->waits.list.count, sizeof(uint64_t));
	comparing->sites->of_tasks = allocate(comparing->tasks.list.count, sizeof(uint64_t));
	make_accounts(comparing);
	for (enum side_index side = 0; side < SIDE_COUNT; side++)
		gather_side(comparing, side, &sides[side]);
	pair_moved_upstream(comparing, sides);
	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		pair_off(comparing, &sides[side].stalls, side);
		pair_off(comparing, &sides[side].idle, side);
		pair_off(comparing, &sides[side].running, side);
		findings_free(&sides[side]);
	}
	list_for_each(finding, &comparing->paired) {
		if (comparing->follows_requests)
			count_calls(comparing, finding);
		if (finding_is_computing(finding) && !finding->is_queue)
			name_computing_change(finding, &comparing->waits, comparing->scale);
	}
}

void weigh_by_accounts(struct comparing *comparing)
{
	list_for_each(finding, &comparing->paired) {
		for (enum side_index side = 0; side < SIDE_COUNT; side++) {
			struct finding_side *figures = &finding->sides[side];
			const struct account *account =
				accounts_find(&comparing->result->accounts[side], finding->service);

			if (figures->accounted_ns > 0)
				tally_set_weight(
					&figures->tally,
					weight_of_part(comparing, account, figures->accounted_ns));
		}
	}
}

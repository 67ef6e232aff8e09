/*
 * A stall costs the time for which it delays requests: their own waits, and its share of the queue
 * that formed behind it. Costs add up by resource before any is judged, so that the number of call
 * sites changes nothing.
 */
#include "core/analysis/account/ranking.h"

#include "core/analysis/account/order.h"
#include "core/analysis/account/resources.h"
#include "core/analysis/account/shares.h"
#include "core/analysis/judge/limits.h"

struct ranking {
	struct findings *findings;
	const struct waits *waits;
	double duration_ns; /* 0 if it, or the unit's length, is unknown */
	bool is_launched;
};

/* The time of one service's stalls, beside its account. */
struct workload {
	const struct account *account;
	double request_ns, worker_ns, task_ns;
	double on_cpu_or_blocked_ns, ready_ns;
};

/*
 * A wait for a busy stage repeats that stage's time, once for each waiter. The stage cannot have
 * been busy for longer than all threads together.
 */
static bool repeats_busy_time(const struct finding *finding, double busy_ns)
{
	double each_ns = finding->cost_ns / (double)MAX(finding->sides[AFTER].threads, 1);

	return finding_may_await_busy_stage(finding) && busy_ns * 2 >= each_ns;
}

static struct workload workload_of(const struct findings *findings, const struct account *account)
{
	struct workload workload = { account };

	list_for_each(finding, &findings->stalls) {
		if (!account_covers(account, finding->service))
			continue;
		workload.request_ns += finding->request_ns;
		workload.worker_ns += finding->worker_ns;
		workload.task_ns += finding->demand == DEMAND_TASK ? finding->cost_ns : 0;
		if (reason_is_cpu_wait(finding->reason))
			workload.ready_ns += finding->cost_ns;
	}

	double running_ns = (double)account->service.running_ns;

	workload.on_cpu_or_blocked_ns = running_ns;
	list_for_each(finding, &findings->stalls)
		if (account_covers(account, finding->service) && finding_is_blocked(finding) &&
		    finding->demand != DEMAND_HOUSEKEEPING &&
		    !repeats_busy_time(finding, running_ns + workload.ready_ns))
			workload.on_cpu_or_blocked_ns += finding->cost_ns;
	return workload;
}

/* A thread that blocks must queue for a CPU again, and would not without the stall. */
static double requeuing_ns(const struct finding *finding)
{
	double ns = (double)finding->sides[AFTER].stats.run_queue_ns;
	bool is_avoidable = finding->reason == REASON_DISK || finding->reason == REASON_LOCK ||
			    finding->reason == REASON_CONDITION;

	return is_avoidable && !is_background(finding->demand) &&
			       finding->cost_ns >= ns * limits.requeuing_share
		       ? ns
		       : 0;
}

/* Moves the time after the wake-ups from the wait for a CPU to the stalls that it follows. */
static void charge_requeuing(struct finding_list *stalls, const struct account *account)
{
	double moved_ns = 0;

	list_for_each(finding, stalls) {
		double ns = account_covers(account, finding->service) ? requeuing_ns(finding) : 0;

		finding->rank += ns;
		finding->worker_ns += finding->worker_ns > 0 ? ns : 0;
		moved_ns += ns;
	}
	list_for_each(finding, stalls) {
		if (finding->kind != KIND_WOKEN || !account_covers(account, finding->service))
			continue;
		finding->rank = MAX(finding->rank - moved_ns, 0);
		finding->worker_ns = MAX(finding->worker_ns - moved_ns, 0);
	}
}

/*
 * Where the requests' own waits tell where their time goes, no other thread's is a finding. That of
 * a holder is in its waiter's.
 */
static bool is_beside_requests(const struct account *account, const struct finding *finding)
{
	if (account->whole_ns <= 0 || account->service.is_job || finding->worker_ns > 0 ||
	    finding->request_ns > 0)
		return false;
	return is_background(finding->demand) ||
	       (requests_flow(account) && !requests_lack_cause(account));
}

/* Sets each rank to the cost. */
static void charge_service(struct findings *findings, const struct account *account)
{
	bool has_requests =
		workload_of(findings, account).request_ns > 0 || requests_exist(account);
	double queue_ns = requests_queue_ns(account);

	list_for_each(finding, &findings->stalls) {
		bool is_partly_own =
			has_requests && (reason_is_cpu_wait(finding->reason) ||
					 (finding->worker_ns > 0 && account->whole_ns > 0 &&
					  requests_flow(account) && !requests_lack_cause(account)));

		if (account_covers(account, finding->service))
			finding->rank = is_partly_own || is_beside_requests(account, finding)
						? finding->request_ns
						: finding->cost_ns;
	}
	charge_requeuing(&findings->stalls, account);

	double busy_ns = workload_of(findings, account).worker_ns;

	list_for_each(finding, &findings->stalls) {
		if (!account_covers(account, finding->service) || busy_ns <= 0)
			continue;
		finding->busy_share = finding->worker_ns / busy_ns;
		finding->queue_ns = queue_ns * finding->busy_share;
		finding->rank += finding->queue_ns;
	}
}

static bool has_long_wait(const struct finding *finding)
{
	const struct wait_stats *stats = &finding->sides[AFTER].stats;
	double requeued_ns = (double)stats->run_queue_ns / (double)MAX(stats->count, 1);

	return finding_is_blocked(finding) && finding->demand != DEMAND_HELPER &&
	       (double)stats->longest_ns - requeued_ns >= limits.long_wait_ns;
}

/*
 * A service whose requests each wait briefly, but one after the other, for one disk or lock is at
 * its limit. Any busy service waits somewhat for a CPU, so that takes most of the time.
 */
static bool is_saturated(const struct account *account, const struct finding *finding, double ns)
{
	double share = ns / account->whole_ns;
	bool is_local_wait = finding_is_blocked(finding) && finding->reason != REASON_NETWORK;
	bool is_large_share = reason_is_cpu_wait(finding->reason)
				      ? share * 2 >= 1
				      : is_local_wait && share >= limits.rare_share;

	return is_large_share && finding->demand != DEMAND_HELPER &&
	       share * requests_at_once(account) >= limits.saturation;
}

static bool delays_counted_requests(const struct account *account, const struct finding *finding,
				    double ns)
{
	const struct endpoint *served = &account->served;
	double requests =
		(double)(served->lengths.count +
			 (requests_flow(account) ? 0 : served->open + served->unanswered));

	bool has_felt_wait = finding_is_blocked(finding) &&
			     (double)finding->sides[AFTER].stats.longest_ns >= limits.least_ns;
	bool makes_tail = finding->is_in_bursts || (has_felt_wait && ns * 2 >= account->whole_ns &&
						    requests_have_tail(account));

	/* With no answer at all, only a long wait can be the cause. */
	if (!served->lengths.count && ns < limits.long_wait_ns)
		return false;
	return ns >= account->whole_ns * limits.least_share &&
	       (ns >= requests * limits.least_ns || makes_tail ||
		is_saturated(account, finding, ns));
}

static bool fills_run(const struct ranking *ranking, const struct workload *workload,
		      const struct finding *finding, double ns)
{
	bool is_large = ns >= ranking->duration_ns * limits.least_share && ns >= limits.least_ns;

	/* Any program runs for some of its time, and waits for a CPU for some. */
	if (finding->reason == REASON_RUNNING)
		return ns * 2 >= ranking->duration_ns && ns >= limits.long_wait_ns;
	if (reason_is_cpu_wait(finding->reason) && finding->reason != REASON_THROTTLED)
		return is_large && workload->ready_ns >= workload->on_cpu_or_blocked_ns &&
		       ns >= limits.long_wait_ns;
	return is_large;
}

/* Without a count, each wait stands for one request. */
static bool delays_uncounted_work(const struct ranking *ranking, const struct workload *workload,
				  const struct finding *finding, double ns, double whole_ns)
{
	uint64_t waits = finding->calls ?: finding->sides[AFTER].stats.count;
	bool is_felt = finding_is_blocked(finding) && waits &&
		       finding->cost_ns >= (double)waits * limits.least_ns;

	if (finding->demand == DEMAND_CALLS && !is_felt)
		return false;
	return ns >= whole_ns * limits.least_share &&
	       (is_felt || fills_run(ranking, workload, finding, ns));
}

static bool has_only_websockets(const struct details *details, const char *peer)
{
	struct endpoints found = endpoints_called(&details->endpoints, peer);

	list_for_each(calls, &found)
		if (!calls->lengths.count && calls->uncounted[UNCOUNTED_FOR_WEBSOCKET])
			return true;
	return false;
}

/* Until it is seen to be a WebSocket or a stream, an old connection looks like an open call. */
static bool may_be_no_call(const struct ranking *ranking, const struct account *account,
			   const struct finding *finding)
{
	const struct finding_side *side = &finding->sides[AFTER];

	if (finding->demand != DEMAND_CALLS || !account->has_uncounted || requests_exist(account) ||
	    finding->cost_ns * 2 >= ranking->duration_ns)
		return false;
	return (double)side->stats.count <= MAX(limits.least_repeats, (double)side->threads) ||
	       has_only_websockets(&ranking->waits->profile->sides[AFTER].details,
				   finding_peer(finding));
}

/* `ns` is the cost of the finding's resource, or its own. */
static bool is_large(const struct ranking *ranking, const struct workload *workload,
		     const struct finding *finding, double ns)
{
	const struct account *account = workload->account;
	bool is_counted = account->whole_ns > 0 && !account->service.is_job;

	if (ranking->duration_ns <= 0)
		return (double)finding->sides[AFTER].weight >=
		       (double)ranking->waits->profile->sides[AFTER].total * limits.share_of_all;
	if (finding->demand == DEMAND_HOUSEKEEPING || is_beside_requests(account, finding))
		return false;
	/* A server that has no requests, beside one that has, does that one's background work. */
	if (!is_counted && !account->service.is_job && !account->has_uncounted &&
	    !holds_up_clients(finding->demand) && requests_flow(&ranking->findings->requests))
		return false;
	if (is_counted)
		return delays_counted_requests(account, finding, ns);
	if (finding->demand == DEMAND_TASK)
		return delays_uncounted_work(ranking, workload, finding, ns, workload->task_ns);
	if (finding->request_ns > 0)
		return delays_uncounted_work(ranking, workload, finding, ns, workload->request_ns);
	if (workload->task_ns > 0 && finding_is_blocked(finding))
		return false;
	return fills_run(ranking, workload, finding, ns);
}

/* Whatever its share: the user's word, or one long wait that somebody sat through. */
static bool stands_alone(const struct ranking *ranking, const struct account *account,
			 const struct finding *finding)
{
	bool is_awaited =
		holds_up_clients(finding->demand) || finding->demand == DEMAND_TASK ||
		((ranking->is_launched || !finding->evidence) && !is_background(finding->demand));

	return (finding->demand == DEMAND_USER && finding_is_blocked(finding)) ||
	       (is_awaited && finding->cost_ns > 0 && has_long_wait(finding) &&
		!is_beside_requests(account, finding));
}

/* Takes a resource's findings, and moves each to the major or the minor ones. */
static void judge_resource(const struct ranking *ranking, const struct workload *workload,
			   struct finding_list *sites, struct finding_list *major)
{
	double resource_ns = 0;
	bool has_large_site = false;

	list_for_each(site, sites) {
		resource_ns += site->rank;
		has_large_site |= is_large(ranking, workload, site, site->rank);
	}

	bool is_one = finding_peer(sites->at) || sites->at->reason == REASON_GIL ||
		      (!has_large_site && is_large(ranking, workload, sites->at, resource_ns));

	if (is_one && finding_is_blocked(sites->at))
		merge_sites(sites, &ranking->findings->sites);
	list_for_each(site, sites) {
		bool is_major = is_large(ranking, workload, site,
					 is_one && site == sites->at ? resource_ns : site->rank) ||
				stands_alone(ranking, workload->account, site);

		site->rank = resource_ns;
		/* The shape of the tree alone must not outrank evidence of about the same size. */
		if (site->is_guess && site->evidence)
			site->rank /= 2;
		if (is_major && !may_be_no_call(ranking, workload->account, site))
			list_add(major, *site);
		else if (finding_is_computing(site))
			finding_free(site);
		else
			list_add(&ranking->findings->minor, *site);
	}
}

static void judge_service(const struct ranking *ranking, const struct account *account,
			  struct finding_list *major)
{
	struct workload workload = workload_of(ranking->findings, account);
	CLEANUP(resources_of_stalls_free) struct resources_of_stalls resources = {};

	group_by_resource(&resources, &ranking->findings->stalls, account);
	list_for_each(sites, &resources)
		judge_resource(ranking, &workload, sites, major);
}

static int costliest_first(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	return COMPARE(b->cost_ns, a->cost_ns) ?: COMPARE(a->order, b->order);
}

void rank_findings(struct findings *findings, const struct waits *waits)
{
	const struct details *details = &waits->profile->sides[AFTER].details;
	struct ranking ranking = { findings, waits,
				   waits->unit.ns > 0 ? (double)details_duration_ns(details) : 0,
				   details_have_evidence(details, EVIDENCE_LAUNCHED) };
	struct finding_list major = {};

	findings->shares = allocate(1, sizeof(*findings->shares));
	list_for_each(finding, &findings->stalls)
		finding->order = finding - findings->stalls.at;
	list_for_each(account, &findings->accounts) {
		share_out(findings->shares, &findings->stalls, account);
		charge_service(findings, account);
		add_shares_of_queue(findings->shares, &findings->stalls, account);
		judge_service(&ranking, account, &major);
	}
	free(findings->stalls.at);
	findings->stalls = major;
	order_findings(findings, ranking.is_launched);
	list_sort(&findings->minor, costliest_first);
}

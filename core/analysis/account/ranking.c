#include "core/analysis/account/ranking.h"

#include "core/profile/frame.h"

enum {
	LONG_STALL_NS = 100 * NS_PER_MS,
	/* Handing work to another thread is no fault, until requests are this slow. */
	SLOW_REQUEST_NS = 10 * NS_PER_MS,
	/* The scheduler's own latency, which more CPUs would not cure. */
	BRIEF_REQUEST_NS = NS_PER_MS,
};

/* Shares of the recording's length, in the time of one thread. */
static const double least_job_share = 0.02, least_cpu_share = 0.1, least_unsure_share = 0.25;
static const double least_compared_share = 0.001, least_compared_cpu_share = 0.01;
/* Of all waiting, where the length is unknown. */
static const double least_share_of_total = 0.0002;
/* Of the work's whole time: running, stalled, or waiting for a CPU. */
static const double lacking_cpu_share = 0.4, lacking_quota_share = 0.1, leading_cpu_share = 0.5;
/* Of their time, where a profile holds no other requests. */
static const double least_share_of_slow_requests = 0.05;
/* Of the first finding. */
static const double least_share_of_first = 0.01;

struct ranking {
	struct findings *findings;
	const struct waits *waits;
	const struct details *details;
	double duration_ns; /* 0 if it, or the unit's length, is unknown */
	double cpu_ns;
	bool cpu_leads;
};

static double ns_of(const struct ranking *ranking, uint64_t weight)
{
	return (double)weight * (ranking->waits->unit.ns > 0 ? ranking->waits->unit.ns : 1);
}

static double mean_wait_ns(const struct ranking *ranking, const struct finding *finding)
{
	const struct finding_side *side = &finding->sides[AFTER];
	uint64_t count = finding->calls ?: side->stats.count ?: ranking->findings->requests.served.lengths.count;

	return finding->cost_ns / (double)MAX(count, 1);
}

/* Every service waits briefly for its disk and its peers, so the briefer, the more it takes. */
static double least_share_for_clients(double mean_ns)
{
	return mean_ns < NS_PER_MS ? 0.3 : mean_ns < 5 * NS_PER_MS ? 0.2 : 0.05;
}

/*
 * Each time that a thread blocks on a busy machine, it must queue for a CPU again. That is a wait
 * for a CPU, but it would go away with the stall, so it counts towards the stall's importance.
 */
static double requeuing_ns(const struct ranking *ranking, const struct finding *finding)
{
	bool is_avoidable = finding->reason == REASON_DISK || finding->reason == REASON_LOCK ||
			    finding->reason == REASON_CONDITION;

	return is_avoidable && !is_background(finding->demand) &&
			       finding->cost_ns >= ranking->duration_ns * least_job_share
		       ? (double)finding->sides[AFTER].stats.run_queue_ns
		       : 0;
}

static bool lacks_cpu(const struct ranking *ranking, const struct finding *finding)
{
	const struct findings *findings = ranking->findings;
	const struct requests *requests = &findings->requests;

	if (ranking->cpu_ns < ranking->duration_ns * least_cpu_share ||
	    finding->cost_ns * 10 < ranking->cpu_ns)
		return false;
	if (finding->reason == REASON_THROTTLED)
		return findings->cpu_share >= lacking_quota_share;
	return findings->cpu_share >= lacking_cpu_share &&
	       (!requests_flow(requests) || requests_mean_ns(requests) >= BRIEF_REQUEST_NS);
}

static bool is_major(const struct ranking *ranking, const struct finding *finding)
{
	const struct requests *requests = &ranking->findings->requests;
	const struct finding_side *side = &finding->sides[AFTER];
	double share = (finding->cost_ns + requeuing_ns(ranking, finding)) / ranking->duration_ns,
	       mean_ns = mean_wait_ns(ranking, finding);

	if (reason_is_cpu_wait(finding->reason))
		return lacks_cpu(ranking, finding);
	if (finding->demand == DEMAND_USER)
		return true;
	if (finding->demand == DEMAND_HOUSEKEEPING)
		return false;
	if (details_sum(ranking->details, filters.slower_than_ns))
		return finding->cost_ns >= requests->whole_ns * least_share_of_slow_requests;
	if (ranking->duration_ns <= 0)
		return (double)side->weight >=
		       (double)ranking->waits->profile->sides[AFTER].total * least_share_of_total;
	if (finding->demand == DEMAND_BACKGROUND)
		return share >= (requests_exist(requests) ? 0.5 : 0.1);
	if (finding->demand == DEMAND_HELPER && requests_mean_ns(requests) < SLOW_REQUEST_NS)
		return false;
	/* A quick upstream ties no thread of an event loop up, however many calls it gets. */
	if (finding->demand == DEMAND_CALLS && mean_ns < 2 * NS_PER_MS)
		return false;
	if (side->stats.longest_ns >= LONG_STALL_NS + side->stats.run_queue_ns)
		return true;
	if (finding->evidence & EVIDENCE_SERVER || holds_up_clients(finding->demand))
		return share >= least_share_for_clients(mean_ns);
	return finding->cost_ns >= MAX(ranking->duration_ns, NS_PER_S / 2.0) * least_job_share ||
	       (finding->evidence & EVIDENCE_LAUNCHED && share > 0.5);
}

/* Lower comes first, whatever the cost. */
static int tier_of(const struct ranking *ranking, const struct finding *finding)
{
	if (reason_is_cpu_wait(finding->reason))
		return ranking->cpu_leads || finding->reason == REASON_THROTTLED ? 0 : 1;
	/* Work of a server's own comes after its requests, if it has any. */
	return is_background(finding->demand) && requests_exist(&ranking->findings->requests) ? 2
											      : 0;
}

static int first_first(const void *left, const void *right, void *ranking)
{
	const struct finding *a = left, *b = right;

	return COMPARE(tier_of(ranking, a), tier_of(ranking, b)) ?: COMPARE(b->rank, a->rank) ?: COMPARE(a->order, b->order);
}

static double running_ns(const struct ranking *ranking)
{
	double measured = (double)details_sum(ranking->details, work.running_ns);
	double all_time = (double)details_sum(ranking->details, threads) * ranking->duration_ns;
	double waited = ns_of(ranking, ranking->waits->profile->sides[AFTER].total);
	double sampled = ns_of(ranking, ranking->findings->totals.by_panel[AFTER][PANEL_RUNNING]);

	if (measured > 0 || sampled > 0)
		return measured > 0 ? measured : sampled;
	/* Threads that came and went make this too much, so it is capped at one CPU's time. */
	return MIN(MAX(all_time - waited, 0), ranking->duration_ns);
}

/* Whether requests wait for threads that compute, and it is those that crowd each other out. */
static bool computes_too_much(const struct ranking *ranking)
{
	const struct profile *profile = ranking->waits->profile;
	CLEANUP(causes_free) struct causes causes = {};
	const struct cause *preemptor;
	const struct finding *loop = NULL;

	list_for_each(finding, &ranking->findings->stalls) {
		if (finding->reason == REASON_PREEMPTED)
			causes_merge(&causes, &finding->sides[AFTER].stats.causes);
		if (finding->demand == DEMAND_HELPER && finding->chain.count && !loop &&
		    is_major(ranking, finding))
			loop = finding;
	}
	if (!loop || !causes_heaviest(&causes, CAUSE_PREEMPTOR, &preemptor, 1))
		return false;

	struct slice pool = thread_without_number(slice_of(preemptor->name));

	return !strncmp(profile_true_name(profile, loop->chain.links[0].thread), pool.at,
			pool.length);
}

static void weigh_cpu(struct ranking *ranking)
{
	double work_ns = running_ns(ranking), requeuing = 0;

	list_for_each(finding, &ranking->findings->stalls) {
		ranking->cpu_ns += reason_is_cpu_wait(finding->reason) ? finding->cost_ns : 0;
		requeuing += requeuing_ns(ranking, finding);
		work_ns += finding->demand == DEMAND_HOUSEKEEPING ? 0 : finding->cost_ns;
	}
	ranking->findings->cpu_share = work_ns > 0 ? ranking->cpu_ns / work_ns : 0;
	ranking->cpu_leads = ranking->cpu_ns - requeuing >= work_ns * leading_cpu_share &&
			     !computes_too_much(ranking);
}

static bool is_link_to(const struct chain_link *link, const struct finding *finding)
{
	return link->is_explained && link->function == finding->function &&
	       link->reason == finding->reason;
}

/*
 * A lock's waiters tell what is slow, and lead. A pipe's writer or a parent only passes on what
 * holds the other end up, so there the far end leads.
 */
static void order_along_chains(struct finding_list *stalls)
{
	list_for_each(waiter, stalls) {
		bool passes_on =
			waiter->evidence & EVIDENCE_JOB &&
			(waiter->reason == REASON_CHILD || waiter->demand == DEMAND_JOB_HOLDER ||
			 waiter->evidence & (EVIDENCE_ON_ROOM | EVIDENCE_ON_PIPE));

		for (size_t i = 0; i < waiter->chain.count; i++) {
			list_for_each(holder, stalls) {
				if (holder == waiter ||
				    !is_link_to(&waiter->chain.links[i], holder))
					continue;
				if (passes_on)
					holder->rank =
						MAX(holder->rank,
						    waiter->cost_ns * (1.01 + 0.01 * (double)i));
				else if (holder->demand == DEMAND_HOLDER &&
					 holds_up_clients(waiter->demand))
					holder->rank = MIN(holder->rank, MAX(waiter->cost_ns * 0.99,
									     holder->cost_ns / 2));
			}
		}
	}
}

static enum answer answer_of(const struct ranking *ranking)
{
	const struct findings *findings = ranking->findings;
	double unsure_ns = ns_of(ranking, findings->unsure_weight);

	if (findings->stalls.count)
		return findings->stalls.at[0].is_guess ? ANSWER_UNSURE : ANSWER_STALLS;
	if (findings->requests.has_uncounted || requests_go_unanswered(&findings->requests) ||
	    requests_get_errors(&findings->requests))
		return ANSWER_UNSURE;
	if (requests_are_unexplained(&findings->requests) ||
	    details_sum(ranking->details, work.unserved_clients) || ranking->waits->is_narrowed)
		return ANSWER_UNSURE;
	list_for_each(recording, &ranking->details->recordings)
		if (recording->filters.min_ns || recording->filters.max_ns ||
		    recording->filters.state || recording->filters.slower_than_ns ||
		    recording->losses.cut_files)
			return ANSWER_UNSURE;
	return unsure_ns > ranking->duration_ns * least_unsure_share ||
			       !details_common(ranking->details, evidence)
		       ? ANSWER_UNSURE
		       : ANSWER_HEALTHY;
}

void rank_findings(struct findings *findings, const struct waits *waits)
{
	const struct details *details = &waits->profile->sides[AFTER].details;
	struct ranking ranking = { findings, waits, details,
				   waits->unit.ns > 0 ? (double)details_duration_ns(details) : 0 };
	struct finding_list *stalls = &findings->stalls;
	double first_ns = 0;
	size_t kept = 0;

	weigh_cpu(&ranking);
	list_for_each(finding, stalls) {
		/* The shape of the tree alone must not outrank evidence of about the same size. */
		finding->rank =
			finding->cost_ns * (finding->is_guess && finding->evidence ? 0.5 : 1);
		finding->order = finding - stalls->at;
		first_ns = is_major(&ranking, finding) ? MAX(first_ns, finding->cost_ns) : first_ns;
	}
	list_for_each(finding, stalls) {
		if (is_major(&ranking, finding) &&
		    (!finding->evidence || finding->cost_ns >= first_ns * least_share_of_first ||
		     finding->sides[AFTER].stats.longest_ns >= LONG_STALL_NS))
			stalls->at[kept++] = *finding;
		else
			list_add(&findings->minor, *finding);
	}
	stalls->count = kept;
	order_along_chains(stalls);
	if (stalls->count)
		qsort_r(stalls->at, stalls->count, sizeof(*stalls->at), first_first, &ranking);
	findings->answer = answer_of(&ranking);
}

bool is_worth_listing(const struct waits *waits, const struct finding *finding)
{
	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		uint64_t duration_ns = details_duration_ns(&waits->profile->sides[side].details);
		double weight =
			MAX((double)finding->sides[side].weight, finding->sides[side].tally.weight);
		double least = (double)waits->profile->sides[side].total * least_share_of_total;

		if (duration_ns && waits->unit.ns > 0)
			least = (double)MAX(duration_ns, NS_PER_S) / waits->unit.ns *
				(reason_is_cpu_wait(finding->reason) ? least_compared_cpu_share
								     : least_compared_share);
		if (weight > 0 && weight >= least)
			return true;
	}
	return false;
}

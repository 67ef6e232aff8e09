#include "core/analysis/account/order.h"

enum {
	MAX_TIERS = 8, /* services can call each other in a circle */
};

struct ordering {
	const struct findings *findings;
	bool is_launched;
};

bool is_link_to(const struct chain_link *link, const struct finding *finding)
{
	return link->is_explained && link->function == finding->function &&
	       link->reason == finding->reason;
}

/* A little more, so that the far end comes first. */
static void rank_before(struct finding *cause, const struct finding *waiter, size_t distance)
{
	cause->rank = MAX(cause->rank, waiter->rank + (double)(distance + 1));
}

static bool passes_on(const struct finding *waiter)
{
	return waiter->evidence & EVIDENCE_JOB &&
	       (waiter->reason == REASON_CHILD || waiter->demand == DEMAND_JOB_HOLDER ||
		waiter->evidence & (EVIDENCE_ON_ROOM | EVIDENCE_ON_PIPE));
}

/*
 * A lock's waiters tell what is slow, and lead. A pipe's writer or a parent only passes on what
 * holds the other end up, so there the far end leads.
 */
static void order_along_chains(struct finding_list *stalls)
{
	list_for_each(waiter, stalls) {
		for (size_t i = 0; i < waiter->chain.count; i++) {
			list_for_each(holder, stalls) {
				if (holder == waiter ||
				    !is_link_to(&waiter->chain.links[i], holder))
					continue;
				if (passes_on(waiter))
					rank_before(holder, waiter, i);
				else if (holder->demand == DEMAND_HOLDER &&
					 is_for_requests(waiter->demand))
					holder->rank = MIN(holder->rank, waiter->rank - 1);
			}
		}
	}
}

static bool is_held_up_by(const struct findings *findings, const struct finding *waiter,
			  const struct finding *cause)
{
	double running_ns = (double)findings_account(findings, waiter->service)->service.running_ns;

	/* Whoever holds an interpreter's lock either runs or waits for a CPU. */
	if (waiter->reason == REASON_GIL)
		return cause->cost_ns > (finding_is_computing(cause) ? running_ns / 2 : running_ns);
	/* So does the far end of a job's pipe, or its child. */
	if (cause->reason == REASON_PREEMPTED && passes_on(waiter))
		return finding_may_await_busy_stage(waiter);
	return !finding_is_computing(cause) && waiter->chain.count &&
	       waiter->chain.links[waiter->chain.count - 1].reason == cause->reason;
}

/* A lock whose holder gets no CPU only passes that on, as an interpreter's lock does computing. */
static void yield_to_cpu(struct findings *findings)
{
	list_for_each(cause, &findings->stalls) {
		if (finding_is_blocked(cause) || cause->kind == KIND_WOKEN)
			continue;
		list_for_each(waiter, &findings->stalls) {
			if (waiter->service != cause->service ||
			    !is_held_up_by(findings, waiter, cause))
				continue;
			if (waiter->reason != REASON_GIL) {
				rank_before(cause, waiter, 0);
				continue;
			}
			cause->rank += waiter->rank;
			cause->gil_ns += waiter->sides[AFTER].accounted_ns;
		}
	}
}

/* Under a memory limit, reclaiming pages and reading them again is also time on the CPU. */
static void yield_to_memory_limit(struct finding_list *stalls)
{
	list_for_each(reads, stalls) {
		if (!(reads->evidence & EVIDENCE_MEMORY_LIMIT))
			continue;
		list_for_each(computing, stalls)
			if (finding_is_computing(computing) &&
			    computing->service == reads->service &&
			    computing->function == reads->function &&
			    reads->cost_ns >= computing->cost_ns / 2)
				rank_before(reads, computing, 0);
	}
}

/* A task whose wait has no known kind tells where requests wait, and a thread that their loop waits
 * for tells why. */
static void yield_to_helpers(struct finding_list *stalls)
{
	list_for_each(helper, stalls) {
		if (helper->is_of_tasks ||
		    (helper->demand != DEMAND_HELPER && helper->demand != DEMAND_HOLDER))
			continue;
		list_for_each(task, stalls)
			if (task->is_of_tasks && task->reason == REASON_OTHER &&
			    task->service == helper->service)
				rank_before(helper, task, 0);
	}
}

static int first_in_service(const struct finding *a, const struct finding *b)
{
	int by_cost = COMPARE(b->cost_ns + b->queue_ns, a->cost_ns + a->queue_ns);

	if (a->rank != b->rank)
		return COMPARE(b->rank, a->rank);
	return by_cost ?: COMPARE(a->order, b->order);
}

static bool is_target(const struct findings *findings, uint32_t service)
{
	const struct account *account = findings_account(findings, service);

	return account && !account->service.is_followed;
}

/* The calls of this finding, if they go to another of the targets' services. Else NULL. */
static const struct request_part *traced_calls(const struct findings *findings,
					       const struct finding *call)
{
	const char *peer = finding_peer(call);

	list_for_each(part, &findings_account(findings, call->service)->parts)
		if (peer && part->peer && !strcmp(part->peer, peer) && part->callee &&
		    part->callee != call->service && is_target(findings, part->callee))
			return part;
	return NULL;
}

/* Whether each request is one call, whose time the callee's account has. */
static bool is_proxying(const struct findings *findings, const struct finding *call,
			const struct request_part *calls)
{
	const struct account *callee = findings_account(findings, calls->callee);
	uint64_t requests = findings_account(findings, call->service)->served.lengths.count;

	return call->demand == DEMAND_CALLS && callee && callee->whole_ns * 2 >= call->cost_ns &&
	       calls->calls < requests * 2;
}

/* Returns the callee's costliest finding, or NULL. */
static struct finding *first_of_callee(const struct findings *findings, uint32_t callee,
				       double *all_ns_ret)
{
	struct finding *first = NULL;

	*all_ns_ret = 0;
	list_for_each(finding, &findings->stalls) {
		if (finding->service != callee)
			continue;
		*all_ns_ret += finding->cost_ns + finding->queue_ns;
		if (!first || first_in_service(finding, first) < 0)
			first = finding;
	}
	return first;
}

static void yield_to_callee(struct findings *findings, struct finding *call)
{
	const struct request_part *calls = traced_calls(findings, call);
	double explained_ns;

	if (!calls)
		return;

	struct finding *cause = first_of_callee(findings, calls->callee, &explained_ns);

	call->is_passed_on = is_proxying(findings, call, calls);
	if (!cause || (!call->is_passed_on && explained_ns * 2 < call->cost_ns))
		return;
	rank_before(cause, call, 0);
	cause->caller.service = call->service;
	cause->caller.function = call->demand == DEMAND_CALLS ? 0 : call->function;
}

/* A call to another traced service yields to what that service's requests wait for. */
static void yield_to_callees(struct findings *findings)
{
	size_t kept = 0;

	for (size_t tier = 1; tier < MIN(findings->accounts.count, MAX_TIERS); tier++)
		list_for_each(call, &findings->stalls)
			yield_to_callee(findings, call);
	/* A proxy's calls have no function, and so say nothing more. */
	list_for_each(finding, &findings->stalls) {
		if (finding->is_passed_on)
			list_add(&findings->minor, *finding);
		else
			findings->stalls.at[kept++] = *finding;
	}
	findings->stalls.count = kept;
}

/* Lower comes first, whatever the cost: work that no request waits for is not ranked against one.
 */
static int tier_of(const struct ordering *ordering, const struct finding *finding)
{
	if (holds_up_clients(finding->demand) || finding->demand == DEMAND_USER ||
	    requests_exist(findings_account(ordering->findings, finding->service)))
		return 0;
	return ordering->is_launched && finding->evidence & EVIDENCE_JOB
		       ? 0
		       : requests_exist(&ordering->findings->requests);
}

static int first_first(const void *left, const void *right, void *ordering)
{
	const struct finding *a = left, *b = right;

	return COMPARE(tier_of(ordering, a), tier_of(ordering, b)) ?: first_in_service(a, b);
}

void order_findings(struct findings *findings, bool is_launched)
{
	struct finding_list *stalls = &findings->stalls;

	order_along_chains(stalls);
	yield_to_helpers(stalls);
	yield_to_cpu(findings);
	yield_to_memory_limit(stalls);
	yield_to_callees(findings);
	if (stalls->count)
		qsort_r(stalls->at, stalls->count, sizeof(*stalls->at), first_first,
			&(struct ordering){ findings, is_launched });
}

#include "core/analysis/account/task_findings.h"

#include "core/analysis/account/peer_index.h"
#include "core/analysis/judge/limits.h"

static void translate(uint32_t *name, const struct waits *from, const struct waits *to)
{
	if (*name)
		*name = profile_name(to->profile,
				     slice_of(profile_true_name(from->profile, *name)));
}

static void translate_names(struct finding *finding, const struct waits *from,
			    const struct waits *to)
{
	uint32_t *names[] = { &finding->function,	&finding->callee,
			      &finding->thread,		&finding->dependency_caller,
			      &finding->program_caller, &finding->telling_caller,
			      &finding->handler };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		translate(names[i], from, to);
	for (size_t i = 0; i < MAX_CALLERS; i++)
		translate(&finding->callers[i], from, to);
	for (size_t i = 0; i < finding->chain.count; i++) {
		struct chain_link *link = &finding->chain.links[i];
		uint32_t *of_link[] = { &link->thread,	 &link->function, &link->callee,
					&link->resource, &link->process,  &link->client };

		for (size_t j = 0; j < ARRAY_SIZE(of_link); j++)
			translate(of_link[j], from, to);
	}
}

/* A job's event loop waits for a peer while its tasks do. That is one wait, and they name it. */
static bool repeats_tasks(const struct finding *finding, const struct finding_list *of_tasks)
{
	const char *peer = finding_peer(finding);
	double tasks_ns = 0;

	if (!finding->is_in_event_loop || !(finding->evidence & EVIDENCE_JOB) || !peer)
		return false;
	list_for_each(task, of_tasks)
		if (task->service == finding->service && !strcmp(finding_peer(task) ?: "", peer))
			tasks_ns += task->cost_ns;
	return tasks_ns * 2 > finding->cost_ns;
}

static void drop_repeats_of_tasks(struct finding_list *stalls, const struct finding_list *of_tasks)
{
	size_t kept = 0;

	list_for_each(finding, stalls) {
		if (repeats_tasks(finding, of_tasks))
			finding_free(finding);
		else
			stalls->at[kept++] = *finding;
	}
	stalls->count = kept;
}

void adopt_task_findings(struct findings *findings, const struct waits *waits,
			 struct findings *of_tasks, const struct waits *tasks)
{
	drop_repeats_of_tasks(&findings->stalls, &of_tasks->stalls);
	list_for_each(finding, &of_tasks->stalls) {
		translate_names(finding, tasks, waits);
		finding->is_of_tasks = true;
		/* A suspended task ties up no worker, and so no queue is its doing. */
		finding->worker_ns = 0;
		/* The threads' own totals are exact, and already hold any wait for a CPU. */
		if (reason_is_cpu_wait(finding->reason))
			finding_free(finding);
		else
			list_add(&findings->stalls, *finding);
	}
	of_tasks->stalls.count = 0;
}

/* The time of the calls to a peer that no finding has so far. */
struct unclaimed {
	const char *peer;
	double ns;
};

struct unclaimed_list {
	struct unclaimed *at;
	size_t count, capacity;
};

static const char *peer_of_caller(const struct finding *finding)
{
	return finding->demand != DEMAND_CALLS ? finding_peer(finding) : NULL;
}

static bool is_task_of_request(const struct finding *finding, const struct account *account)
{
	return finding->is_of_tasks && finding->request_ns > 0 &&
	       account_covers(account, finding->service);
}

/* Either a reply, or something that its runtime does not tell. */
static bool lacks_peer(const struct finding *finding, const struct account *account,
		       enum reason reason)
{
	return is_task_of_request(finding, account) && finding->reason == reason &&
	       !finding_peer(finding);
}

static double time_without_peer(const struct finding_list *stalls, const struct account *account,
				enum reason reason)
{
	double ns = 0;

	list_for_each(finding, stalls)
		ns += lacks_peer(finding, account, reason) ? finding->cost_ns : 0;
	return ns;
}

static void list_unclaimed(struct unclaimed_list *calls, const struct finding_list *stalls,
			   const struct account *account)
{
	CLEANUP(peer_index_free) struct peer_index callers;

	peer_index_build(&callers, stalls, account, peer_of_caller);
	list_for_each(part, &account->parts) {
		struct unclaimed left = { part->peer, part->ns / account->wait_scale };

		if (part->kind != PART_UPSTREAM)
			continue;
		for (const struct finding *finding = peer_index_first(&callers, part->peer);
		     finding; finding = peer_index_next(&callers, finding))
			left.ns -= finding->request_ns;
		if (left.ns > 0)
			list_add(calls, left);
	}
}

static struct unclaimed *largest(const struct unclaimed_list *calls, double *all_ns_ret)
{
	struct unclaimed *found = calls->at;

	*all_ns_ret = 0;
	list_for_each(each, calls) {
		*all_ns_ret += each->ns;
		found = each->ns > found->ns ? each : found;
	}
	return found;
}

/*
 * If a finding has more than twice the time that lies anywhere but with the busiest peer, most of
 * its own is with that peer. The findings come with the largest first.
 */
static void give_peers(struct finding_list *stalls, const struct account *account,
		       struct unclaimed_list *calls, enum reason reason)
{
	double tasks_ns = time_without_peer(stalls, account, reason), calls_ns;
	struct unclaimed *busiest = largest(calls, &calls_ns);
	double other_calls_ns = calls_ns - busiest->ns;
	bool is_main_peer = reason == REASON_NETWORK && tasks_ns < calls_ns * 2 &&
			    busiest->ns >= calls_ns * (1 - limits.least_share);

	list_for_each(finding, stalls) {
		if (!lacks_peer(finding, account, reason))
			continue;
		if (!is_main_peer)
			busiest = largest(calls, &calls_ns);

		double elsewhere_ns =
			is_main_peer ? other_calls_ns : MAX(tasks_ns, calls_ns) - busiest->ns;

		if (finding->cost_ns <= elsewhere_ns * 2)
			continue;
		finding->peer = busiest->peer;
		finding->words = reason == REASON_NETWORK ? finding->words : NULL;
		finding->reason = REASON_NETWORK;
		finding->evidence |= EVIDENCE_ON_REPLY;
		busiest->ns = MAX(busiest->ns - finding->cost_ns, 0);
		tasks_ns -= finding->cost_ns;
	}
}

static void take_time_of_calls(const struct peer_index *callers, const struct account *account,
			       const struct request_part *calls)
{
	double calls_ns = calls->ns / account->wait_scale, tasks_ns = 0;

	for (const struct finding *finding = peer_index_first(callers, calls->peer); finding;
	     finding = peer_index_next(callers, finding)) {
		if (finding->is_of_tasks)
			tasks_ns += finding->request_ns;
		else
			calls_ns -= finding->request_ns;
	}
	if (!calls->calls || tasks_ns <= 0 || !is_time_of_calls(tasks_ns, calls_ns))
		return;
	for (struct finding *finding = peer_index_first(callers, calls->peer); finding;
	     finding = peer_index_next(callers, finding)) {
		if (is_task_of_request(finding, account)) {
			finding->peer = calls->peer;
			finding->cost_ns *= calls_ns / tasks_ns;
			finding->request_ns *= calls_ns / tasks_ns;
		}
	}
}

void join_tasks_to_calls(struct finding_list *stalls, const struct account *account)
{
	AUTO_FREE struct unclaimed_list calls = {};
	CLEANUP(peer_index_free) struct peer_index callers = {};

	list_unclaimed(&calls, stalls, account);
	if (calls.count) {
		give_peers(stalls, account, &calls, REASON_NETWORK);
		give_peers(stalls, account, &calls, REASON_OTHER);
	}
	peer_index_build(&callers, stalls, account, peer_of_caller);
	list_for_each(part, &account->parts)
		if (part->kind == PART_UPSTREAM)
			take_time_of_calls(&callers, account, part);
	/* The account has that time as a wait behind other requests. */
	list_for_each(finding, stalls)
		if (account->has_no_idle_worker && (lacks_peer(finding, account, REASON_NETWORK) ||
						    lacks_peer(finding, account, REASON_OTHER)))
			finding->cost_ns = finding->request_ns = 0;
}

#include "core/analysis/account/unstacked.h"

#include "core/profile/frame.h"

static uint32_t name_in(struct profile *to, const struct profile *from, uint32_t name)
{
	return name ? profile_name(to, slice_of(profile_true_name(from, name))) : 0;
}

void adopt_task_findings(struct findings *findings, const struct waits *waits,
			 struct findings *of_tasks, const struct waits *tasks)
{
	list_for_each(finding, &of_tasks->stalls) {
		uint32_t *names[] = { &finding->function,	&finding->callee,
				      &finding->thread,		&finding->dependency_caller,
				      &finding->program_caller, &finding->telling_caller,
				      &finding->handler };

		for (size_t i = 0; i < ARRAY_SIZE(names); i++)
			*names[i] = name_in(waits->profile, tasks->profile, *names[i]);
		for (size_t i = 0; i < MAX_CALLERS; i++)
			finding->callers[i] =
				name_in(waits->profile, tasks->profile, finding->callers[i]);
		finding->task_node = finding->node;
		finding->node = 0;
		finding->is_of_tasks = true;
		finding->id = ~finding->id;
		/* The threads' own totals are exact, and already hold any wait for a CPU. */
		if (reason_is_cpu_wait(finding->reason))
			finding_free(finding);
		else
			list_add(&findings->stalls, *finding);
	}
	of_tasks->stalls.count = 0;
}

static bool waits_for(const struct finding *finding, const char *peer)
{
	const struct cause *cause;

	if (!(finding->evidence & EVIDENCE_ON_REPLY))
		return false;
	/* A goroutine often leaves the socket to another, and so has no peer of its own. */
	return causes_heaviest(&finding->sides[AFTER].stats.causes, CAUSE_PEER, &cause, 1)
		       ? !strcmp(cause->name, peer)
		       : finding->is_of_tasks;
}

/* The loop that made the calls is not known, so this is the thread most seen with requests open. */
static uint32_t busiest_server_thread(const struct account *account, const struct waits *waits,
				      enum side_index side)
{
	const struct classified_stack *best = NULL;
	AUTO_FREE struct path path = {};

	list_for_each(wait, &waits->list)
		if (wait->side == side && account_covers(account, wait_service(waits, wait)) &&
		    (!best || (COMPARE(wait_evidence(waits, wait) & EVIDENCE_REQUEST,
				       wait_evidence(waits, best) & EVIDENCE_REQUEST)
				       ?: COMPARE(wait->weight, best->weight)) > 0))
			best = wait;
	if (!best)
		return profile_name(waits->profile, slice_of(FRAME_UNKNOWN));
	tree_get_path(&waits->profile->tree, best->node, &path);
	return path.at[0];
}

static void add_upstream(struct finding_list *stalls, const struct account *account,
			 const struct waits *waits, enum side_index side,
			 const struct request_part *part)
{
	struct finding *loop = NULL, *named = NULL;
	double named_ns = 0;

	list_for_each(finding, stalls) {
		if (!account_covers(account, finding->service) || !waits_for(finding, part->peer) ||
		    finding->evidence & EVIDENCE_OTHER_CLIENT)
			continue;
		struct finding **largest = finding->demand == DEMAND_CALLS ? &loop : &named;

		named_ns += largest == &named ? finding->cost_ns : 0;
		if (!*largest || finding->cost_ns > (*largest)->cost_ns)
			*largest = finding;
	}
	/* The function that made the calls tells more than the loop that waited for them. */
	if (named_ns * 2 > part->ns) {
		if (loop)
			loop->cost_ns = loop->request_ns = 0;
		/* With one upstream, a goroutine's reply can be from no other. */
		if (named && named->is_of_tasks &&
		    part->ns >= requests_part_ns(account, PART_UPSTREAM) &&
		    named->cost_ns < part->ns * 2)
			named->peer = part->peer;
		return;
	}
	if (!loop) {
		list_add(stalls,
			 (struct finding){ REASON_NETWORK, KIND_STALL,
					   .thread = busiest_server_thread(account, waits, side),
					   .service = account->service_id,
					   .grounds = GROUNDS_UPSTREAM, .demand = DEMAND_CALLS,
					   .evidence = EVIDENCE_SERVER | EVIDENCE_ON_REPLY });
		loop = list_last(stalls);
		causes_add(&loop->sides[AFTER].stats.causes, CAUSE_PEER, part->peer,
			   (uint64_t)part->ns);
	}
	loop->cost_ns = loop->request_ns = part->ns - named_ns;
	loop->calls = part->calls;
	loop->upstream = part->peer;
}

static void add_held_answers(struct finding_list *stalls, const struct account *account,
			     const struct waits *waits, enum side_index side)
{
	double ns = requests_part_ns(account, PART_HELD_BACK);

	list_add(
		stalls,
		(struct finding){
			REASON_NETWORK, KIND_STALL, hash_mix(PART_HELD_BACK, account->service_id),
			.thread = busiest_server_thread(account, waits, side),
			.service = account->service_id, .grounds = GROUNDS_REQUEST,
			.demand = DEMAND_REQUEST, .evidence = EVIDENCE_SERVER,
			.words =
				"the client's delayed ACK, while Nagle's algorithm holds the end of the answer back",
			.cost_ns = ns, .request_ns = ns, .is_held_answer = true });
}

void add_upstream_findings(struct finding_list *stalls, const struct account *account,
			   const struct waits *waits, enum side_index side)
{
	list_for_each(part, &account->parts)
		if (part->kind == PART_UPSTREAM && !account->service.is_job)
			add_upstream(stalls, account, waits, side, part);
	if (requests_part_ns(account, PART_HELD_BACK) > 0)
		add_held_answers(stalls, account, waits, side);
}

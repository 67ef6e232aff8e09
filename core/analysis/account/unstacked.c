#include "core/analysis/account/unstacked.h"

#include "core/analysis/account/peer_index.h"
#include "core/analysis/account/task_findings.h"
#include "core/analysis/judge/call_site.h"
#include "core/analysis/judge/limits.h"
#include "core/profile/frame.h"
#include "core/profile/metrics.h"

struct replies {
	struct peer_index stalls; /* that wait for one */
	uint32_t loop_thread;	  /* 0 until it is needed */
};

/* NULL unless it waits for a reply, for a target. */
static const char *awaited_peer(const struct finding *finding)
{
	const struct cause *cause;

	if (!(finding->evidence & EVIDENCE_ON_REPLY) || finding->evidence & EVIDENCE_OTHER_CLIENT)
		return NULL;
	if (finding->peer)
		return finding->peer;
	if (!causes_heaviest(&finding->sides[AFTER].stats.causes, CAUSE_PEER, &cause, 1))
		return NULL;
	return cause->name;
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

/* A library that sends later, from the loop, leaves no function of the program's on the stack. */
static uint32_t find_sender(const struct waits *waits, enum side_index side,
			    const struct account *account, const char *peer)
{
	struct profile *sends = metric_find(waits->profile, METRIC_SENDS);
	CLEANUP(classifier_free) struct classifier classifier = { .profile = sends };
	AUTO_HASHMAP struct hashmap count_of_function = {};
	AUTO_FREE struct path path = {};
	uint32_t most = 0;
	uint64_t all = 0;

	for (size_t i = 0; sends && i < sends->sides[side].details.stacks.count; i++) {
		const struct stack_detail *detail = &sends->sides[side].details.stacks.at[i];

		list_for_each(cause, &detail->stats.causes) {
			if (!account_covers(account, detail->service) ||
			    strcmp(cause->name, peer) != 0)
				continue;
			tree_get_path(&sends->tree, detail->node, &path);

			struct call_site site = call_site_of(sends, &classifier, &path);
			uint32_t function = path.at[site.function];

			all += cause->amount;
			if (!site.function || classifier_traits(&classifier, function).unnamed ||
			    site.is_installed)
				continue;
			hashmap_set(&count_of_function, function,
				    hashmap_get(&count_of_function, function) + cause->amount);
			if (hashmap_get(&count_of_function, function) >
			    hashmap_get(&count_of_function, most))
				most = function;
		}
	}

	double count = hashmap_get(&count_of_function, most);

	if (count < limits.least_samples || count < (double)all * (1 - limits.rare_share))
		return 0;
	return profile_name(waits->profile, slice_of(profile_true_name(sends, most)));
}

static void add_upstream(struct finding_list *stalls, const struct account *account,
			 const struct waits *waits, enum side_index side,
			 const struct request_part *part, struct replies *replies)
{
	struct finding *loop = NULL;
	double named_ns = 0, tasks_ns = 0;

	for (struct finding *finding = peer_index_first(&replies->stalls, part->peer); finding;
	     finding = peer_index_next(&replies->stalls, finding)) {
		if (finding->demand != DEMAND_CALLS)
			named_ns += finding->cost_ns;
		else if (!loop || finding->cost_ns > loop->cost_ns)
			loop = finding;
		tasks_ns += finding->is_of_tasks ? finding->cost_ns : 0;
	}
	/* The function that made the calls tells more than the loop that waited for them. */
	if (named_ns * 2 > part->ns) {
		if (loop)
			loop->cost_ns = loop->request_ns = 0;
		if (loop && tasks_ns > 0)
			loop->worker_ns = 0;
		return;
	}
	if (!loop) {
		if (!replies->loop_thread)
			replies->loop_thread = busiest_server_thread(account, waits, side);
		list_add(stalls,
			 (struct finding){ REASON_NETWORK, KIND_STALL,
					   hash_string(hash_mix(PART_UPSTREAM, account->service_id),
						       part->peer),
					   .thread = replies->loop_thread,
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
	loop->sender = find_sender(waits, side, account, part->peer);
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

/* The account found that waits for a socket are the time of calls, nearly all of them to this peer.
 */
static void give_peer_to_sockets(struct finding_list *stalls, const struct account *account,
				 const struct request_part *calls)
{
	if (account->share_in_calls * 2 <= 1 ||
	    calls->ns < requests_part_ns(account, PART_UPSTREAM) * (1 - limits.least_share))
		return;
	list_for_each(finding, stalls) {
		if (!account_covers(account, finding->service) ||
		    finding->reason != REASON_NETWORK || finding->demand != DEMAND_REQUEST ||
		    finding_peer(finding))
			continue;
		finding->peer = calls->peer;
		finding->evidence |= EVIDENCE_ON_REPLY;
	}
}

void add_upstream_findings(struct finding_list *stalls, const struct account *account,
			   const struct waits *waits, enum side_index side)
{
	struct replies replies = {};

	if (!account->service.is_job)
		join_tasks_to_calls(stalls, account);
	list_for_each(part, &account->parts) {
		if (part->kind != PART_UPSTREAM || account->service.is_job)
			continue;
		/* The first is the largest, and no other can have nearly all of the calls. */
		if (!replies.stalls.list) {
			give_peer_to_sockets(stalls, account, part);
			peer_index_build(&replies.stalls, stalls, account, awaited_peer);
		}
		add_upstream(stalls, account, waits, side, part, &replies);
	}
	peer_index_free(&replies.stalls);
	if (requests_part_ns(account, PART_HELD_BACK) > 0)
		add_held_answers(stalls, account, waits, side);
}

#include "core/analysis/account/chain.h"

#include "core/analysis/judge/call_site.h"
#include "core/analysis/judge/limits.h"
#include "core/profile/frame.h"

struct following {
	const struct holder_index *index;
	const struct waits *waits;
	struct classifier *classifier;
	struct chain_start start;
	struct chain chain;
};

/* Holders that did the same thing. */
struct activity {
	struct chain_link link;
	uint64_t ns, heaviest_ns, preempted_ns;
};

static void locate(struct following *following, struct chain_link *link,
		   const struct classified_stack *wait)
{
	AUTO_FREE struct path path = {};

	tree_get_path(&following->waits->profile->tree, wait->node, &path);

	struct call_site site =
		call_site_of(following->waits->profile, following->classifier, &path);
	const struct name_rule *meaning = shape_meaning(&site.shape, wait->reason);

	link->function = site.function ? path.at[site.function] : 0;
	link->callee = site.callee;
	link->words = meaning ? meaning->words : NULL;
}

static const struct classified_stack *heaviest_at_site(const struct following *following,
						       uint32_t node)
{
	const struct classified_stack *heaviest = NULL;

	for (const struct classified_stack *wait =
		     first_at_site(following->index, following->waits, node);
	     wait; wait = next_at_site(following->index, following->waits, wait))
		if (!heaviest || (COMPARE(wait->kind == KIND_STALL, heaviest->kind == KIND_STALL)
					  ?: COMPARE(wait->weight, heaviest->weight)) > 0)
			heaviest = wait;
	return heaviest;
}

/* A helper thread has the function that started it, but may wait for something with a name. */
static bool is_in_chain(const struct following *following, const struct chain_link *link)
{
	bool is_known = link->function == following->start.function &&
			link->reason == following->start.reason &&
			(!link->words || link->words == following->start.words);

	for (size_t i = 0; i < following->chain.count; i++)
		is_known |= link->function == following->chain.links[i].function &&
			    link->reason == following->chain.links[i].reason;
	return is_known;
}

/* Not explained where its own wait was not sampled, or was only its wait for the same thing. */
static struct chain_link link_of(struct following *following, const struct cause *cause)
{
	struct chain_link link = { profile_name(following->waits->profile, slice_of(cause->name)),
				   .reason = REASON_RUNNING, .is_task = following->waits->are_tasks,
				   .is_nameless = following->waits->are_tasks &&
						  !strcmp(cause->name, FRAME_SOME_TASK) };
	uint32_t node = node_of_holder(following->index, cause);
	const struct classified_stack *wait = node ? heaviest_at_site(following, node) : NULL;

	link.lacks_cpu = wait && wait->reason == REASON_PREEMPTED;
	link.is_explained = cause->stack == HOLDER_RUNNING || link.lacks_cpu;
	if (!wait || link.is_explained)
		return link;
	link.reason = wait->reason;
	link.evidence = wait_evidence(following->waits, wait);
	link.node = wait->node;
	locate(following, &link, wait);
	link.is_explained = !is_in_chain(following, &link);
	return link;
}

/* Falls back on the same thread, unexplained. */
static struct activity *heaviest_waiting(struct activity *activities, size_t count,
					 uint64_t held_ns, struct activity *running)
{
	struct activity *best = NULL;

	for (struct activity *activity = activities; activity < activities + count; activity++)
		if (activity->link.is_explained && activity->link.node &&
		    (double)activity->ns > (double)held_ns * limits.least_share &&
		    (!best || activity->ns > best->ns))
			best = activity;
	running->link.is_explained = false;
	return best ?: running;
}

/* Those that are explained stand for the others, unless they are very few. */
static double evidence_for(const struct activity *activity)
{
	return (double)activity->ns * (activity->link.is_explained ? 1 : limits.least_share);
}

static bool find_link(struct following *following, const struct causes *causes, uint64_t ns,
		      struct chain_link *link_ret)
{
	AUTO_FREE LIST(struct activity) activities = {};
	AUTO_HASHMAP struct hashmap activity_of = {};
	struct activity *best = NULL;
	uint64_t held_ns = 0;

	list_for_each(cause, causes) {
		if (cause->kind != CAUSE_HOLDER)
			continue;

		struct chain_link link = link_of(following, cause);
		uint64_t id = link.is_explained ? key_pair(link.function, link.reason + 1) : 0;
		struct activity *activity =
			list_find_or_add(&activities, &activity_of, id, (struct activity){});

		if (cause->amount > activity->heaviest_ns) {
			activity->link = link;
			activity->heaviest_ns = cause->amount;
		}
		activity->ns += cause->amount;
		activity->preempted_ns += link.lacks_cpu ? cause->amount : 0;
		held_ns += cause->amount;
	}
	list_for_each(activity, &activities)
		if (!best || evidence_for(activity) > evidence_for(best))
			best = activity;
	/* Running is what is left when no wait is seen, so it needs a majority. */
	if (best && best->link.is_explained && !best->link.node && best->ns * 2 < held_ns)
		best = heaviest_waiting(activities.at, activities.count, held_ns, best);
	if (!best || !best->ns || (double)held_ns < (double)ns * limits.holder_share)
		return false;

	*link_ret = best->link;
	link_ret->lacks_cpu = best->preempted_ns * 2 > best->ns;
	link_ret->share = MIN((double)best->ns / (double)ns, 1);
	return true;
}

/* Returns the time of the waits there, without that on the run queue. */
static uint64_t gather_site(const struct following *following, uint32_t node, struct causes *causes)
{
	const struct waits *waits = following->waits;
	uint64_t ns = 0;

	for (const struct classified_stack *wait = first_at_site(following->index, waits, node);
	     wait; wait = next_at_site(following->index, waits, wait)) {
		ns += amount_of_weight(&waits->unit, wait->weight);
		for (size_t i = 0; i < wait->detail_count; i++)
			causes_merge(causes, &wait_details(waits, wait)[i].stats.causes);
	}
	return ns;
}

static void find_resource(const struct following *following, struct chain_link *link,
			  const struct causes *causes, uint64_t ns)
{
	const struct cause *cause;

	if ((causes_heaviest(causes, CAUSE_PEER, &cause, 1) ||
	     causes_heaviest(causes, CAUSE_FILE, &cause, 1)) &&
	    cause->amount * 2 > ns) {
		link->resource = profile_name(following->waits->profile, slice_of(cause->name));
		link->resource_is_peer = cause->kind == CAUSE_PEER;
	}
}

/* The name of the cause that has most of a kind's time, if that is enough of `ns`. Else 0. */
static uint32_t main_name(const struct following *following, const struct causes *causes,
			  enum cause_kind kind, uint64_t ns)
{
	CLEANUP(causes_free) struct causes by_name = {};
	const struct cause *cause;

	list_for_each(each, causes)
		if (each->kind == kind)
			causes_add(&by_name, kind, each->name, each->amount);
	if (!causes_heaviest(&by_name, kind, &cause, 1) || !strcmp(cause->name, FRAME_UNKNOWN))
		return 0;

	/* A job that runs again and again has a new PID each time. Then the longest run stands for
	 * all. */
	size_t length = strcspn(cause->name, "(");
	double of_program = 0;

	list_for_each(each, &by_name)
		of_program += strncmp(each->name, cause->name, length) ? 0 : (double)each->amount;
	if (of_program < (double)ns * limits.named_share ||
	    (double)cause->amount < of_program * limits.least_share)
		return 0;
	return profile_name(following->waits->profile, slice_of(cause->name));
}

static void follow_links(struct following *following, const struct causes *first, uint64_t ns)
{
	CLEANUP(causes_free) struct causes causes = {};
	struct chain_link link;

	causes_merge(&causes, first);
	while (following->chain.count < MAX_CHAIN && find_link(following, &causes, ns, &link)) {
		if (!link.is_explained && following->chain.count)
			break;
		causes_free(&causes);
		if (link.is_explained && link.node) {
			ns = gather_site(following, link.node, &causes);
			find_resource(following, &link, &causes, ns);
			link.process = main_name(following, &causes, CAUSE_PROCESS, ns);
		}
		following->chain.links[following->chain.count++] = link;
		/* An interpreter's lock goes from each waiter to the next, which tells nothing. */
		if (link.reason == REASON_GIL)
			break;
	}
}

/* The process of the lock's holder. The recorder names it only where it is not the waiter's. */
static uint32_t holders_process(const struct following *following)
{
	struct chain_start start = following->start;

	return main_name(following, start.causes, CAUSE_HOLDER_PROCESS, start.ns)
		       ?: main_name(following, start.causes, CAUSE_PROCESS, start.ns)
		       ?: profile_name(following->waits->profile, slice_of("a session"));
}

/* Returns whether the lock's holders mostly waited for their clients, and then follows those. */
static bool follow_awaited_client(struct following *following)
{
	const struct causes *causes = following->start.causes;
	CLEANUP(causes_free) struct causes as_holders = {};
	uint64_t ns = 0;

	list_for_each(cause, causes) {
		if (cause->kind != CAUSE_AWAITED_CLIENT)
			continue;
		ns += cause->amount;
		causes_add_copy(&as_holders, &(struct cause){ CAUSE_HOLDER, cause->name,
							      cause->amount, cause->stack });
	}
	if ((double)ns < (double)following->start.ns * limits.holder_share)
		return false;

	uint32_t client = main_name(following, causes, CAUSE_AWAITED_CLIENT, ns);

	following->chain.links[following->chain.count++] = (struct chain_link){
		.thread = holders_process(following),
		.is_explained = true,
		.reason = REASON_NETWORK,
		.evidence = EVIDENCE_ON_CLIENT,
		.process = main_name(following, causes, CAUSE_HOLDER_PROCESS, ns),
		.client = client,
		.awaits_client = true,
		.share = MIN((double)ns / (double)following->start.ns, 1),
	};
	follow_links(following, &as_holders, ns);
	if (following->chain.count > 1)
		following->chain.links[1].process = client;
	return true;
}

/* The recorder names the process that held the lock, and not those that were ahead in line for it.
 */
static void name_holders_process(struct following *following)
{
	struct chain *chain = &following->chain;
	size_t place = 0;

	while (place < chain->count && chain->links[place].is_explained &&
	       chain->links[place].reason == REASON_LOCK)
		place++;

	struct chain_start start = following->start;
	uint32_t process = main_name(following, start.causes, CAUSE_HOLDER_PROCESS, start.ns);
	uint32_t client = main_name(following, start.causes, CAUSE_CLIENT, start.ns);

	/* What the holder did can be unknown, and who it was known all the same. */
	if (place == chain->count && place < MAX_CHAIN && (process || client))
		chain->links[chain->count++] = (struct chain_link){ holders_process(following) };
	if (place == chain->count)
		return;
	chain->links[place].process = process ?: chain->links[place].process;
	chain->links[place].client = client;
}

struct chain holders_follow(const struct holder_index *index, const struct waits *waits,
			    struct classifier *classifier, struct chain_start start)
{
	struct following following = { index, waits, classifier, start };

	if (start.reason == REASON_LOCK && follow_awaited_client(&following))
		return following.chain;
	follow_links(&following, start.causes, start.ns);
	if (start.reason == REASON_LOCK)
		name_holders_process(&following);
	return following.chain;
}

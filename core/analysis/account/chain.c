#include "core/analysis/account/chain.h"

#include "core/analysis/judge/call_site.h"
#include "core/analysis/judge/limits.h"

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
	uint64_t ns, heaviest_ns;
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

static bool is_in_chain(const struct following *following, const struct chain_link *link)
{
	bool is_known = link->function == following->start.function &&
			link->reason == following->start.reason;

	for (size_t i = 0; i < following->chain.count; i++)
		is_known |= link->function == following->chain.links[i].function &&
			    link->reason == following->chain.links[i].reason;
	return is_known;
}

/* Not explained where its own wait was not sampled, or was only its wait for the same thing. */
static struct chain_link link_of(struct following *following, const struct cause *cause)
{
	struct chain_link link = { profile_name(following->waits->profile, slice_of(cause->name)),
				   .reason = REASON_RUNNING };
	uint32_t node = node_of_holder(following->index, cause);
	const struct classified_stack *wait = node ? heaviest_at_site(following, node) : NULL;

	link.is_explained =
		cause->stack == HOLDER_RUNNING || (wait && wait->reason == REASON_PREEMPTED);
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

		if (!hashmap_get(&activity_of, id)) {
			list_add(&activities, (struct activity){});
			hashmap_set(&activity_of, id, activities.count);
		}

		struct activity *activity = &activities.at[hashmap_get(&activity_of, id) - 1];

		if (cause->amount > activity->heaviest_ns)
			*activity = (struct activity){ link, activity->ns, cause->amount };
		activity->ns += cause->amount;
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

struct chain holders_follow(const struct holder_index *index, const struct waits *waits,
			    struct classifier *classifier, struct chain_start start)
{
	struct following following = { index, waits, classifier, start };
	CLEANUP(causes_free) struct causes causes = {};
	struct chain_link link;
	uint64_t ns = start.ns;

	causes_merge(&causes, start.causes);
	while (following.chain.count < MAX_CHAIN && find_link(&following, &causes, ns, &link)) {
		if (!link.is_explained && following.chain.count)
			break;
		causes_free(&causes);
		if (link.is_explained && link.node) {
			ns = gather_site(&following, link.node, &causes);
			find_resource(&following, &link, &causes, ns);
		}
		following.chain.links[following.chain.count++] = link;
		/* An interpreter's lock goes from each waiter to the next, which tells nothing. */
		if (link.reason == REASON_GIL)
			break;
	}
	return following.chain;
}

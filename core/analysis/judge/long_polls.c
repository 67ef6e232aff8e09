#include "core/analysis/judge/long_polls.h"

#include "core/analysis/judge/judgement.h"
#include "core/analysis/judge/limits.h"

/* Whether the thread that ended these waits was at work for them meanwhile. */
static bool is_at_work(const struct holder_index *index, const struct waits *waits,
		       const struct cause *cause, uint64_t waiters)
{
	uint32_t node = node_of_holder(index, cause);
	uint64_t sleeps = 0;

	if (cause->kind == CAUSE_HOLDER && cause->stack == HOLDER_RUNNING)
		return true;
	for (const struct classified_stack *wait = node ? first_at_site(index, waits, node) : NULL;
	     wait; wait = next_at_site(index, waits, wait)) {
		bool rests = wait->reason == REASON_CONDITION ||
			     wait_evidence(waits, wait) & EVIDENCE_ON_NEW_WORK;
		bool has_work = wait->kind == KIND_STALL || wait->grounds == GROUNDS_LONG_POLL;

		if (has_work || (!rests && wait->reason != REASON_SLEEP))
			return true;
		sleeps += wait->reason == REASON_SLEEP ? wait_count(waits, wait) : 0;
	}
	/* A publisher on a timer wakes all its subscribers at once. */
	return sleeps * 2 > waiters;
}

static bool is_candidate(const struct holder_index *index, const struct waits *waits,
			 const struct classified_stack *wait)
{
	return wait->side == index->side && wait->grounds == GROUNDS_REQUEST &&
	       wait->reason == REASON_CONDITION;
}

static bool has_queue(const struct details *details, uint32_t service)
{
	double queued_ns = 0, total_ns = 0;

	list_for_each(endpoint, &details->endpoints_by_recording) {
		if (endpoint->role != ENDPOINT_SERVED || endpoint->service != service)
			continue;
		queued_ns += (double)endpoint->queued_ns + (double)endpoint->unanswered_ns;
		total_ns += (double)endpoint->total_ns + (double)endpoint->open_ns;
	}
	/* Without counted requests, nothing shows that the others are served in time. */
	return queued_ns >= total_ns * limits.least_share;
}

static bool may_be_long_poll(const struct holder_index *index, const struct waits *waits,
			     const struct classified_stack *first)
{
	uint64_t count = 0;
	double ns = 0, worked_ns = 0;

	for (const struct classified_stack *wait = first; wait;
	     wait = next_at_site(index, waits, wait)) {
		if (!is_candidate(index, waits, wait))
			continue;
		count += wait_count(waits, wait);
		ns += (double)wait->weight * waits->unit.ns;
	}
	if (!count || ns < (double)count * limits.long_wait_ns)
		return false;
	for (const struct classified_stack *wait = first; wait;
	     wait = next_at_site(index, waits, wait))
		for (size_t i = 0; is_candidate(index, waits, wait) && i < wait->detail_count; i++)
			list_for_each(cause, &wait_details(waits, wait)[i].stats.causes)
				worked_ns += is_at_work(index, waits, cause, count)
						     ? (double)cause->amount
						     : 0;
	return worked_ns < ns * limits.least_share &&
	       !has_queue(&waits->profile->sides[index->side].details, wait_service(waits, first));
}

void doubt_long_polls(const struct holder_index *index, struct waits *waits,
		      struct classifier *classifier)
{
	AUTO_HASHMAP struct hashmap seen_sites = {};
	AUTO_FREE struct path path = {};

	list_for_each(candidate, &waits->list) {
		uint64_t site = holder_index_site(index, candidate->node);

		if (!is_candidate(index, waits, candidate) || hashmap_get(&seen_sites, site))
			continue;
		hashmap_set(&seen_sites, site, true);
		tree_get_path(&waits->profile->tree, candidate->node, &path);

		struct stack_shape shape = classify_stack(classifier, &path);
		struct classified_stack *first = first_at_site(index, waits, candidate->node);
		bool is_named_by_rule =
			(shape.judgement && shape.judgement->judgement == RULE_SAYS_STALL) ||
			(shape.meaning && shape.meaning->words);

		if (is_named_by_rule || !may_be_long_poll(index, waits, first))
			continue;
		for (struct classified_stack *wait = first; wait;
		     wait = next_at_site(index, waits, wait))
			if (is_candidate(index, waits, wait))
				wait_decide(wait, (struct judgement){ KIND_IDLE_GUESSED,
								      GROUNDS_LONG_POLL });
	}
}

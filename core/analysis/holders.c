/*
 * The recorder gives each wait's holder as a thread's name and the key of the stack where that
 * thread waited meanwhile. That stack is in the profile too, with holders of its own:
 *
 *     handler waits for a lock → its holder waits on a condition → the writer waits for the disk
 */
#include "core/analysis/holders.h"

#include "core/analysis/call_site.h"
#include "core/analysis/judge.h"

enum {
	EXPLAINED_FACTOR = 10,
};

/* Of the time of the waits that a holder is named for. */
static const double least_holder_share = 0.4;
/* Of one of the holder's threads' time at its site: a brief overlap proves nothing. */
static const double least_overlap = 0.25;

void holder_index_build(struct holder_index *index_ret, const struct waits *waits,
			enum side_index side)
{
	const struct profile *profile = waits->profile;
	AUTO_FREE uint64_t *keys = profile_stack_keys(profile);

	*index_ret =
		(struct holder_index){ side, details_duration_ns(&profile->sides[side].details),
				       allocate(profile->tree.nodes.count, sizeof(uint64_t)),
				       .next_waits =
					       allocate(waits->list.count, sizeof(uint32_t)) };
	for (size_t node = 1; node < profile->tree.nodes.count; node++) {
		uint32_t parent = tree_parent(&profile->tree, node);
		struct slice name = names_slice(&profile->names, tree_name(&profile->tree, node));

		if (parent)
			index_ret->sites[node] = hash_mix(
				hash_fnv(index_ret->sites[parent], name.at, name.length), 1);
	}
	for (size_t i = 0; i < waits->list.count; i++) {
		const struct classified_stack *wait = &waits->list.at[i];

		if (wait->side != side || wait->kind == KIND_WOKEN || !wait->detail_count)
			continue;
		/* A comparison spells some names anew, but its details keep no other key. */
		hashmap_set(&index_ret->node_of_key, keys[wait->node], wait->node);
		hashmap_set(&index_ret->node_of_key, wait_details(waits, wait)->recorded_key,
			    wait->node);
		index_ret->next_waits[i] =
			hashmap_get(&index_ret->first_wait_of_site, index_ret->sites[wait->node]);
		hashmap_set(&index_ret->first_wait_of_site, index_ret->sites[wait->node], i + 1);
	}
}

void holder_index_free(struct holder_index *index)
{
	free(index->sites);
	free(index->next_waits);
	hashmap_free(&index->node_of_key);
	hashmap_free(&index->first_wait_of_site);
}

static uint32_t node_of_holder(const struct holder_index *index, const struct cause *cause)
{
	return cause->kind == CAUSE_HOLDER && cause->stack > HOLDER_RUNNING
		       ? hashmap_get(&index->node_of_key, cause->stack)
		       : 0;
}

static struct classified_stack *first_at_site(const struct holder_index *index,
					      const struct waits *waits, uint32_t node)
{
	uint32_t number = hashmap_get(&index->first_wait_of_site, index->sites[node]);

	return number ? &waits->list.at[number - 1] : NULL;
}

static struct classified_stack *next_at_site(const struct holder_index *index,
					     const struct waits *waits,
					     const struct classified_stack *wait)
{
	uint32_t number = index->next_waits[wait - waits->list.at];

	return number ? &waits->list.at[number - 1] : NULL;
}

static bool passes_demand_on(const struct waits *waits, const struct classified_stack *wait)
{
	uint32_t evidence = wait_evidence(waits, wait);

	if (evidence & EVIDENCE_JOB)
		return wait->kind == KIND_STALL
			       ? evidence & EVIDENCE_ON_ROOM || wait->grounds == GROUNDS_JOB_HOLDER
			       : evidence & EVIDENCE_ONLY_THREAD &&
					 (wait->reason == REASON_CHILD ||
					  evidence & (EVIDENCE_ON_PIPE | EVIDENCE_ON_EVENTS));
	return holds_up_clients(wait->grounds) || wait->grounds == GROUNDS_LOOP_WITH_REQUESTS;
}

static bool can_take_demand(const struct classified_stack *wait)
{
	return wait->kind == KIND_UNDECIDED || is_background(wait->grounds) ||
	       wait->grounds == GROUNDS_SILENT_PEER || wait->grounds == GROUNDS_NO_REQUEST ||
	       wait->grounds == GROUNDS_OTHERS_REQUEST;
}

static double time_of_one_thread(const struct holder_index *index, const struct waits *waits,
				 uint32_t node)
{
	AUTO_HASHMAP struct hashmap threads = {};
	double ns = 0;

	for (const struct classified_stack *wait = first_at_site(index, waits, node); wait;
	     wait = next_at_site(index, waits, wait)) {
		ns += (double)wait->weight * waits->unit.ns;
		for (size_t i = 0; i < wait->detail_count; i++)
			list_for_each(tid, &wait_details(waits, wait)[i].stats.tids)
				hashmap_set(&threads, *tid, true);
	}
	/* Short-lived threads take turns, and count as one. */
	return MAX(ns / (double)MAX(threads.count, 1), MIN(ns, (double)index->duration_ns) / 2);
}

struct demand {
	uint32_t node;
	double ns, for_clients_ns;
};

static bool pass_demand_once(const struct holder_index *index, struct waits *waits)
{
	AUTO_FREE LIST(struct demand) demands = {};
	AUTO_HASHMAP struct hashmap demand_of = {};
	bool changed = false;

	list_for_each(wait, &waits->list) {
		for (size_t i = 0; wait->side == index->side && i < wait->detail_count &&
				   passes_demand_on(waits, wait);
		     i++) {
			list_for_each(cause, &wait_details(waits, wait)[i].stats.causes) {
				uint32_t node = node_of_holder(index, cause);

				if (!node || index->sites[node] == index->sites[wait->node])
					continue;
				if (!hashmap_get(&demand_of, index->sites[node])) {
					list_add(&demands, (struct demand){ node });
					hashmap_set(&demand_of, index->sites[node], demands.count);
				}

				struct demand *demand =
					&demands.at[hashmap_get(&demand_of, index->sites[node]) -
						    1];

				demand->ns += (double)cause->amount;
				demand->for_clients_ns += wait_evidence(waits, wait) & EVIDENCE_JOB
								  ? 0
								  : (double)cause->amount;
			}
		}
	}
	list_for_each(demand, &demands) {
		if (demand->ns < time_of_one_thread(index, waits, demand->node) * least_overlap)
			continue;
		for (struct classified_stack *wait = first_at_site(index, waits, demand->node);
		     wait; wait = next_at_site(index, waits, wait)) {
			bool for_clients = demand->for_clients_ns > 0;

			/* In a job, a wait for a child only leads on to the child's own. */
			if (!can_take_demand(wait) ||
			    (!for_clients && wait->reason == REASON_CHILD))
				continue;
			wait->kind = KIND_STALL;
			wait->grounds = for_clients ? GROUNDS_HOLDER : GROUNDS_JOB_HOLDER;
			changed = true;
		}
	}
	return changed;
}

/* An event loop holds its requests up by waiting for a thread that computes for them. */
static void find_loops_behind_computing(const struct holder_index *index, struct waits *waits)
{
	list_for_each(wait, &waits->list) {
		double running_ns = 0;

		if (wait->side != index->side || wait->grounds != GROUNDS_LOOP_WITH_REQUESTS)
			continue;
		for (size_t i = 0; i < wait->detail_count; i++)
			list_for_each(cause, &wait_details(waits, wait)[i].stats.causes)
				if (cause->kind == CAUSE_HOLDER && cause->stack == HOLDER_RUNNING)
					running_ns += (double)cause->amount;
		if (running_ns > (double)wait->weight * waits->unit.ns * least_holder_share) {
			wait->kind = KIND_STALL;
			wait->grounds = GROUNDS_LOOP_BEHIND_THREAD;
		}
	}
}

void holders_pass_demand_on(const struct holder_index *index, struct waits *waits)
{
	for (int round = 0; round < MAX_CHAIN && pass_demand_once(index, waits); round++)
		;
	find_loops_behind_computing(index, waits);
}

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
	const struct name_rule *meaning = link->reason == REASON_RUNNING
						  ? site.shape.meaning
						  : shape_meaning(&site.shape, wait->reason);

	link->function = site.function ? path.at[site.function] : 0;
	link->callee = link->reason == REASON_RUNNING && site.function ? 0 : site.callee;
	link->words = meaning && (link->reason != REASON_RUNNING || !meaning->reason)
			      ? meaning->words
			      : NULL;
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

/* Where it was preempted is a fair sample of where it ran. */
static void locate_running(struct following *following, struct chain_link *link)
{
	const struct waits *waits = following->waits;
	const struct classified_stack *heaviest = NULL;
	AUTO_FREE uint32_t *groups = thread_group_names(waits->profile);
	AUTO_FREE struct path path = {};
	double total_ns = 0;

	list_for_each(wait, &waits->list) {
		if (wait->side != following->index->side || wait->kind != KIND_STALL ||
		    !reason_is_cpu_wait(wait->reason))
			continue;
		tree_get_path(&waits->profile->tree, wait->node, &path);
		if (groups[path.at[0]] != groups[link->thread])
			continue;
		total_ns += (double)wait->weight * waits->unit.ns;
		heaviest = !heaviest || wait->weight > heaviest->weight ? wait : heaviest;
	}
	/* A few preemptions are no sample, nor are those of a pool that also holds the waiters. */
	if (heaviest && total_ns * 10 > (double)following->index->duration_ns &&
	    (following->start.is_loop || groups[link->thread] != following->start.thread))
		locate(following, link, heaviest);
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
		    activity->ns * EXPLAINED_FACTOR > held_ns && (!best || activity->ns > best->ns))
			best = activity;
	running->link.is_explained = false;
	return best ?: running;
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
	/* Those that are explained stand for the others, unless they are very few. */
	list_for_each(activity, &activities)
		if (!best || activity->ns * (activity->link.is_explained ? EXPLAINED_FACTOR : 1) >
				     best->ns * (best->link.is_explained ? EXPLAINED_FACTOR : 1))
			best = activity;
	/* Running is what is left when no wait is seen, so it needs a majority. */
	if (best && best->link.is_explained && !best->link.node && best->ns * 2 < held_ns)
		best = heaviest_waiting(activities.at, activities.count, held_ns, best);
	if (!best || !best->ns || (double)held_ns < (double)ns * least_holder_share)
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
		} else if (link.is_explained) {
			locate_running(&following, &link);
		}
		following.chain.links[following.chain.count++] = link;
	}
	return following.chain;
}

/*
 * The strongest evidence decides: the user's rules, an open request, what the thread waits on, the
 * built-in rules, and last the shape of the tree. The same epoll_wait is
 *
 *   - idle, if it watches a listener or clients;
 *   - a stall, if the thread holds a request and the epoll lacks that client, as in a database
 *     that waits for a lock;
 *   - a stall, if it watches clients while a request is open and a peer owes a reply.
 *
 * judge_wait() sees one wait alone. The passes of judge_by_others() then use what other waits tell.
 */
#include "core/analysis/judge/judge.h"

#include "core/analysis/judge/holders.h"
#include "core/analysis/judge/idle.h"
#include "core/analysis/judge/limits.h"
#include "core/analysis/judge/long_polls.h"
#include "core/profile/frame.h"
#include "core/profile/merge.h"

static struct judgement stall(enum grounds grounds)
{
	return (struct judgement){ KIND_STALL, grounds };
}

static struct judgement idle(enum grounds grounds)
{
	return (struct judgement){ KIND_IDLE, grounds };
}

static struct judgement unsure(enum grounds grounds)
{
	return (struct judgement){ KIND_IDLE_GUESSED, grounds };
}

static const struct judgement undecided = { KIND_UNDECIDED };

bool can_be_idle(enum reason reason, char state)
{
	switch (reason) {
	case REASON_POLL:
	case REASON_CONDITION:
	case REASON_PIPE:
	case REASON_SLEEP:
	case REASON_CHILD:
		return true;
	case REASON_NETWORK:
		return state != 'D'; /* which is a network file system's */
	case REASON_OTHER:
		/* With no reason there is only the state, and most such sleep is idle. */
		return state == 'S' || state == 'I';
	default:
		return false;
	}
}

static bool has(const struct judged_wait *wait, uint32_t any_of)
{
	return wait->evidence & any_of;
}

static bool is_busy(const struct judged_wait *wait)
{
	return !can_be_idle(wait->reason, wait->state) ||
	       has(wait, EVIDENCE_ON_REPLY | EVIDENCE_ON_ROOM);
}

static struct judgement judge_wait_for_clients(const struct judged_wait *wait)
{
	if (has(wait, EVIDENCE_ON_REPLY))
		return has(wait, EVIDENCE_REQUESTS_OPEN) ? stall(GROUNDS_UPSTREAM)
							 : unsure(GROUNDS_UNASKED_CALL);
	return idle(has(wait, EVIDENCE_REQUESTS_OPEN) ? GROUNDS_LOOP_WITH_REQUESTS
						      : GROUNDS_NEW_WORK);
}

static struct judgement judge_in_server(const struct judged_wait *wait)
{
	bool requests_open = has(wait, EVIDENCE_REQUESTS_OPEN);

	if (has(wait, EVIDENCE_UNSERVED_CLIENT) &&
	    (is_busy(wait) || has(wait, EVIDENCE_ONLY_THREAD) || wait->shape->in_handler))
		return stall(GROUNDS_UNSERVED);
	if (has(wait, EVIDENCE_WORKER) && requests_open &&
	    (is_busy(wait) || wait->reason == REASON_SLEEP || wait->reason == REASON_CHILD))
		return stall(GROUNDS_REQUEST);
	/* Spare workers often queue on a lock for their turn at the listener. */
	if (is_busy(wait) && wait->reason != REASON_LOCK)
		return stall(GROUNDS_BACKGROUND);
	if (has(wait, EVIDENCE_ON_EVENTS))
		return idle(GROUNDS_INPUT);
	if (has(wait, EVIDENCE_UNSERVED_CLIENT))
		return unsure(GROUNDS_UNSERVED_GUESS);
	return idle(requests_open ? GROUNDS_OTHERS_REQUEST : GROUNDS_NO_REQUEST);
}

static struct judgement judge_in_job(const struct judged_wait *wait)
{
	bool is_whole_command = has(wait, EVIDENCE_LAUNCHED) && has(wait, EVIDENCE_ONLY_THREAD);

	if (wait->shape->in_handler)
		return stall(GROUNDS_HANDLER);
	if (is_busy(wait))
		return stall(GROUNDS_JOB);
	if (has(wait, EVIDENCE_ON_EVENTS | EVIDENCE_ON_STDIN))
		return idle(GROUNDS_INPUT);
	if (has(wait, EVIDENCE_ON_MESSAGE))
		return is_whole_command ? stall(GROUNDS_JOB) : unsure(GROUNDS_SILENT_PEER);
	if (wait->reason != REASON_SLEEP &&
	    (wait->reason != REASON_POLL || has(wait, EVIDENCE_ON_PIPE)))
		return undecided;
	if (has(wait, EVIDENCE_UNREAD_INPUT) && has(wait, EVIDENCE_MAIN_THREAD))
		return stall(GROUNDS_UNREAD_INPUT);
	if (wait->shape->event_loop || wait->shape->awaits_tick)
		return undecided;
	return is_whole_command ? stall(GROUNDS_JOB) : undecided;
}

struct judgement judge_wait(const struct judged_wait *wait)
{
	const struct name_rule *rule = wait->shape->judgement;
	enum rule_judgement says = rule ? rule->judgement : RULE_SAYS_NOTHING;

	if (reason_is_cpu_wait(wait->reason))
		return stall(GROUNDS_RUNNABLE);
	if (rule && rule->origin == ORIGIN_USER && says != RULE_SAYS_BACKGROUND)
		return says == RULE_SAYS_STALL ? stall(GROUNDS_USERS_RULE)
					       : idle(GROUNDS_USERS_RULE);
	if (has(wait, EVIDENCE_ON_NEW_WORK))
		return judge_wait_for_clients(wait);
	/* Where tasks move between threads, the thread that read a request can be out of work. */
	if (says == RULE_SAYS_IDLE && wait->shape->event_loop && has(wait, EVIDENCE_ON_REPLY) &&
	    has(wait, EVIDENCE_REQUESTS_OPEN | EVIDENCE_JOB))
		return stall(has(wait, EVIDENCE_JOB) ? GROUNDS_JOB : GROUNDS_UPSTREAM);
	if (says == RULE_SAYS_IDLE &&
	    (can_be_idle(wait->reason, wait->state) || wait->reason == REASON_LOCK))
		return idle(GROUNDS_RULE);
	if (has(wait, EVIDENCE_REQUEST))
		return stall(has(wait, EVIDENCE_JOB) ? GROUNDS_JOB : GROUNDS_REQUEST);
	if (has(wait, EVIDENCE_UNCLEAR) && !is_busy(wait))
		return unsure(GROUNDS_LONG_REQUEST);
	if (says == RULE_SAYS_STALL && has(wait, EVIDENCE_WORKER) &&
	    has(wait, EVIDENCE_REQUESTS_OPEN))
		return stall(GROUNDS_REQUEST);
	if (says == RULE_SAYS_STALL)
		return stall(has(wait, EVIDENCE_UNSERVED_CLIENT) ? GROUNDS_UNSERVED : GROUNDS_RULE);
	if (says)
		return can_be_idle(wait->reason, wait->state) ? idle(GROUNDS_BACKGROUND_RULE)
							      : stall(GROUNDS_BACKGROUND_RULE);
	if (has(wait, EVIDENCE_SERVER))
		return judge_in_server(wait);
	if (has(wait, EVIDENCE_JOB))
		return judge_in_job(wait);
	return can_be_idle(wait->reason, wait->state) ? undecided : stall(GROUNDS_REASON);
}

/* A poll is the means of a stall. What it was on, or what a rule says of it, is the reason. */
static enum reason refined_reason(const struct judged_wait *wait, struct judgement judgement)
{
	const struct name_rule *meaning = shape_meaning(wait->shape, wait->reason);

	if (meaning && meaning->reason)
		return meaning->reason;
	if (wait->reason != REASON_POLL || judgement.kind != KIND_STALL)
		return wait->reason;
	if (has(wait, EVIDENCE_ON_REPLY | EVIDENCE_ON_MESSAGE))
		return REASON_NETWORK;
	/* A server's poll often holds a pipe that only tells of signals or of its parent's death.
	 */
	return has(wait, EVIDENCE_ON_PIPE) && has(wait, EVIDENCE_JOB) ? REASON_PIPE : REASON_POLL;
}

static bool lacks_stack(const struct names *names, const struct path *path)
{
	struct slice leaf = names_slice(names, *list_last(path));

	return slice_is(leaf, FRAME_STACK_LOST) || slice_is(leaf, FRAME_NOT_SAMPLED);
}

static void judge_each(struct waits *waits, enum side_index side, struct classifier *classifier)
{
	AUTO_FREE struct path path = {};

	list_for_each(wait, &waits->list) {
		if (wait->side != side || wait->kind != KIND_UNDECIDED)
			continue;
		tree_get_path(&waits->profile->tree, wait->node, &path);

		struct stack_shape shape = classify_stack(classifier, &path);
		const struct stack_detail *detail = wait_details(waits, wait);
		struct judged_wait judged = { &shape, wait->reason, wait_evidence(waits, wait),
					      (char)(waits->are_tasks ? 'S'
						     : detail	      ? detail->state
								      : 0) };

		if (lacks_stack(&waits->profile->names, &path) &&
		    can_be_idle(judged.reason, judged.state)) {
			wait_decide(wait, unsure(GROUNDS_NO_STACK));
			continue;
		}
		judged.reason = refined_reason(&judged, undecided);

		struct judgement judgement = judge_wait(&judged);

		wait->reason = refined_reason(&judged, judgement);
		wait_decide(wait, judgement);
	}
}

static bool has_cause(const struct waits *waits, const struct classified_stack *wait,
		      enum cause_kind kind)
{
	for (size_t i = 0; i < wait->detail_count; i++)
		list_for_each(cause, &wait_details(waits, wait)[i].stats.causes)
			if (cause->kind == kind)
				return true;
	return false;
}

/* A reply can come in parts. Then the calls to that peer, unlike a subscription, last as long. */
static bool is_rest_of_replies(const struct waits *waits, const struct classified_stack *wait)
{
	const struct cause *peer;
	double ns = 0;

	if (wait->grounds != GROUNDS_SILENT_PEER || wait_lasts_throughout(waits, wait) ||
	    !causes_heaviest(&wait_details(waits, wait)->stats.causes, CAUSE_PEER, &peer, 1))
		return false;

	struct endpoints found =
		endpoints_called(&waits->profile->sides[wait->side].details.endpoints, peer->name);

	list_for_each(calls, &found)
		if ((double)calls->lengths.count >= limits.least_repeats)
			ns += (double)calls->total_ns;
	return ns * 2 > (double)wait->weight * waits->unit.ns;
}

/* Corrects what one wait's evidence suggested, by how often the wait came and how it ended. */
static void judge_by_repeats(struct waits *waits, enum side_index side)
{
	const uint32_t command = EVIDENCE_JOB | EVIDENCE_LAUNCHED | EVIDENCE_MAIN_THREAD;
	bool ran_to_end = !strcmp(
		details_common(&waits->profile->sides[side].details, ended_by) ?: "", "exit");
	uint64_t requests = 0;

	list_for_each(endpoint, &waits->profile->sides[side].details.endpoints)
		requests += endpoint->role == ENDPOINT_SERVED ? endpoint->lengths.count : 0;
	list_for_each(wait, &waits->list) {
		uint64_t count = wait_count(waits, wait);
		uint32_t evidence = wait_evidence(waits, wait);
		bool is_spare = wait->grounds == GROUNDS_NO_REQUEST ||
				wait->grounds == GROUNDS_OTHERS_REQUEST;

		if (wait->side != side)
			continue;

		bool awaits_own_thread =
			wait->kind == KIND_UNDECIDED && wait->reason == REASON_CONDITION &&
			(evidence & command) == command && (double)count >= limits.least_repeats &&
			(ran_to_end || has_cause(waits, wait, CAUSE_HOLDER));

		if (is_spare && has_cause(waits, wait, CAUSE_DEADLOCK))
			wait_decide(wait, stall(GROUNDS_REASON));
		else if (is_spare && wait->reason == REASON_LOCK &&
			 (waits->are_tasks ||
			  (double)count * limits.least_share >= (double)requests + 1))
			wait_decide(wait, stall(GROUNDS_BACKGROUND));
		else if (wait->grounds == GROUNDS_BACKGROUND && evidence & EVIDENCE_ON_REPLY &&
			 count && wait_lasts_throughout(waits, wait))
			wait_decide(wait, unsure(GROUNDS_UNASKED_CALL));
		else if (awaits_own_thread || is_rest_of_replies(waits, wait))
			wait_decide(wait, stall(GROUNDS_JOB));
	}
}

/* A main thread often has nothing left to do but to join the others. */
static bool outlives_workers(const struct waits *waits, const struct classified_stack *wait)
{
	return wait->reason == REASON_CHILD && wait_evidence(waits, wait) & EVIDENCE_MAIN_THREAD;
}

/* Clients have waited since before the recording. About as many threads in one place may be theirs.
 */
static void guess_stuck_threads(const struct holder_index *index, struct waits *waits)
{
	const struct services *services = &waits->profile->sides[index->side].details.services;
	uint64_t all_clients = count_unserved_clients(&waits->profile->sides[index->side].details);
	AUTO_HASHMAP struct hashmap threads_at_site = {};

	list_for_each(wait, &waits->list) {
		uint64_t site = holder_index_site(index, wait->node);

		if (wait->side == index->side && wait->grounds == GROUNDS_UNSERVED_GUESS &&
		    wait_lasts_throughout(waits, wait))
			hashmap_set(&threads_at_site, site,
				    hashmap_get(&threads_at_site, site) + wait_count(waits, wait));
	}
	list_for_each(wait, &waits->list) {
		const struct service *service = services_find(services, wait_service(waits, wait));
		uint64_t clients = service ? service->unserved_clients : all_clients;
		uint64_t threads =
			hashmap_get(&threads_at_site, holder_index_site(index, wait->node));

		if (wait->side == index->side && wait->grounds == GROUNDS_UNSERVED_GUESS &&
		    threads <= clients && threads * 2 > clients && !outlives_workers(waits, wait))
			wait_decide(wait, stall(GROUNDS_UNSERVED_GUESS));
	}
}

void doubt_idle_time(struct waits *waits, enum side_index side)
{
	list_for_each(wait, &waits->list)
		if (wait->side == side && wait->kind == KIND_IDLE &&
		    (wait->grounds == GROUNDS_LOOP_WITH_REQUESTS ||
		     wait->grounds == GROUNDS_OTHERS_REQUEST))
			wait_decide(wait, unsure(GROUNDS_UNEXPLAINED_REQUESTS));
}

static bool is_left_to_shape(const struct classified_stack *wait, enum side_index side)
{
	return wait->side == side &&
	       (wait->kind == KIND_UNDECIDED ||
		(wait->kind == KIND_IDLE &&
		 (wait->grounds == GROUNDS_INPUT || wait->grounds == GROUNDS_RULE ||
		  wait->grounds == GROUNDS_USERS_RULE || wait->grounds == GROUNDS_PATTERN)));
}

static bool waits_for_traced_child(const struct waits *waits, const struct classified_stack *wait)
{
	const struct details *details = &waits->profile->sides[wait->side].details;

	if (wait->reason != REASON_CHILD || !(wait_evidence(waits, wait) & EVIDENCE_JOB))
		return false;

	const struct recording *recording = details_recording(
		details, names_text(&details->ids, wait_details(waits, wait)->recording));

	return recording && !recording->filters.no_children && recording->threads > 1;
}

/* The idle waits that are known take part, so that another wait is not taken for one. */
static void guess_by_shape(struct waits *waits, enum side_index side, struct classifier *classifier)
{
	AUTO_FREE LIST(struct guessed_wait) guesses = {};
	size_t next = 0;

	list_for_each(wait, &waits->list)
		if (is_left_to_shape(wait, side))
			list_add(&guesses, (struct guessed_wait){
						   wait->node, wait->reason, wait->weight,
						   wait_details(waits, wait), wait->detail_count,
						   wait->kind == KIND_IDLE });
	if (!guesses.count)
		return;
	idle_guess(guesses.at, guesses.count, classifier);
	list_for_each(wait, &waits->list) {
		if (!is_left_to_shape(wait, side))
			continue;
		if (wait->kind == KIND_UNDECIDED)
			wait_decide(wait, guesses.at[next].is_idle
						  ? (waits_for_traced_child(waits, wait)
							     ? idle(GROUNDS_CHILD)
							     : unsure(GROUNDS_SHAPE))
						  : stall(GROUNDS_SHAPE));
		next++;
	}
}

/* A pattern counts as a user's rule does, also for the waits that depend on its own. */
static void apply_patterns(struct waits *waits)
{
	const struct wait_options *options = waits->options;

	if (!options->idle.codes.count && !options->stall.codes.count)
		return;

	AUTO_FREE bool *idle = patterns_match_names(&options->idle, waits->profile);
	AUTO_FREE bool *stall = patterns_match_names(&options->stall, waits->profile);
	AUTO_FREE struct path path = {};

	list_for_each(wait, &waits->list) {
		tree_get_path(&waits->profile->tree, wait->node, &path);
		if (wait->kind == KIND_RUNNING)
			continue;
		if (!path_has_any(&path, stall) && !path_has_any(&path, idle))
			continue;
		wait_decide(wait,
			    (struct judgement){ path_has_any(&path, stall) ? KIND_STALL : KIND_IDLE,
						GROUNDS_PATTERN });
	}
}

static void judge_by_others(struct waits *waits, enum side_index side,
			    struct classifier *classifier)
{
	if (details_common(&waits->profile->sides[side].details, evidence) || waits->are_tasks) {
		CLEANUP(holder_index_free) struct holder_index index;

		holder_index_build(&index, waits, side);
		judge_by_repeats(waits, side);
		guess_stuck_threads(&index, waits);
		doubt_long_polls(&index, waits, classifier);
		holders_pass_demand_on(&index, waits);
	}
	guess_by_shape(waits, side, classifier);
}

void judge_waits(struct waits *waits, struct classifier *classifier)
{
	enum side_index sides = waits->off_cpu ? profile_side_count(waits->profile) : 0;

	for (enum side_index side = 0; side < sides; side++)
		judge_each(waits, side, classifier);
	apply_patterns(waits);
	for (enum side_index side = 0; side < sides; side++)
		judge_by_others(waits, side, classifier);
}

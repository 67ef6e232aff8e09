#include "collect/live/stall_detector.h"

#include "core/profile/frame.h"

enum {
	/* A timer can be late, and a sample can be lost. */
	MAX_GAP_NS = 3 * SAMPLE_PERIOD_NS,
};

/* A call that has been on the stack since some time. */
struct level {
	uint32_t function;
	uint16_t hash;
	bool has_frame_hash;
	bool is_library;   /* short calls of these look alike, so only their waits are stalls */
	bool counts;	   /* it is work, not the loop around the work */
	uint64_t since_ns; /* 0 until the next observation */
	uint64_t computing_ns, waiting_ns;
	struct found_stall longest_wait, sample;
};

void stall_detector_free(struct stall_detector *detector)
{
	free(detector->levels.at);
	free(detector->resting_calls.at);
}

/* Of the program's own call that is nearest to a depth, counting from 1, or 0. */
static uint32_t own_location(const struct call *calls, size_t depth)
{
	while (depth && !calls[depth - 1].is_own)
		depth--;
	return depth ? calls[depth - 1].location + 1 : 0;
}

struct found_stall stall_of_wait(const struct live_stacks *live_stacks,
				 const struct live_stack *live_stack, uint64_t end_ns, uint64_t ns)
{
	return (struct found_stall){ end_ns, ns, live_stack->node,
				     own_location(live_stack_calls(live_stacks, live_stack),
						  live_stack->depth),
				     .reason = live_stack->reason };
}

static bool is_stall(const struct stall_detector *detector, const struct level *level,
		     uint64_t threshold_ns)
{
	return level->counts && level->since_ns &&
	       detector->last_ns - level->since_ns >= threshold_ns &&
	       (!level->is_library || level->waiting_ns >= level->computing_ns);
}

static struct found_stall stall_of_level(const struct stall_detector *detector,
					 const struct level *level, const struct judging *judging)
{
	bool computes = level->computing_ns > level->waiting_ns;
	struct found_stall stall = computes ? level->sample : level->longest_wait;

	stall.end_ns = detector->last_ns;
	stall.ns = detector->last_ns - level->since_ns;
	if (computes) {
		/* On average it began half a period before its first sample, and ended half after
		 * its last. */
		stall.ns += SAMPLE_PERIOD_NS;
		stall.node = profile_child(judging->live_stacks->stacks, stall.node,
					   slice_of(FRAME_RUNNING));
	}
	return stall;
}

static void end_levels(struct stall_detector *detector, size_t kept, const struct judging *judging)
{
	for (; detector->levels.count > kept; detector->levels.count--) {
		if (!is_stall(detector, list_last(&detector->levels), judging->threshold_ns))
			continue;
		list_add(judging->found,
			 stall_of_level(detector, list_last(&detector->levels), judging));
		list_for_each(outer, &detector->levels)
			outer->since_ns = 0;
	}
}

/*
 * The depth from which calls count: the program's first beyond those that lead to the resting
 * place. Work that was inlined into the loop has none, and then the loop's own function counts.
 */
static size_t first_counted(const struct stall_detector *detector,
			    const struct live_stack *live_stack, const struct call *calls)
{
	size_t shared = 0, last_own = live_stack->depth;

	while (shared < MIN(detector->resting_calls.count, live_stack->depth) &&
	       detector->resting_calls.at[shared] == calls[shared].function)
		shared++;
	for (size_t depth = 0; depth < live_stack->depth; depth++) {
		if (depth >= shared && (calls[depth].is_own || calls[depth].is_task))
			return depth;
		last_own = calls[depth].is_own ? depth : last_own;
	}
	return live_stack->loop == LOOP_TOKIO ? live_stack->depth : last_own;
}

static struct level level_at(const struct observation *observation,
			     const struct live_stack *live_stack, const struct call *calls,
			     size_t depth, size_t counted)
{
	return (struct level){
		calls[depth].function,
		observation->frame_hashes[(live_stack->depth - 1 - depth) % MAX_FRAME_HASHES],
		observation->has_frame_hashes, !calls[depth].is_own && !calls[depth].is_task,
		depth >= counted
	};
}

static bool is_same_call(const struct level *a, const struct level *b)
{
	return a->function == b->function && a->counts == b->counts &&
	       (!a->has_frame_hash || !b->has_frame_hash || a->hash == b->hash);
}

static void extend_level(struct level *level, const struct found_stall *seen,
			 const struct call *calls, size_t depth)
{
	if (!level->since_ns) {
		level->since_ns = seen->end_ns - seen->ns;
		level->computing_ns = level->waiting_ns = level->longest_wait.ns = 0;
	}
	/* A sample can come between the end of a wait and the word of it. */
	level->since_ns = MIN(level->since_ns, seen->end_ns - seen->ns);
	if (seen->reason == REASON_RUNNING) {
		level->computing_ns += SAMPLE_PERIOD_NS;
		level->sample = *seen;
		level->sample.node = calls[depth].node;
		level->sample.location = own_location(calls, depth + 1);
		return;
	}
	level->waiting_ns += seen->ns;
	if (seen->ns >= level->longest_wait.ns)
		level->longest_wait = *seen;
}

static void rest(struct stall_detector *detector, const struct observation *observation,
		 const struct live_stack *live_stack, struct found_stall seen,
		 const struct judging *judging)
{
	const struct call *calls = live_stack_calls(judging->live_stacks, live_stack);

	end_levels(detector, 0, judging);
	detector->resting_calls.count = 0;
	for (size_t depth = 0; depth < live_stack->depth; depth++)
		list_add(&detector->resting_calls, calls[depth].function);
	/* Once it is woken it has work, and is kept from that until it gets a CPU. */
	if (observation->wait.run_queue_ns >= judging->threshold_ns) {
		seen.ns = observation->wait.run_queue_ns;
		seen.reason = REASON_PREEMPTED;
		seen.node = profile_child(judging->live_stacks->stacks, seen.node,
					  slice_of(FRAME_WOKEN));
		list_add(judging->found, seen);
	}
}

void stall_detector_observe(struct stall_detector *detector, const struct observation *observation,
			    const struct judging *judging)
{
	const struct wait_record *wait = &observation->wait;
	const struct live_stack *live_stack = live_stack_of(judging->live_stacks, &wait->key);
	const struct call *calls = live_stack_calls(judging->live_stacks, live_stack);
	struct found_stall seen =
		stall_of_wait(judging->live_stacks, live_stack, wait->end_ns, wait->ns);
	size_t counted = first_counted(detector, live_stack, calls),
	       depth = MIN(live_stack->depth, MAX_FRAME_HASHES), same = 0;

	seen.cpu = wait->resumed_cpu;
	if (observation->enters_poll || live_stack_is_rest(judging->live_stacks, live_stack)) {
		rest(detector, observation, live_stack, seen, judging);
		return;
	}
	if (observation->rests == detector->rests &&
	    wait->end_ns - wait->ns <= detector->last_ns + MAX_GAP_NS) {
		for (; same < MIN(depth, detector->levels.count); same++) {
			struct level level =
				level_at(observation, live_stack, calls, same, counted);
			if (!is_same_call(&level, &detector->levels.at[same]))
				break;
		}
	}
	end_levels(detector, same, judging);
	for (size_t i = same; i < depth; i++)
		list_add(&detector->levels, level_at(observation, live_stack, calls, i, counted));
	for (size_t i = counted; i < depth; i++)
		extend_level(&detector->levels.at[i], &seen, calls, i);
	detector->rests = observation->rests;
	detector->last_ns = MAX(detector->last_ns, wait->end_ns);
	if (counted >= depth && wait->ns >= judging->threshold_ns)
		list_add(judging->found, seen);
}

bool stall_detector_check(struct stall_detector *detector, uint64_t now_ns,
			  const struct judging *judging, struct found_stall *open_ret)
{
	if (now_ns - MIN(now_ns, detector->last_ns) > MAX_GAP_NS)
		end_levels(detector, 0, judging);
	for (size_t depth = detector->levels.count; depth-- > 0;) {
		if (is_stall(detector, &detector->levels.at[depth], judging->threshold_ns)) {
			*open_ret = stall_of_level(detector, &detector->levels.at[depth], judging);
			return true;
		}
	}
	return false;
}

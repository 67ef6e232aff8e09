#include "collect/live/stall_detector.h"

#include "core/profile/frame.h"

enum {
	/* A timer can be late, and a sample can be lost. */
	MAX_GAP_NS = 3 * SAMPLE_PERIOD_NS,
};

/* A call that has been on the stack since some time. */
struct level {
	uint32_t function;
	uint16_t print;
	bool has_print;
	bool is_library;   /* short calls of these look alike, so only their waits are stalls */
	bool counts;	   /* it is work, not the loop around the work */
	uint64_t since_ns; /* 0 until the next observation */
	uint64_t computing_ns, waiting_ns;
	struct found_stall longest_wait, sample;
};

void run_free(struct run *run)
{
	free(run->levels.at);
	free(run->resting_calls.at);
}

/* Of the program's own call that is nearest to a depth, counting from 1, or 0. */
static uint32_t own_location(const struct call *calls, size_t depth)
{
	while (depth && !calls[depth - 1].is_own)
		depth--;
	return depth ? calls[depth - 1].location + 1 : 0;
}

struct found_stall stall_of_wait(const struct sightings *sightings, const struct sighting *sighting,
				 uint64_t end_ns, uint64_t ns)
{
	return (struct found_stall){ end_ns, ns, sighting->node,
				     own_location(sighting_calls(sightings, sighting),
						  sighting->depth),
				     .reason = sighting->reason };
}

static bool is_stall(const struct run *run, const struct level *level, uint64_t threshold_ns)
{
	return level->counts && level->since_ns && run->last_ns - level->since_ns >= threshold_ns &&
	       (!level->is_library || level->waiting_ns >= level->computing_ns);
}

static struct found_stall stall_of_level(const struct run *run, const struct level *level,
					 const struct judging *judging)
{
	bool computes = level->computing_ns > level->waiting_ns;
	struct found_stall stall = computes ? level->sample : level->longest_wait;

	stall.end_ns = run->last_ns;
	stall.ns = run->last_ns - level->since_ns;
	if (computes) {
		/* On average it began half a period before its first sample, and ended half after
		 * its last. */
		stall.ns += SAMPLE_PERIOD_NS;
		stall.node = profile_child(judging->sightings->stacks, stall.node,
					   slice_of(FRAME_RUNNING));
	}
	return stall;
}

static void end_levels(struct run *run, size_t kept, const struct judging *judging)
{
	for (; run->levels.count > kept; run->levels.count--) {
		if (!is_stall(run, list_last(&run->levels), judging->threshold_ns))
			continue;
		list_add(judging->found, stall_of_level(run, list_last(&run->levels), judging));
		list_for_each(outer, &run->levels)
			outer->since_ns = 0;
	}
}

/*
 * The depth from which calls count: the program's first beyond those that lead to the resting
 * place. Work that was inlined into the loop has none, and then the loop's own function counts.
 */
static size_t first_counted(const struct run *run, const struct sighting *sighting,
			    const struct call *calls)
{
	size_t shared = 0, last_own = sighting->depth;

	while (shared < MIN(run->resting_calls.count, sighting->depth) &&
	       run->resting_calls.at[shared] == calls[shared].function)
		shared++;
	for (size_t depth = 0; depth < sighting->depth; depth++) {
		if (depth >= shared && (calls[depth].is_own || calls[depth].is_task))
			return depth;
		last_own = calls[depth].is_own ? depth : last_own;
	}
	return sighting->loop == LOOP_TOKIO ? sighting->depth : last_own;
}

static struct level level_at(const struct observation *observation, const struct sighting *sighting,
			     const struct call *calls, size_t depth, size_t counted)
{
	return (struct level){ calls[depth].function,
			       observation->prints[(sighting->depth - 1 - depth) % MAX_PRINTS],
			       observation->has_prints,
			       !calls[depth].is_own && !calls[depth].is_task, depth >= counted };
}

static bool is_same_call(const struct level *a, const struct level *b)
{
	return a->function == b->function && a->counts == b->counts &&
	       (!a->has_print || !b->has_print || a->print == b->print);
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

static void rest(struct run *run, const struct observation *observation,
		 const struct sighting *sighting, struct found_stall seen,
		 const struct judging *judging)
{
	const struct call *calls = sighting_calls(judging->sightings, sighting);

	end_levels(run, 0, judging);
	run->resting_calls.count = 0;
	for (size_t depth = 0; depth < sighting->depth; depth++)
		list_add(&run->resting_calls, calls[depth].function);
	/* Once it is woken it has work, and is kept from that until it gets a CPU. */
	if (observation->wait.run_queue_ns >= judging->threshold_ns) {
		seen.ns = observation->wait.run_queue_ns;
		seen.reason = REASON_PREEMPTED;
		seen.node =
			profile_child(judging->sightings->stacks, seen.node, slice_of(FRAME_WOKEN));
		list_add(judging->found, seen);
	}
}

void run_observe(struct run *run, const struct observation *observation,
		 const struct judging *judging)
{
	const struct wait_record *wait = &observation->wait;
	const struct sighting *sighting = sighting_of(judging->sightings, &wait->key);
	const struct call *calls = sighting_calls(judging->sightings, sighting);
	struct found_stall seen =
		stall_of_wait(judging->sightings, sighting, wait->end_ns, wait->ns);
	size_t counted = first_counted(run, sighting, calls),
	       depth = MIN(sighting->depth, MAX_PRINTS), same = 0;

	seen.cpu = wait->resumed_cpu;
	if (observation->enters_poll || sighting_is_rest(judging->sightings, sighting)) {
		rest(run, observation, sighting, seen, judging);
		return;
	}
	if (observation->rests == run->rests &&
	    wait->end_ns - wait->ns <= run->last_ns + MAX_GAP_NS) {
		for (; same < MIN(depth, run->levels.count); same++) {
			struct level level = level_at(observation, sighting, calls, same, counted);
			if (!is_same_call(&level, &run->levels.at[same]))
				break;
		}
	}
	end_levels(run, same, judging);
	for (size_t i = same; i < depth; i++)
		list_add(&run->levels, level_at(observation, sighting, calls, i, counted));
	for (size_t i = counted; i < depth; i++)
		extend_level(&run->levels.at[i], &seen, calls, i);
	run->rests = observation->rests;
	run->last_ns = MAX(run->last_ns, wait->end_ns);
	if (counted >= depth && wait->ns >= judging->threshold_ns)
		list_add(judging->found, seen);
}

bool run_check(struct run *run, uint64_t now_ns, const struct judging *judging,
	       struct found_stall *open_ret)
{
	if (now_ns - MIN(now_ns, run->last_ns) > MAX_GAP_NS)
		end_levels(run, 0, judging);
	for (size_t depth = run->levels.count; depth-- > 0;) {
		if (is_stall(run, &run->levels.at[depth], judging->threshold_ns)) {
			*open_ret = stall_of_level(run, &run->levels.at[depth], judging);
			return true;
		}
	}
	return false;
}

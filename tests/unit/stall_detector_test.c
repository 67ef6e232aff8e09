/* The stall detector, fed made-up observations of one thread. */
#include "collect/live/stall_detector.h"
#include "tests/unit/unit.h"

#define MS 1000000ULL
#define THRESHOLD_NS (10 * MS)

enum stack {
	POLL = 1,
	PARSE,
	PARSE_HELPER,
	PRICE,
	SYNC,
	LIBRARY_COMPUTES,
	LIBRARY_WAITS,
};

/* Functions in lower case are a library's. */
static const struct {
	const char *frames;
	enum reason reason;
} stacks[] = {
	[POLL] = { "Main;Loop;epoll_wait", REASON_POLL },
	[PARSE] = { "Main;Loop;Handle;Parse", REASON_RUNNING },
	[PARSE_HELPER] = { "Main;Loop;Handle;Parse;Helper", REASON_RUNNING },
	[PRICE] = { "Main;Loop;Handle;Price", REASON_RUNNING },
	[SYNC] = { "Main;Loop;Handle;Save;fsync", REASON_DISK },
	[LIBRARY_COMPUTES] = { "Main;Loop;memcpy", REASON_RUNNING },
	[LIBRARY_WAITS] = { "start;nanosleep", REASON_SLEEP },
};

static struct live_stacks live_stacks;
static struct stall_detector detector;
static struct found_stalls found;
static const struct judging judging = { &live_stacks, THRESHOLD_NS, &found };
static uint64_t now = 1000 * MS;
/* What the next observation holds besides its stack and time. */
static struct observation next;

/* Fills the cache of live_stack_of, so that no symbols and no rules about idle time are needed. */
static void describe(enum stack stack)
{
	struct profile *profile = live_stacks.stacks = live_stacks.stacks ?: profile_new();
	struct live_stack described = { .reason = stacks[stack].reason,
					.parks = stack == POLL,
					.judgement.kind = KIND_UNDECIDED,
					.first_call = live_stacks.calls.count };
	AUTO_FREE char *frames = strdup(stacks[stack].frames);

	for (char *rest = frames, *name; (name = strsep(&rest, ";")); described.depth++) {
		described.node = profile_child(profile, described.node, slice_of(name));
		list_add(&live_stacks.calls,
			 (struct call){ .function = profile_name(profile, slice_of(name)),
					.node = described.node,
					.is_own = *name < 'a' });
	}
	list_add(&live_stacks.list, described);
	hashmap_set(&live_stacks.live_stack_of, key_pair(stack, 0), live_stacks.list.count);
}

/* A wait of this length, or for a stack on the CPU, a sample after it. */
static void observe(enum stack stack, uint64_t ns)
{
	if (!hashmap_get(&live_stacks.live_stack_of, key_pair(stack, 0)))
		describe(stack);
	now += ns;
	next.wait.key.stack = stack;
	next.wait.end_ns = now;
	next.wait.ns = stacks[stack].reason == REASON_RUNNING ? 0 : ns;
	stall_detector_observe(&detector, &next, &judging);
}

static void compute(enum stack stack, uint64_t samples)
{
	while (samples--)
		observe(stack, SAMPLE_PERIOD_NS);
}

static void poll_briefly(void)
{
	observe(POLL, MS);
}

static void assert_stall(const struct found_stall *stall, const char *frames, uint64_t ns)
{
	AUTO_TEXT struct text text = {};

	profile_spell_stack(live_stacks.stacks, stall->node, &text);
	ck_assert_str_eq(text.at, frames);
	ck_assert_uint_eq(stall->ns, ns);
}

/* Ends the work with a poll, and takes the one stall that it gave. */
static void assert_only_stall(const char *frames, uint64_t ns)
{
	poll_briefly();
	ck_assert_uint_eq(found.count, 1);
	assert_stall(&found.at[--found.count], frames, ns);
}

static void assert_no_stall(void)
{
	poll_briefly();
	ck_assert_uint_eq(found.count, 0);
}

START_TEST(a_wait_is_a_stall_from_the_threshold_on_but_never_in_the_poll)
{
	observe(POLL, 500 * MS);
	observe(SYNC, THRESHOLD_NS - 1);
	assert_no_stall();
	observe(SYNC, THRESHOLD_NS);
	assert_only_stall(stacks[SYNC].frames, THRESHOLD_NS);
	observe(LIBRARY_WAITS, THRESHOLD_NS);
	assert_only_stall(stacks[LIBRARY_WAITS].frames, THRESHOLD_NS);
}

START_TEST(short_waits_within_one_call_add_up)
{
	poll_briefly();
	for (int i = 0; i < 4; i++)
		observe(SYNC, 3 * MS);
	assert_only_stall(stacks[SYNC].frames, 12 * MS);
}

START_TEST(the_innermost_call_that_spans_the_threshold_takes_the_time)
{
	poll_briefly();
	for (int i = 0; i < 10; i++)
		compute(i % 2 ? PARSE_HELPER : PARSE, 1);
	assert_only_stall("Main;Loop;Handle;Parse;[on CPU]", 10ULL * SAMPLE_PERIOD_NS);

	compute(PARSE, 4);
	compute(PRICE, 4);
	assert_only_stall("Main;Loop;Handle;[on CPU]", 8ULL * SAMPLE_PERIOD_NS);
}

START_TEST(separate_calls_of_one_function_are_no_stall)
{
	poll_briefly();
	/* Between the samples, a poll that was too brief to be observed. */
	for (int i = 0; i < 20; i++, next.rests++)
		compute(PARSE, 3);
	assert_no_stall();

	/* Samples that are far apart. */
	for (int i = 0; i < 20; i++)
		observe(PARSE, 4ULL * SAMPLE_PERIOD_NS);
	assert_no_stall();

	/* Frames whose contents change. */
	next.has_frame_hashes = true;
	for (int i = 0; i < 20; i++) {
		memset(next.frame_hashes, i, sizeof(next.frame_hashes));
		compute(PARSE, 3);
	}
	assert_no_stall();
}

START_TEST(computing_in_a_library_is_put_down_to_its_caller)
{
	poll_briefly();
	compute(LIBRARY_COMPUTES, 10);
	poll_briefly();
	list_for_each(stall, &found)
		assert_stall(stall, "Main;Loop;[on CPU]", 10ULL * SAMPLE_PERIOD_NS);
	ck_assert_uint_eq(found.count, 1);
}

START_TEST(a_woken_loop_that_gets_no_cpu_is_stalled)
{
	next.wait.run_queue_ns = 15 * MS;
	observe(POLL, 100 * MS);
	next.wait.run_queue_ns = 0;
	assert_only_stall("Main;Loop;epoll_wait;[woken, waiting for a CPU]", 15 * MS);
	ck_assert_int_eq(found.at[0].reason, REASON_PREEMPTED);
}

START_TEST(a_stall_shows_while_it_goes_on_and_ends_once)
{
	struct found_stall open;

	poll_briefly();
	compute(PRICE, 3);
	ck_assert(!stall_detector_check(&detector, now, &judging, &open));
	compute(PRICE, 7);
	ck_assert(stall_detector_check(&detector, now, &judging, &open));
	ck_assert_uint_eq(found.count, 0);
	ck_assert(
		!stall_detector_check(&detector, now + 50 * MS, &judging, &(struct found_stall){}));
	assert_stall(&open, "Main;Loop;Handle;Price;[on CPU]", 10ULL * SAMPLE_PERIOD_NS);
	assert_only_stall("Main;Loop;Handle;Price;[on CPU]", open.ns);
}

START_TEST(in_any_sequence_long_waits_are_covered_and_no_time_counts_twice)
{
	AUTO_FREE struct found_stalls long_waits = {};
	uint64_t last_end = 0;

	poll_briefly();
	for (int i = 0; i < 5000; i++) {
		enum stack stack = POLL + random_below(LIBRARY_WAITS);
		uint64_t ns = 1 + random_below(2 * THRESHOLD_NS);

		if (stacks[stack].reason == REASON_RUNNING) {
			compute(stack, 1 + random_below(8));
			continue;
		}
		observe(stack, ns);
		if (stack != POLL && ns >= THRESHOLD_NS)
			list_add(&long_waits, (struct found_stall){ .end_ns = now, .ns = ns });
	}
	poll_briefly();

	size_t covered = 0;

	list_for_each(stall, &found) {
		uint64_t start = stall->end_ns - stall->ns;

		ck_assert_uint_ge(stall->ns, THRESHOLD_NS);
		/* Computing is lengthened by one sample period, which may reach back. */
		ck_assert_uint_ge(start + (stall->reason == REASON_RUNNING) * SAMPLE_PERIOD_NS,
				  last_end);
		last_end = stall->end_ns;
		list_for_each(wait, &long_waits)
			covered += wait->end_ns - wait->ns >= start && wait->end_ns <= last_end;
	}
	ck_assert_uint_gt(long_waits.count, 500);
	ck_assert_uint_eq(covered, long_waits.count);
}

UNIT_SUITE("stall_detector", a_wait_is_a_stall_from_the_threshold_on_but_never_in_the_poll,
	   short_waits_within_one_call_add_up,
	   the_innermost_call_that_spans_the_threshold_takes_the_time,
	   separate_calls_of_one_function_are_no_stall,
	   computing_in_a_library_is_put_down_to_its_caller,
	   a_woken_loop_that_gets_no_cpu_is_stalled, a_stall_shows_while_it_goes_on_and_ends_once,
	   in_any_sequence_long_waits_are_covered_and_no_time_counts_twice)

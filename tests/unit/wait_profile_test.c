#include "collect/build/processes.h"
#include "collect/build/wait_profile.h"
#include "tests/unit/unit.h"

enum {
	HOLDER = 1,
	WAITER,
	NAP_NS = 20000000,
	PREEMPTED_NS = 100000,
};

static void add_wait(struct aggregates *aggregates, struct thread_record *thread,
		     struct sum_key key, uint64_t ns)
{
	key.stack = key.thread = thread->serial;
	thread->totals[key.state] = (struct state_total){ .count = 1, .ns = ns };
	aggregates_add_sum(
		aggregates, &key,
		&(struct sum){ .count = 1, .ns = ns, .longest_ns = ns, .weight_ns = ns });
}

/* The holder sleeps, and is also preempted in that very stack. Either sum may come first. */
static void record_holding(struct aggregates *aggregates, bool preempted_first)
{
	static struct stack_record stack = { .head.end = STACK_NO_USER };
	struct thread_record holder = { .serial = HOLDER, .tid = HOLDER, .comm = "holder" };
	struct thread_record waiter = { .serial = WAITER, .tid = WAITER, .comm = "waiter" };

	memcpy(stack.head.comm, holder.comm, COMM_SIZE);
	aggregates_bind_stack(aggregates, HOLDER, aggregates_add_stack(aggregates, &stack));
	memcpy(stack.head.comm, waiter.comm, COMM_SIZE);
	aggregates_bind_stack(aggregates, WAITER, aggregates_add_stack(aggregates, &stack));
	for (int turn = 0; turn < 2; turn++) {
		bool preempted = turn != preempted_first;

		add_wait(aggregates, &holder,
			 (struct sum_key){ .state = preempted ? STATE_RUNNABLE : STATE_SLEEPING },
			 preempted ? PREEMPTED_NS : NAP_NS);
	}
	add_wait(aggregates, &waiter,
		 (struct sum_key){ .state = STATE_SLEEPING,
				   .holder = HOLDER,
				   .holder_kind = HOLDER_IS_STACK },
		 NAP_NS);
	aggregates_add_thread(aggregates, &holder);
	aggregates_add_thread(aggregates, &waiter);
}

static void check_holder(bool preempted_first)
{
	struct raw_profile raw = {};
	struct collect_options options = {};
	struct stack_symbolizer symbolizer = { &raw };
	struct processes processes = {};
	struct build_input input = { &options, &symbolizer, "1", .processes = &processes };
	struct profile *profile = profile_new();
	struct coverage coverage;
	struct error error;
	uint64_t nap_key = 0, holder_key = 0;

	record_holding(&raw.aggregates, preempted_first);
	stack_symbolizer_init(&symbolizer);
	ck_assert(build_wait_profile(&input, profile, &coverage, &error));

	AUTO_FREE uint64_t *keys = profile_stack_keys(profile);

	list_for_each(detail, &profile->sides[AFTER].details.stacks) {
		if (detail->stats.causes.count)
			holder_key = detail->stats.causes.at[0].stack;
		else if (detail->state == 'S')
			nap_key = keys[detail->node];
	}
	ck_assert(nap_key && holder_key == nap_key);
	profile_free(profile);
	stack_symbolizer_free(&symbolizer);
	aggregates_free(&raw.aggregates);
}

START_TEST(a_holder_that_sleeps_is_not_taken_for_a_preempted_one)
{
	check_holder(false);
	check_holder(true);
}

UNIT_SUITE("wait_profile", a_holder_that_sleeps_is_not_taken_for_a_preempted_one)

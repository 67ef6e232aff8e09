#include "collect/raw/aggregates.h"
#include "tests/unit/unit.h"

enum {
	THREADS = 6,
	STACKS = 4,
	PERIOD_NS = 50000,
};

/* Plays the kernel: some waits are sampled, some are passed over, and some sums never arrive. */
static struct thread_record play_thread(struct aggregates *aggregates, uint32_t serial,
					bool loses_sums)
{
	struct thread_record thread = { .serial = serial,
					.tid = serial,
					.comm = { (char)('a' + serial % 2) } };

	for (uint64_t waits = random_below(60); waits; waits--) {
		struct sum_key key = { 1 + random_below(STACKS), .thread = serial,
				       .state = random_below(2) };
		struct state_total *total = &thread.totals[key.state];
		uint64_t ns = 1 + (random_below(PERIOD_NS * 2ULL) >> random_below(8));
		struct sum sum = { .count = 1, .ns = ns, .longest_ns = ns, .weight_ns = ns };

		total->count++;
		total->ns += ns;
		key.flags = ns < PERIOD_NS ? SUM_SAMPLED : 0;
		if (key.flags) {
			sum.weight_ns = random_below(PERIOD_NS) < ns ? PERIOD_NS : 0;
			total->eligible_count++;
			total->eligible_ns += ns;
			total->sampled_ns += sum.weight_ns;
		}
		if (sum.weight_ns && !(loses_sums && !random_below(4)))
			aggregates_add_sum(aggregates, &key, &sum);
	}
	aggregates_add_thread(aggregates, &thread);
	return thread;
}

START_TEST(rescaling_accounts_for_all_time)
{
	static struct stack_record stack;

	for (int round = 0; round < 400; round++) {
		CLEANUP(aggregates_free) struct aggregates aggregates = {};
		AUTO_FREE struct rescaled_entries entries = {};
		bool per_thread = round & 1, loses_sums = round & 2;
		int64_t owed[THREADS][STATE_COUNT] = {};

		for (uint32_t id = 1; id <= STACKS; id++) {
			stack.head.comm[0] = (char)id;
			aggregates_bind_stack(&aggregates, id,
					      aggregates_add_stack(&aggregates, &stack));
		}
		for (uint32_t serial = 0; serial < THREADS; serial++) {
			struct thread_record thread = play_thread(&aggregates, serial, loses_sums);

			for (int state = 0; state < STATE_COUNT; state++)
				owed[per_thread ? serial : serial % 2][state] +=
					(int64_t)thread.totals[state].ns;
		}
		aggregates_rescale(&aggregates, per_thread, &entries);
		list_for_each(entry, &entries) {
			ck_assert(loses_sums || entry->kind != ENTRY_LOST);
			owed[per_thread ? entry->thread->serial : entry->thread->serial % 2]
			    [entry->key.state] -= (int64_t)entry->ns;
		}
		for (int i = 0; i < THREADS * STATE_COUNT; i++)
			ck_assert_int_le(labs(owed[i / STATE_COUNT][i % STATE_COUNT]), 30);
	}
}

/* Each waits for 10 s. All were sampled briefly as they started, and one later, in a window. */
START_TEST(samples_from_the_start_do_not_stand_for_the_gaps)
{
	static struct stack_record stack;
	const uint64_t each_ns = 10000000000, at_start_ns = each_ns / 1000;
	CLEANUP(aggregates_free) struct aggregates aggregates = {};
	AUTO_FREE struct rescaled_entries entries = {};
	uint64_t all_ns = 0, from_window_ns = 0;

	for (uint32_t serial = 0; serial < THREADS; serial++) {
		struct thread_record thread = { .serial = serial, .tid = serial, .comm = "worker" };
		uint64_t weight_ns = serial ? at_start_ns : each_ns * THREADS;
		struct sum_key key = { serial ? 1 : 2, .thread = serial, .flags = SUM_SAMPLED };

		stack.head.comm[0] = (char)key.stack;
		aggregates_bind_stack(&aggregates, key.stack,
				      aggregates_add_stack(&aggregates, &stack));
		thread.totals[key.state] =
			(struct state_total){ 1000, each_ns, 1000, each_ns, weight_ns };
		aggregates_add_sum(&aggregates, &key,
				   &(struct sum){ .count = 1, .ns = 1000, .weight_ns = weight_ns });
		aggregates_add_thread(&aggregates, &thread);
	}
	aggregates_rescale(&aggregates, false, &entries);
	list_for_each(entry, &entries) {
		all_ns += entry->ns;
		from_window_ns += entry->thread->serial ? 0 : entry->ns;
	}
	ck_assert_int_le(labs((int64_t)(all_ns - each_ns * THREADS)), THREADS);
	ck_assert_uint_ge(from_window_ns, all_ns / 100 * 98);
}

UNIT_SUITE("aggregates", rescaling_accounts_for_all_time,
	   samples_from_the_start_do_not_stand_for_the_gaps)

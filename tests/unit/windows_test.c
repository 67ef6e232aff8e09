/* The budget's arithmetic, and the estimates that are made from windows. */
#include <math.h>

#include "collect/backends/bpf/windows/budget.h"
#include "collect/backends/bpf/windows/exchanges.h"
#include "collect/raw/estimate.h"
#include "collect/raw/gaps.h"
#include "core/util/units.h"
#include "tests/unit/unit.h"

static struct spending spend_on_hooks(double share_of_cpu)
{
	return (struct spending){ POLL_PERIOD_NS, (uint64_t)(share_of_cpu * POLL_PERIOD_NS) };
}

/* Returns the seconds until windows are needed, or 0 if that is not within an hour. */
static double seconds_until_windows(struct budget budget, struct spending spending)
{
	for (uint64_t ns = POLL_PERIOD_NS; ns < 3600 * NS_PER_S; ns += POLL_PERIOD_NS) {
		budget_pay(&budget, &spending, false);
		if (budget_needs_windows(&budget, &spending))
			return (double)ns / NS_PER_S;
	}
	return 0;
}

START_TEST(hooks_within_the_budget_stay_attached)
{
	struct budget busy_machine = budget_of_share(0.01);
	struct spending dear_stacks = spend_on_hooks(0.002);

	busy_machine.cpus = 16;
	dear_stacks.stacks_ns = POLL_PERIOD_NS / 50;
	ck_assert(!seconds_until_windows(budget_of_share(0.01), spend_on_hooks(0.009)));
	ck_assert(!seconds_until_windows(busy_machine, spend_on_hooks(0.15)));
	ck_assert(!seconds_until_windows(budget_of_share(0.01), dear_stacks));
}

START_TEST(a_flood_uses_up_the_credit_and_no_more)
{
	double seconds = seconds_until_windows(budget_of_share(0.01), spend_on_hooks(0.11));

	ck_assert_double_eq_tol(seconds, 0.5, 0.05);
}

START_TEST(samples_cost_less_than_the_budget)
{
	for (int round = 0; round < 1000; round++) {
		struct budget budget = budget_of_share((double)(1 + random_below(10)) / 100);
		double cost_ns = (double)random_below(POLL_PERIOD_NS / 4);
		double window_ns = (double)random_below(2 * NS_PER_MS);
		struct round plan = budget_round(&budget, cost_ns, window_ns, POLL_PERIOD_NS);

		ck_assert_uint_ge(plan.length, 2ULL * plan.sample_length);
		ck_assert_uint_eq(plan.length % plan.sample_length, 0);
		ck_assert_double_lt((window_ns + cost_ns * plan.sample_length) / plan.length /
					    POLL_PERIOD_NS,
				    budget.share);
	}
}

START_TEST(stalls_cannot_keep_the_hooks_on_for_good)
{
	struct budget budget = budget_of_share(0.01);
	struct spending hooked = spend_on_hooks(0.1), unhooked = spend_on_hooks(0);
	const int periods = 100000;
	int hooked_periods = 0;

	for (int period = 0; period < periods; period++) {
		bool is_hooked = !budget.is_reserve_spent;

		budget_pay(&budget, is_hooked ? &hooked : &unhooked, is_hooked);
		hooked_periods += is_hooked;
	}
	ck_assert_int_gt(hooked_periods, 0);
	ck_assert_double_lt(0.1 * hooked_periods / periods, budget.share / 4);
}

struct played_load {
	struct endpoint_totals samples;
	struct activity activities[MEASURE_COUNT];
	double count, ns; /* the truth */
};

static void add_to(struct activity *activity, uint64_t amount, bool is_sample)
{
	activity->all += amount;
	activity->in_samples += is_sample ? amount : 0;
}

/* The hooks take a fifth of the requests away. */
static void play_period(struct played_load *load, uint64_t rate, size_t bucket, bool is_sample,
			bool over_tcp)
{
	uint64_t count = (rate + random_below(rate / 10)) * (is_sample ? 4 : 5) / 5;

	load->count += (double)count;
	load->ns += (double)(count * bucket * NS_PER_US);
	add_to(&load->activities[MEASURE_TIME], POLL_PERIOD_NS, is_sample);
	if (over_tcp)
		add_to(&load->activities[MEASURE_SEGMENTS], count, is_sample);
	else
		add_to(&load->activities[MEASURE_SWITCHES], 3 * count, is_sample);
	if (!is_sample)
		return;
	load->samples.buckets[bucket].count += count;
	load->samples.buckets[bucket].ns += count * bucket * NS_PER_US;
}

START_TEST(the_count_is_right_though_the_hooks_slow_the_samples_down)
{
	for (int round = 0; round < 40; round++) {
		AUTO_FREE struct exchange_estimate *estimate = allocate(1, sizeof(*estimate));
		struct played_load load = {};
		struct endpoint_totals totals = {};
		double count = 0, ns = 0;

		/* Two loads in turn, each with a rate, a latency and a share of samples of its own.
		 */
		for (int phase = 0; phase < 2; phase++) {
			uint64_t rate = 100 + random_below(900), periods = 5 + random_below(40);
			size_t bucket = 20 + random_below(20);

			for (int samples = 0; samples < 30; samples++) {
				for (uint64_t period = 1; period <= periods; period++)
					play_period(&load, rate, bucket, period == periods,
						    round % 2);
				exchanges_take_sample(estimate, &load.samples, load.activities);
			}
			play_period(&load, rate, bucket, false, round % 2);
		}
		exchanges_add_estimate(estimate, load.activities, &totals);
		for (size_t bucket = 0; bucket < LATENCY_BUCKETS; bucket++) {
			count += (double)totals.buckets[bucket].count;
			ns += (double)totals.buckets[bucket].ns;
		}
		ck_assert_double_eq_tol(count / load.count, 1, 0.001);
		ck_assert_double_eq_tol(ns / load.ns, 1, 0.05);
		ck_assert_double_lt(exchanges_error(estimate), 0.1);
	}
}

START_TEST(a_connection_that_is_new_in_one_sample_does_not_swell_the_next)
{
	AUTO_FREE struct exchange_estimate *estimate = allocate(1, sizeof(*estimate));
	struct played_load load = {};

	for (int samples = 0; samples < 3; samples++) {
		for (int period = 1; period <= 20; period++)
			play_period(&load, 1000, 30, period == 20, samples > 0);
		exchanges_take_sample(estimate, &load.samples, load.activities);
	}
	ck_assert_double_eq_tol(exchanges_estimated(estimate) / load.count, 1, 0.001);
}

START_TEST(an_interval_that_has_been_written_is_not_counted_again)
{
	AUTO_FREE struct exchange_estimate *estimate = allocate(1, sizeof(*estimate));
	struct played_load load = {};
	struct endpoint_totals before = {};
	double count = 0;

	for (int interval = 0; interval < 20; interval++) {
		struct endpoint_totals totals = {};
		size_t bucket = 30 + random_below(4);

		for (int period = 1; period <= 20; period++) {
			play_period(&load, 1000, bucket, period == 1, true);
			if (period == 1)
				exchanges_take_sample(estimate, &load.samples, load.activities);
		}
		exchanges_settle(estimate, load.activities);
		exchanges_add_estimate(estimate, load.activities, &totals);
		for (size_t i = 0; i < LATENCY_BUCKETS; i++)
			count +=
				(double)shortfall(totals.buckets[i].count, before.buckets[i].count);
		before = totals;
	}
	ck_assert_double_eq_tol(count / load.count, 1, 0.001);
}

static struct thread_record filled(struct thread_record thread, bool has_all_waits)
{
	CLEANUP(aggregates_free) struct aggregates aggregates = {};

	aggregates_add_thread(&aggregates, &thread);
	aggregates_fill_gaps(&aggregates, has_all_waits, 1);
	return aggregates.threads.at[0];
}

START_TEST(the_kernels_counters_give_the_sum_and_the_samples_its_parts)
{
	/* The kernel's CPU time has 2 ns of each wait in it. */
	struct thread_record thread = { .gaps = { 7200, 400, 300, 2000, 1000 } };

	thread.totals[STATE_SLEEPING] =
		(struct state_total){ .in_gaps_count = 30, .in_gaps_ns = 900 };
	thread.totals[STATE_RUNNABLE] =
		(struct state_total){ .in_gaps_count = 10, .in_gaps_ns = 100 };
	ck_assert_uint_eq(filled(thread, true).totals[STATE_SLEEPING].ns, 7200);
	ck_assert_uint_eq(filled(thread, true).totals[STATE_RUNNABLE].ns, 800);
	ck_assert_uint_eq(filled(thread, true).totals[STATE_RUNNABLE].count, 100);
	ck_assert_uint_eq(filled(thread, false).totals[STATE_SLEEPING].ns, 900);
}

START_TEST(a_thread_that_no_window_met_keeps_its_time)
{
	struct thread_record thread = { .gaps = { .ns = 5000, .count = 3, .sleeps = 3 } };

	ck_assert_uint_eq(filled(thread, true).totals[STATE_SLEEPING].eligible_ns, 5000);
}

UNIT_SUITE("windows", hooks_within_the_budget_stay_attached, a_flood_uses_up_the_credit_and_no_more,
	   samples_cost_less_than_the_budget, stalls_cannot_keep_the_hooks_on_for_good,
	   the_count_is_right_though_the_hooks_slow_the_samples_down,
	   a_connection_that_is_new_in_one_sample_does_not_swell_the_next,
	   an_interval_that_has_been_written_is_not_counted_again,
	   the_kernels_counters_give_the_sum_and_the_samples_its_parts,
	   a_thread_that_no_window_met_keeps_its_time)

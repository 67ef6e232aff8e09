/* The kernel's sampler, run on made-up waits and a made-up clock. */
#include "bpf/sampling.h"
#include "core/util/units.h"

enum {
	FIRST_SHIFT = 15,
	PERIOD_NS = 100000,
};

/* A pattern of waits that repeats once a period would fool a sampler with a fixed stride. */
START_TEST(weights_are_unbiased_even_for_waits_in_step_with_the_period)
{
	for (int trial = 0; trial < 20; trial++) {
		uint64_t lengths[3] = { 5000 + random_below(40000), 5000 + random_below(40000) };
		uint64_t weights[3] = {}, rounds = 40000;
		struct sampler_cursor cursor = {};

		lengths[2] = PERIOD_NS - lengths[0] - lengths[1];
		for (uint64_t i = 0; i < 3 * rounds; i++)
			weights[i % 3] += sample_weight(&cursor, lengths[i % 3], PERIOD_NS);
		/* Four standard errors of a share. */
		for (int site = 0; site < 3; site++)
			ck_assert_double_eq_tol((double)weights[site] / (rounds * PERIOD_NS),
						(double)lengths[site] / PERIOD_NS, 0.01);
	}
}

START_TEST(weights_never_drift_a_period_from_the_time_waited)
{
	struct sampler_cursor cursor = {};
	int64_t drift = 0, worst = 0;

	for (int i = 0; i < 200000; i++) {
		/* A power of two, so that fixed point loses nothing. */
		uint64_t period = 1 << 17, ns = random_below(period) >> random_below(10);

		drift += (int64_t)(sample_weight(&cursor, ns, period) - ns);
		worst = MAX(worst, labs(drift));
	}
	ck_assert_int_le(worst, 1 << 17);
}

START_TEST(a_threads_only_wait_has_a_fair_weight_on_average)
{
	uint64_t sum = 0, threads = 200000;

	for (uint64_t i = 0; i < threads; i++)
		sum += sample_weight(&(struct sampler_cursor){}, PERIOD_NS / 4, PERIOD_NS);
	ck_assert_double_eq_tol((double)sum / (threads * PERIOD_NS), 0.25, 0.004);
}

/* Threads that wait over and over at two call sites. The second has waits three times as long. */
struct simulation {
	struct sampler sampler;
	struct sampler_cursor cursor;
	uint64_t now, cost_ns, weights[2], waited[2];
};

static struct simulation new_simulation(void)
{
	return (struct simulation){ { .first_period_shift = FIRST_SHIFT }, .now = NS_PER_S };
}

static void simulate(struct simulation *run, uint64_t length_ns, uint64_t gap_ns,
		     uint64_t capture_ns)
{
	for (uint64_t end = run->now + length_ns; run->now < end; run->now += gap_ns) {
		size_t site = random_below(2);
		uint64_t ns = 1 + random_below(site ? 60000 : 20000);
		uint64_t period = sampling_period(&run->sampler, run->now);
		uint64_t weight = ns < period ? sample_weight(&run->cursor, ns, period) : ns;

		run->waited[site] += ns;
		run->weights[site] += weight;
		if (weight) {
			run->cost_ns += capture_ns;
			charge_capture(&run->sampler, capture_ns, false, run->now);
		}
	}
}

START_TEST(within_the_budget_nothing_is_sampled)
{
	struct simulation run = new_simulation();

	simulate(&run, 10 * NS_PER_S, 1000000, 9000);
	ck_assert_uint_eq(run.sampler.longest_period, 0);
	ck_assert_uint_eq(run.sampler.active_ns, 0);
	ck_assert_mem_eq(run.weights, run.waited, sizeof(run.waited));
}

START_TEST(under_any_load_captures_cost_a_hundredth_and_shares_hold)
{
	for (int trial = 0; trial < 10; trial++) {
		uint64_t gap_ns = 5000 + random_below(50000),
			 capture_ns = 2000 + random_below(8000);
		struct simulation run = new_simulation();

		simulate(&run, NS_PER_S / 2, gap_ns, capture_ns);
		run.cost_ns = 0;
		simulate(&run, 3 * NS_PER_S, gap_ns, capture_ns);
		ck_assert_double_eq_tol((double)run.cost_ns / (3 * NS_PER_S), 0.01, 0.0002);

		double total = (double)(run.waited[0] + run.waited[1]);

		ck_assert_double_eq_tol((double)(run.weights[0] + run.weights[1]) / total, 1, 0.01);
		ck_assert_double_eq_tol(run.weights[0] / total, run.waited[0] / total, 0.03);
	}
}

START_TEST(sampling_ends_soon_after_the_load_and_says_when_it_was_active)
{
	struct simulation run = new_simulation();
	uint64_t began = run.now;

	simulate(&run, NS_PER_S, 10000, 5000);
	ck_assert_uint_gt(sampling_period(&run.sampler, run.now), 0);
	ck_assert_uint_ge(run.sampler.longest_period, sampling_period(&run.sampler, run.now));
	ck_assert_uint_eq(sampling_period(&run.sampler, run.now + NS_PER_S), 0);
	/* Captures take half of a CPU at first, and so use up the 2 ms that are free in 4 ms. */
	ck_assert_double_eq_tol(run.sampler.first_ns - began, 4e6, 2e5);
	ck_assert_double_eq_tol(run.sampler.active_ns, run.sampler.until_ns - run.sampler.first_ns,
				1e6);
}

START_TEST(one_delayed_capture_or_the_first_misses_start_no_sampling)
{
	struct sampler sampler = new_simulation().sampler;

	charge_capture(&sampler, NS_PER_S, false, NS_PER_S);
	for (int i = 0; i < 100; i++)
		charge_capture(&sampler, 10000, true, NS_PER_S);
	ck_assert_uint_eq(sampling_period(&sampler, NS_PER_S), 0);
	for (int i = 0; i < 100; i++)
		charge_capture(&sampler, 10000, true, NS_PER_S);
	ck_assert_uint_gt(sampling_period(&sampler, NS_PER_S), 0);
}

/* A length that is shorter than the period is multiplied by STRIDE. */
START_TEST(the_period_grows_with_the_debt_and_never_overflows_a_weight)
{
	struct sampler sampler = new_simulation().sampler;
	uint64_t last = 0;

	for (int i = 0; i < 1000; i++) {
		charge_capture(&sampler, MAX_CAPTURE_COST_NS, false, NS_PER_S);
		ck_assert_uint_ge(sampling_period(&sampler, NS_PER_S), last);
		last = sampling_period(&sampler, NS_PER_S);
	}
	ck_assert_uint_gt(last, 30 * NS_PER_S);
	ck_assert_uint_le(last, INT64_MAX / STRIDE);
}

UNIT_SUITE("sampler", weights_are_unbiased_even_for_waits_in_step_with_the_period,
	   weights_never_drift_a_period_from_the_time_waited,
	   a_threads_only_wait_has_a_fair_weight_on_average, within_the_budget_nothing_is_sampled,
	   under_any_load_captures_cost_a_hundredth_and_shares_hold,
	   sampling_ends_soon_after_the_load_and_says_when_it_was_active,
	   one_delayed_capture_or_the_first_misses_start_no_sampling,
	   the_period_grows_with_the_debt_and_never_overflows_a_weight)

#include "collect/backends/bpf/windows/windows.h"

#include <math.h>
#include <unistd.h>

#include "collect/backends/bpf/hooks.h"
#include "collect/os/clock.h"
#include "collect/raw/estimate.h"

enum {
	/* Within the budget, only the cost is read. */
	READING_PERIOD_NS = 100000000,
	/* Most exchanges that are open as a sample ends take no longer than this. */
	QUICK_EXCHANGE_US = 300,
	/* A stall makes the hooks cheap while it lasts, and the load comes back after it. */
	CHEAP_PERIODS = 8,
	MOST_PERIODS_AFTER_SAMPLE = 10,
	ATTACHING_PATIENCE_NS = 4000000,
	USUAL_WINDOW_COST_NS = 1500000, /* until one has been measured */
	RICH_SAMPLE = 300,		/* of the targets' exchanges and switches */
	MOST_MARKS_IN_POLL = 64,
	MOST_SAVED_MARKS = 4096,
};

static struct programs *programs_of(const struct windows *windows)
{
	return windows->ring_reader->programs;
}

static volatile struct window_control *control_of(const struct windows *windows)
{
	return &programs_control(programs_of(windows))->windows;
}

void windows_start(struct windows *windows, struct ring_reader *ring_reader,
		   const struct backend_input *input)
{
	bool can_detach =
		may_record_in_windows(input->options, programs_hook(ring_reader->programs));

	windows->ring_reader = ring_reader;
	windows->listener = input->listener;
	windows->budget = budget_of_share(can_detach ? budget_share(input->options) : 0);
	windows->marks_left = MOST_SAVED_MARKS;
	windows->window_cost_ns = USUAL_WINDOW_COST_NS;
	memcpy(windows->random, &(uint64_t){ monotonic_ns() }, sizeof(windows->random));
	meter_calibrate(&windows->meter, ring_reader->programs);
}

void windows_free(struct windows *windows)
{
	attacher_end(&windows->attacher);
	free(windows->estimates.at);
}

static void count_time(struct windows *windows, uint64_t elapsed_ns)
{
	enum counting counting = control_of(windows)->polled_counting;

	windows->facts.active_ns += elapsed_ns;
	if (counting == COUNTED_EXACTLY)
		return;
	windows->time.all += elapsed_ns;
	if (counting == COUNTED_AS_SAMPLE)
		windows->time.in_samples += elapsed_ns;
	windows->facts.longest_poll_interval_ns =
		MAX(windows->facts.longest_poll_interval_ns, elapsed_ns);
}

static bool read_marked_stacks(struct windows *windows, struct error *error)
{
	volatile struct poll_results *shared = hooks_poll_results(programs_of(windows));
	struct poll_results results = *shared;
	struct some_threads threads = { results.tids_due, results.stacks_due };

	shared->stacks_due = 0;
	if (results.stacks_due > MAX_LISTED_STACKS_DUE)
		threads = (struct some_threads){};
	return !results.stacks_due || ring_reader_snapshot(windows->ring_reader, threads, error);
}

static void poll_threads(struct windows *windows, uint64_t elapsed_ns)
{
	volatile struct window_control *control = control_of(windows);
	volatile struct poll_results *results = hooks_poll_results(programs_of(windows));
	uint32_t marks = (uint32_t)MIN(windows->marks_left, MOST_MARKS_IN_POLL);
	struct error error;

	control->marks_left = marks;
	control->poll_number++;
	control->is_polling = true;

	bool is_done = hooks_poll_threads(programs_of(windows), &error);

	windows->marks_left -= marks - control->marks_left;
	windows->marks_left += budget_for_marks(&windows->budget, elapsed_ns);
	windows->marks_left = MIN(windows->marks_left, MOST_SAVED_MARKS);
	if (!is_done || !read_marked_stacks(windows, &error))
		note(windows->listener, NOTE_WARNING, "%s", error.text);
	control->is_polling = false;
	windows->facts.long_waits_missed += results->long_waits_missed;
	results->long_waits_missed = 0;
}

static void limit_stacks(struct windows *windows, unsigned periods)
{
	double share = budget_for_stacks(&windows->budget, control_of(windows)->is_over_budget);

	hooks_limit_stacks(programs_of(windows), share * periods, share);
}

/* A sample spends the stacks of its whole round, and goes on where the last one left off. */
static void hand_over_samplers(struct windows *windows, enum counting counting)
{
	if (control_of(windows)->counting == COUNTED_AS_SAMPLE)
		hooks_save_sampler_debts(programs_of(windows), windows->sampler_debts_ns);
	if (counting == COUNTED_AS_SAMPLE)
		hooks_restore_sampler_debts(programs_of(windows), windows->sampler_debts_ns);
	limit_stacks(windows, counting == COUNTED_AS_SAMPLE ? windows->weight : 1);
}

/* Ends a period, and begins one that is counted so. Sockets stay in a gap until they are polled. */
static void poll_all(struct windows *windows, enum counting counting, bool in_gap)
{
	volatile struct window_control *control = control_of(windows);
	volatile struct poll_results *results = hooks_poll_results(programs_of(windows));
	uint64_t now_ns = monotonic_ns(), elapsed_ns = now_ns - windows->polled_ns;

	windows->polled_ns = now_ns;
	control->polled_counting = control->counting;
	count_time(windows, elapsed_ns);
	results->open_stalls = results->open_samples = results->recent_switches = 0;
	hooks_poll_connections(programs_of(windows));
	hand_over_samplers(windows, counting);
	control->weight = counting == COUNTED_AS_SAMPLE ? windows->weight : 0;
	control->counting = counting;
	control->in_gap = in_gap;
	poll_threads(windows, elapsed_ns);
}

/* The kernel's figures of one endpoint. */
struct reading {
	struct endpoint_totals samples;
	struct activity activities[MEASURE_COUNT];
};

static bool read_endpoint(const struct windows *windows, uint32_t endpoint,
			  struct reading *reading_ret)
{
	volatile struct poll_results *results = hooks_poll_results(programs_of(windows));

	if (!hooks_read_samples(programs_of(windows), endpoint, &reading_ret->samples))
		return false;
	reading_ret->activities[MEASURE_SEGMENTS] = reading_ret->samples.segments;
	reading_ret->activities[MEASURE_WRITES] = results->writes;
	reading_ret->activities[MEASURE_SWITCHES] = results->switches;
	reading_ret->activities[MEASURE_TIME] = windows->time;
	return true;
}

static void note_size_of_sample(struct windows *windows)
{
	uint64_t switches = hooks_poll_results(programs_of(windows))->all_switches.in_samples;
	uint64_t exchanges = 0;

	list_for_each(estimate, &windows->estimates)
		exchanges += (uint64_t)MAX(exchanges_sampled(estimate), 0);

	uint64_t new_exchanges = shortfall(exchanges, windows->sampled_exchanges);

	windows->facts.sampled_exchanges += new_exchanges;
	windows->has_rich_samples =
		new_exchanges + switches - windows->sampled_switches >= RICH_SAMPLE;
	windows->sampled_exchanges = exchanges;
	windows->sampled_switches = switches;
}

static void take_sample(struct windows *windows)
{
	struct reading reading;

	while (windows->estimates.count < programs_endpoint_count(programs_of(windows)))
		list_add(&windows->estimates, (struct exchange_estimate){});
	for (uint32_t endpoint = 0; endpoint < windows->estimates.count; endpoint++)
		if (read_endpoint(windows, endpoint, &reading))
			exchanges_take_sample(&windows->estimates.at[endpoint], &reading.samples,
					      reading.activities);
	note_size_of_sample(windows);
	windows->has_sample_to_take = false;
}

/* Either way it polls. */
static enum attaching open_window(struct windows *windows, enum counting counting)
{
	volatile struct window_control *control = control_of(windows);
	struct error error;

	if (!control->in_gap) {
		poll_all(windows, counting, false);
		return ATTACHED;
	}

	enum attaching attaching =
		attacher_attach(&windows->attacher, ATTACHING_PATIENCE_NS, &error);

	if (attaching == NOT_ATTACHED)
		note(windows->listener, NOTE_WARNING, "%s", error.text);
	if (attaching != ATTACHED) {
		poll_all(windows, NOT_COUNTED, true);
		return attaching;
	}
	control->opened_ns = monotonic_ns();
	windows->facts.gaps_ns += control->opened_ns - windows->gap_began_ns;
	poll_all(windows, counting, false);
	return ATTACHED;
}

/* If the hooks cannot be had, the threads' totals must still be brought up to date. */
static void end_gap(struct windows *windows, enum counting counting)
{
	enum attaching attaching = STILL_ATTACHING;

	while (attaching == STILL_ATTACHING)
		attaching = open_window(windows, counting);
	if (attaching == NOT_ATTACHED)
		poll_all(windows, counting, false);
}

static void close_window(struct windows *windows)
{
	control_of(windows)->in_gap = true;
	windows->gap_began_ns = monotonic_ns();
	hooks_choose_polled_connections(programs_of(windows));
	poll_threads(windows, 0);
	attacher_detach(&windows->attacher);
}

static void begin_round(struct windows *windows)
{
	struct round *round = &windows->round;

	*round = budget_round(&windows->budget, windows->period_cost_ns, windows->window_cost_ns,
			      POLL_PERIOD_NS);
	windows->period = 0;
	windows->sample_period = (unsigned)nrand48(windows->random) %
				 (round->length / round->sample_length) * round->sample_length;
}

static void begin_windows(struct windows *windows, const struct spending *spending)
{
	if (!attacher_start(&windows->attacher, programs_of(windows)))
		return;
	control_of(windows)->is_over_budget = true;
	windows->period_cost_ns =
		(double)spending->hooks_ns / (double)spending->elapsed_ns * POLL_PERIOD_NS;
	windows->polled_ns = monotonic_ns();
	windows->cheap_periods = 0;
	windows->is_for_stall = false;
	windows->cost_of_ends_ns = 0;
	windows->periods_after_sample = 0;
	hooks_save_sampler_debts(programs_of(windows), windows->sampler_debts_ns);
	begin_round(windows);
	/* Until the first sample, nothing would stand for the gaps. */
	windows->sample_period = 0;
	hooks_choose_polled_connections(programs_of(windows));
	/* The hooks see one more period, and so the last switch of a thread that is exiting now. */
	poll_all(windows, COUNTED_EXACTLY, false);
}

void windows_end(struct windows *windows)
{
	if (!control_of(windows)->is_over_budget)
		return;
	end_gap(windows, COUNTED_EXACTLY);
	take_sample(windows);
	control_of(windows)->is_over_budget = false;
	limit_stacks(windows, 1);
}

void windows_cut(struct windows *windows)
{
	struct reading reading;

	if (!control_of(windows)->is_over_budget)
		return;
	end_gap(windows, NOT_COUNTED);
	if (windows->has_sample_to_take)
		take_sample(windows);
	for (uint32_t endpoint = 0; endpoint < windows->estimates.count; endpoint++)
		if (read_endpoint(windows, endpoint, &reading))
			exchanges_settle(&windows->estimates.at[endpoint], reading.activities);
}

void windows_start_over(struct windows *windows)
{
	windows->facts = (struct window_facts){};
	windows->meter.hooks_ns = 0;
	list_for_each(estimate, &windows->estimates)
		exchanges_forget_error(estimate);
	/* A short interval might else have no sample. */
	if (control_of(windows)->is_over_budget)
		windows->sample_period = windows->period;
	windows->next_ns = 0;
}

/* An exchange counts by when it opens, so a window outlasts its sample until those have ended. */
static bool has_open_samples(struct windows *windows)
{
	volatile struct poll_results *results = hooks_poll_results(programs_of(windows));

	hooks_count_open_samples(programs_of(windows));
	return results->open_samples;
}

static void end_window_if_done(struct windows *windows, bool was_counting)
{
	if (was_counting)
		usleep(QUICK_EXCHANGE_US);
	if (windows->periods_after_sample++ < MOST_PERIODS_AFTER_SAMPLE &&
	    has_open_samples(windows))
		return;
	close_window(windows);
	if (windows->has_sample_to_take)
		take_sample(windows);
}

static bool has_become_cheap(struct windows *windows, const struct spending *spending)
{
	if (control_of(windows)->in_gap || !budget_allows_hooks(&windows->budget, spending))
		windows->cheap_periods = 0;
	else
		windows->cheap_periods++;
	return windows->cheap_periods >= CHEAP_PERIODS;
}

/* As one opens: what the ends of the last one cost. */
static void count_window(struct windows *windows)
{
	if (windows->cost_of_ends_ns > 0)
		windows->window_cost_ns = (windows->window_cost_ns + windows->cost_of_ends_ns) / 2;
	windows->cost_of_ends_ns = 0;
}

/* Returns whether the hooks came in time. */
static bool begin_sample(struct windows *windows)
{
	/* One that has yet to be polled has no activity, and is taken with this one. */
	if (windows->has_sample_to_take && control_of(windows)->counting != COUNTED_AS_SAMPLE)
		take_sample(windows);
	windows->weight = windows->round.length / windows->round.sample_length;
	if (open_window(windows, COUNTED_AS_SAMPLE) != ATTACHED)
		return false;
	windows->periods_after_sample = 0;
	windows->has_sample_to_take = true;
	windows->facts.samples++;
	count_window(windows);
	return true;
}

/*
 * Beside a neighbour's flood, the samples meet too little of a target to tell of its stalls. No
 * sample is taken while a stall lasts, so the last one may be too old to say.
 */
static bool are_targets_busy(const struct windows *windows)
{
	uint64_t switches = hooks_poll_results(programs_of(windows))->recent_switches;

	return windows->has_rich_samples || switches * windows->round.sample_length >= RICH_SAMPLE;
}

/* While a stall lasts, everything is counted exactly. */
static void follow_stalls(struct windows *windows)
{
	volatile struct window_control *control = control_of(windows);
	bool has_stall = hooks_poll_results(programs_of(windows))->open_stalls;
	bool opens_for_stalls = !windows->budget.is_reserve_spent || !are_targets_busy(windows);
	bool is_for_stall = has_stall && opens_for_stalls;

	control->opens_for_stalls = opens_for_stalls;
	if (is_for_stall && !windows->is_for_stall) {
		windows->facts.stall_windows++;
		count_window(windows);
	}
	windows->is_for_stall = is_for_stall;
	if (!is_for_stall)
		return;
	windows->periods_after_sample = 0;
	if (control->in_gap)
		open_window(windows, COUNTED_EXACTLY);
	else
		control->counting = COUNTED_EXACTLY;
}

static void begin_period(struct windows *windows)
{
	volatile struct window_control *control = control_of(windows);
	bool was_counting = control->counting != NOT_COUNTED;
	/* A sample stands for the time that is not counted exactly, and so waits for such a time.
	 */
	bool is_due =
		windows->period == windows->sample_period && control->counting != COUNTED_EXACTLY;

	bool goes_on = control->counting == COUNTED_AS_SAMPLE &&
		       windows->period > windows->sample_period &&
		       windows->period < windows->sample_period + windows->round.sample_length;
	bool is_sample = goes_on || (is_due && begin_sample(windows));

	if (!is_due)
		poll_all(windows, goes_on ? COUNTED_AS_SAMPLE : NOT_COUNTED, control->in_gap);
	if (is_sample || windows->period != windows->sample_period)
		windows->period++;
	if (windows->period >= windows->round.length)
		begin_round(windows);
	if (is_sample)
		return;
	follow_stalls(windows);
	/* The stall that they were wanted for may have ended before they came. */
	if (control->in_gap && !is_due && !windows->is_for_stall)
		attacher_detach(&windows->attacher);
	if (!control->in_gap && !windows->is_for_stall && !windows->cheap_periods)
		end_window_if_done(windows, was_counting);
}

/* Adds the attacher's part to the spending. */
static void learn_costs(struct windows *windows, struct spending *spending)
{
	volatile struct window_control *control = control_of(windows);
	uint64_t attacher_ns = attacher_take_cpu_ns(&windows->attacher);
	/* A window outlasts its sample, for as long as exchanges of that are open. */
	bool is_after_sample = control->counting == NOT_COUNTED && !windows->is_for_stall;

	spending->own_ns += attacher_ns;
	windows->cost_of_ends_ns +=
		(double)(attacher_ns + (is_after_sample ? spending->hooks_ns : 0));
	if (control->counting == COUNTED_AS_SAMPLE)
		windows->period_cost_ns =
			(windows->period_cost_ns + (double)spending->hooks_ns) / 2;
}

uint64_t windows_work(struct windows *windows)
{
	volatile struct window_control *control = control_of(windows);
	uint64_t now_ns = monotonic_ns();

	if (now_ns < windows->next_ns)
		return windows->next_ns;

	uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	struct spending spending = meter_read(&windows->meter, programs_of(windows));

	spending.own_ns = windows->own_ns;
	windows->budget.cpus = windows->meter.busy_cpus;
	learn_costs(windows, &spending);
	budget_pay(&windows->budget, &spending, windows->is_for_stall);

	if (control->is_over_budget && has_become_cheap(windows, &spending))
		windows_end(windows);
	else if (control->is_over_budget)
		begin_period(windows);
	else if (windows->budget.share > 0 && budget_needs_windows(&windows->budget, &spending))
		begin_windows(windows, &spending);
	else if (windows->budget.share > 0)
		limit_stacks(windows, 1);
	windows->own_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	windows->next_ns = control->is_over_budget ? windows->polled_ns + POLL_PERIOD_NS
						   : now_ns + READING_PERIOD_NS;
	return windows->next_ns;
}

void windows_add_estimate(void *context, uint32_t endpoint, struct endpoint_totals *totals)
{
	struct windows *windows = context;
	struct reading reading;

	if (endpoint < windows->estimates.count && read_endpoint(windows, endpoint, &reading))
		exchanges_add_estimate(&windows->estimates.at[endpoint], reading.activities,
				       totals);
}

double windows_exchange_weight(const struct windows *windows)
{
	double sampled = 0, estimated = 0;

	list_for_each(estimate, &windows->estimates) {
		sampled += exchanges_sampled(estimate);
		estimated += exchanges_estimated(estimate);
	}
	return sampled > 0 ? estimated / sampled : 1;
}

/* Each endpoint weighs as much as it has exchanges. */
static double mean_error(const struct windows *windows)
{
	double weighted = 0, exchanges = 0;

	list_for_each(estimate, &windows->estimates) {
		weighted += exchanges_error(estimate) * exchanges_estimated(estimate);
		exchanges += exchanges_estimated(estimate);
	}
	if (exchanges > 0)
		return weighted / exchanges;
	return assumed_spread_of_samples / sqrt((double)MAX(windows->facts.samples, 1));
}

void windows_describe(const struct windows *windows, struct recording *recording)
{
	const struct window_facts *facts = &windows->facts;
	const double million = 1e6;

	recording_set(recording, cost.hooks_ns, windows->meter.hooks_ns);
	if (!facts->active_ns)
		return;
	recording->windows.budget_ppm = (uint64_t)llround(windows->budget.share * million);
	recording->windows.active_ns = MIN(facts->active_ns, recording->duration_ns);
	recording->windows.gaps_ns = MIN(facts->gaps_ns, recording->windows.active_ns);
	recording->windows.samples = facts->samples;
	recording->windows.exchanges = facts->sampled_exchanges;
	recording->windows.for_stalls = facts->stall_windows;
	recording->windows.error_ppm = (uint64_t)llround(mean_error(windows) * million);
	recording->windows.longest_poll_interval_ns = facts->longest_poll_interval_ns;
	recording->windows.long_waits_missed = facts->long_waits_missed;
}

/*
 * Decides when tasks are read. A process gets a look about every 20 ms, at uneven times, so that
 * the looks do not fall in step with a timer of its own. A look becomes a pass over its tasks,
 * which stands for the time since the last, unless
 *
 *   - the process has not run since, so that the last pass still holds;
 *   - it is a server with no request open. That time is summed apart, and gets far fewer passes;
 *   - the budget is used up. After each step of a pass we rest for 19 times its CPU time, so all
 *     processes together cost at most 5% of a core.
 *
 * Where the hooks are attached only in windows, so are the passes, and one in a sample stands for
 * the gaps around it.
 *
 * The first pass over a process costs the most. First passes have an allowance of their own, so
 * that a short recording still sees every task.
 */
#include "collect/tasks/sampler.h"

#include <time.h>

#include "collect/collect.h"
#include "collect/os/clock.h"
#include "collect/raw/raw_profile.h"
#include "collect/tasks/loose_ends.h"
#include "collect/tasks/sockets.h"
#include "collect/tasks/tracker.h"

enum {
	BUDGET_PERCENT = 5,
	AGE_FOR_EACH_RETRY = 8,
	MAX_LAST_TRIES = 16, /* at a first pass, once the recording has ended */
};

#define LOOK_INTERVAL_NS (20 * NS_PER_MS)
#define QUIET_INTERVAL_NS (250 * NS_PER_MS)
#define FIRST_PASS_ALLOWANCE_NS (500 * NS_PER_MS)
/* A new process has no tasks yet. The pause between two tries grows with its age. */
#define FIRST_RETRY_NS (5 * NS_PER_MS)
#define LONGEST_RETRY_NS (1280 * NS_PER_MS)
#define STARTING_NS (2500 * NS_PER_MS)

/* One source in one process. */
struct sampled_tasks {
	const struct task_source *source;
	struct task_process process;
	struct process_memory memory;
	bool is_open, is_listing, needs_pass, has_had_tasks;
	uint64_t attached_ns, due_ns, stepped_ns;

	uint64_t looked_ns;
	uint64_t unsampled_ns[2]; /* by whether it was quiet */
	uint64_t unchanged_ns;	  /* since the last pass, for which that still holds */
	uint64_t cpu_ns;	  /* the process's, when the last pass began */
	size_t passes_since_run;
	struct task_pass pass;	      /* the last that began */
	uint64_t busy_ns, busy_looks; /* what was not quiet, and how often its tasks were known */

	struct task_list list;
	struct task_samples samples;
	struct task_sockets sockets;
	struct loose_ends loose_ends;
	struct task_tracker tracker;
};

void task_sampler_free(struct task_sampler *sampler)
{
	if (sampler->sums)
		task_sums_free(sampler->sums);
	free(sampler->sums);
	free(sampler->sampled.at);
	free(sampler->nouns.at);
}

/* Samples have no thread, state or length, so they cannot obey a choice of those. */
static bool wants_tasks(const struct collect_options *options)
{
	return !options->live && !options->summary && !options->kernel_only &&
	       !options->tids.count && !options->state.spelled && options->min_ns <= NS_PER_US &&
	       !options->max_ns;
}

static void report_complaint(struct runtimes *runtimes, const struct sampled_tasks *sampled)
{
	if (!sampled->process.complaint)
		return;
	runtimes_note(
		runtimes,
		sampled->tracker.passes
			? "the %ss of %s could not be read to the end, so some of their time is missing: %s"
			: "the %ss of %s are not seen, only its threads: %s",
		sampled->source->noun, sampled->process.runtime->module->name,
		sampled->process.complaint);
}

static void extend_last_pass(struct sampled_tasks *sampled)
{
	task_tracker_extend(&sampled->tracker, (struct task_pass){ .ns = sampled->unchanged_ns });
	sampled->unchanged_ns = 0;
}

/* Its tasks' time counts until its last look. */
static void stop_sampling(struct task_sampler *sampler, struct sampled_tasks *sampled)
{
	size_t kept = 0;

	extend_last_pass(sampled);
	task_tracker_finish(&sampled->tracker, sampled->looked_ns);
	if (sampled->tracker.passes) {
		list_add(&sampler->nouns,
			 (struct task_noun){ sampled->memory.pid, sampled->source->noun,
					     sampled->has_had_tasks });
	}
	if (sampled->has_had_tasks)
		sampler->sums->pass_interval_ns =
			MAX(sampler->sums->pass_interval_ns,
			    sampled->busy_looks ? sampled->busy_ns / sampled->busy_looks
						: QUIET_INTERVAL_NS);
	list_for_each(each, &sampler->sampled)
		if (*each != sampled)
			sampler->sampled.at[kept++] = *each;
	sampler->sampled.count = kept;
	sampled->source->close(sampled->process.state);
	free(sampled->process.state);
	free(sampled->process.complaint);
	process_memory_close(&sampled->memory);
	task_list_free(&sampled->list);
	free(sampled->samples.at);
	task_sockets_free(&sampled->sockets);
	loose_ends_free(&sampled->loose_ends);
	free(sampled);
}

static uint64_t find_export(const struct task_process *process, const char *name)
{
	uint64_t address = module_export(process->runtime->module, name);

	return address ? process->runtime->bias + address : 0;
}

static void start_sampling(struct runtimes *runtimes, struct runtime_process *process,
			   const struct task_source *source)
{
	struct task_sampler *sampler = &runtimes->tasks;
	struct sampled_tasks *sampled = allocate(1, sizeof(*sampled));
	const struct module *module = process->module;

	if (!sampler->sums) {
		sampler->sums = allocate(1, sizeof(*sampler->sums));
		task_sums_init(sampler->sums);
	}
	sampled->source = source;
	sampled->process = (struct task_process){
		.memory = &sampled->memory.memory,
		.runtime = process,
		.stacks = &sampler->sums->stacks,
		.shows_addresses = runtimes->options->peers,
		.find_export = find_export,
		.state = allocate(1, source->state_bytes),
	};
	/* The child that a program forks looks like its parent, until it runs its command. */
	sampled->attached_ns = monotonic_ns();
	sampled->due_ns = sampled->attached_ns + FIRST_RETRY_NS;
	list_add(&sampler->sampled, sampled);
	if (process_memory_open(&sampled->memory, process->pid,
				process->bias + module->segments.at[0].p_vaddr))
		return;
	task_process_complain(&sampled->process,
			      "its memory may not be read; run as root, or with CAP_SYS_PTRACE");
	/* Of a runtime whose frames are read too, that has been said. */
	if (!process->runtime->interpreter && !process->runtime->jit)
		report_complaint(runtimes, sampled);
	stop_sampling(sampler, sampled);
}

void task_sampler_attach(struct runtimes *runtimes, struct runtime_process *process)
{
	if (!wants_tasks(runtimes->options) || runtimes->tasks.has_finished ||
	    !process->module->segments.count)
		return;
	for (size_t i = 0; i < MAX_TASK_SOURCES && process->runtime->task_sources[i]; i++)
		start_sampling(runtimes, process, process->runtime->task_sources[i]);
}

void task_sampler_detach(struct runtimes *runtimes, const struct runtime_process *process)
{
	struct task_sampler *sampler = &runtimes->tasks;

	for (size_t i = sampler->sampled.count; i-- > 0;)
		if (sampler->sampled.at[i]->process.runtime == process)
			stop_sampling(sampler, sampler->sampled.at[i]);
}

/* The next two return false to give up on the process. */
static bool try_to_open(struct task_sampler *sampler, struct sampled_tasks *sampled,
			uint64_t now_ns)
{
	struct task_process *process = &sampled->process;

	free(process->complaint);
	process->complaint = NULL;

	enum opening opening = sampled->source->open(process);

	if (opening == OPENED) {
		sampled->is_open = true;
		sampled->looked_ns = now_ns;
		sampled->tracker = (struct task_tracker){
			.sums = sampler->sums,
			.program =
				task_stacks_label(process->stacks, process->runtime->module->name),
			.pid = sampled->memory.pid,
			.start_ns = now_ns,
		};
		return true;
	}

	uint64_t age_ns = now_ns - MIN(now_ns, sampled->attached_ns), pause_ns = FIRST_RETRY_NS;

	while (pause_ns * AGE_FOR_EACH_RETRY < age_ns && pause_ns < LONGEST_RETRY_NS)
		pause_ns *= 2;
	/* At round times, so that many processes need one wake-up. */
	sampled->due_ns = (now_ns / pause_ns + 1) * pause_ns;
	return opening != OPENING_REFUSED && !(process->complaint && age_ns > STARTING_NS);
}

/* 0 if it is not known. */
static uint64_t cpu_time_of(uint32_t pid)
{
	clockid_t clock;
	struct timespec time;

	if (clock_getcpuclockid((pid_t)pid, &clock) || clock_gettime(clock, &time))
		return 0;
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

static bool go_on_listing(struct runtimes *runtimes, struct sampled_tasks *sampled)
{
	enum listing listing = sampled->source->list(&sampled->process, &sampled->list);

	sampled->is_listing = listing == LISTING_GOES_ON;
	if (listing == LISTING_DONE) {
		bool is_still =
			sampled->passes_since_run >= MAX(sampled->list.passes_to_find_all, 1) &&
			sampled->cpu_ns == cpu_time_of(sampled->memory.pid);

		if (!loose_ends_drop(&sampled->loose_ends, &sampled->list, sampled->process.stacks,
				     is_still))
			listing = LISTING_DROPPED;
	}
	sampled->needs_pass = listing != LISTING_DONE;
	if (listing != LISTING_DONE)
		return listing != LISTING_REFUSED;
	free(sampled->process.complaint);
	sampled->process.complaint = NULL;
	/* What was torn may yet be believed, once the process stands still. */
	list_for_each(task, &sampled->list.tasks)
		sampled->needs_pass |= task->state == TASK_TORN && !sampled->passes_since_run;
	task_sockets_describe(&sampled->sockets, &sampled->list, &sampled->process, runtimes->raw);
	task_samples_make(&sampled->samples, &sampled->list, sampled->process.stacks);
	extend_last_pass(sampled);
	task_tracker_add(&sampled->tracker, &sampled->samples, sampled->pass);
	sampled->unsampled_ns[sampled->pass.is_quiet] -= sampled->pass.ns;
	sampled->busy_looks += !sampled->pass.is_quiet;
	sampled->has_had_tasks |= sampled->list.tasks.count > 0;
	return true;
}

/* Whether it is a server whose requests we can see, and none is open. */
static bool is_quiet(const struct runtimes *runtimes, uint32_t pid)
{
	const volatile uint32_t *marks = runtimes->traffic.request_marks;

	if (!marks || marks[pid % PROCESS_SLOTS] != request_mark(pid, false))
		return false;
	list_for_each(endpoint, &runtimes->raw->endpoints)
		if (endpoint->figures.role == ENDPOINT_SERVED &&
		    (endpoint->figures.uncounted[UNCOUNTED_FOR_HTTP2] ||
		     endpoint->figures.uncounted[UNCOUNTED_FOR_OVERLAP]))
			return false;
	return true;
}

static uint64_t weight_of_present(const struct runtimes *runtimes)
{
	const volatile struct window_control *windows = runtimes->traffic.windows;

	if (!windows)
		return 1;
	return windows->in_gap ? 0 : MAX(windows->weight, 1);
}

/* Counts the time since the last look. Returns whether a pass is wanted, and readies it. */
static bool look(const struct runtimes *runtimes, struct sampled_tasks *sampled, uint64_t now_ns,
		 bool may_begin_pass)
{
	uint64_t ns = now_ns - MIN(now_ns, sampled->looked_ns),
		 weight = weight_of_present(runtimes);
	uint64_t cpu_ns = cpu_time_of(sampled->memory.pid);
	bool quiet = is_quiet(runtimes, sampled->memory.pid);
	bool has_run = !cpu_ns || cpu_ns != sampled->cpu_ns;

	sampled->looked_ns = MAX(now_ns, sampled->looked_ns);
	sampled->busy_ns += quiet ? 0 : ns;
	if (!has_run && !sampled->needs_pass &&
	    sampled->passes_since_run >= sampled->list.passes_to_find_all) {
		sampled->unchanged_ns += ns;
		sampled->busy_looks += !quiet;
		return false;
	}
	sampled->unsampled_ns[quiet] += ns * weight;
	if (!may_begin_pass || (!weight && sampled->tracker.passes) || sampled->is_listing ||
	    (quiet && sampled->tracker.passes && sampled->unsampled_ns[quiet] < QUIET_INTERVAL_NS))
		return false;
	sampled->passes_since_run = has_run ? 0 : sampled->passes_since_run + 1;
	sampled->cpu_ns = cpu_ns;
	sampled->pass = (struct task_pass){ now_ns, sampled->unsampled_ns[quiet], quiet };
	task_list_clear(&sampled->list);
	return true;
}

static bool step(struct runtimes *runtimes, struct sampled_tasks *sampled, uint64_t now_ns)
{
	if (!process_memory_is_alive(&sampled->memory))
		return false;
	if (!sampled->is_open)
		return try_to_open(&runtimes->tasks, sampled, now_ns);
	return go_on_listing(runtimes, sampled);
}

/* Returns whether it is still sampled. */
static bool step_or_stop(struct runtimes *runtimes, struct sampled_tasks *sampled, uint64_t now_ns)
{
	if (step(runtimes, sampled, now_ns))
		return true;
	if (process_memory_is_alive(&sampled->memory))
		report_complaint(runtimes, sampled);
	stop_sampling(&runtimes->tasks, sampled);
	return false;
}

/* All processes get their looks together, in one wake-up. */
static void look_again_later(struct task_sampler *sampler, struct sampled_tasks *sampled,
			     uint64_t now_ns)
{
	if (sampler->next_look_ns <= now_ns)
		sampler->next_look_ns =
			now_ns + LOOK_INTERVAL_NS / 2 + hash_mix(0, now_ns) % LOOK_INTERVAL_NS;
	sampled->due_ns = sampler->next_look_ns;
}

static bool is_due(const struct sampled_tasks *sampled, uint64_t now_ns)
{
	return sampled->is_listing || sampled->due_ns <= now_ns;
}

/* Of those that are due, the one whose last step is longest ago; or NULL. */
static struct sampled_tasks *choose_next(const struct task_sampler *sampler, uint64_t now_ns)
{
	struct sampled_tasks *next = NULL;

	list_for_each(each, &sampler->sampled)
		if (is_due(*each, now_ns) && (!next || (*each)->stepped_ns < next->stepped_ns))
			next = *each;
	return next;
}

static void take_turn(struct runtimes *runtimes, struct sampled_tasks *sampled, uint64_t now_ns)
{
	struct task_sampler *sampler = &runtimes->tasks;
	bool is_first_pass = !sampled->tracker.passes;
	bool has_work = !sampled->is_open || sampled->is_listing;
	uint64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	sampled->stepped_ns = now_ns;
	if (!has_work) {
		has_work = look(runtimes, sampled, now_ns, true);
		look_again_later(sampler, sampled, now_ns);
	}
	if (has_work)
		step_or_stop(runtimes, sampled, now_ns);
	cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cost_ns;
	if (is_first_pass && sampler->allowance_used_ns < FIRST_PASS_ALLOWANCE_NS)
		sampler->allowance_used_ns += cost_ns;
	else /* What the time since the last look has left unused is still there to use. */
		sampler->rest_until_ns = MAX(sampler->rest_until_ns, now_ns - LOOK_INTERVAL_NS) +
					 cost_ns * 100 / BUDGET_PERCENT;
}

/* While the budget is used up, looks go on, to tell quiet time from the rest. */
static void look_while_resting(struct runtimes *runtimes, uint64_t now_ns)
{
	struct task_sampler *sampler = &runtimes->tasks;

	list_for_each(each, &sampler->sampled) {
		if ((*each)->is_open && (*each)->due_ns <= now_ns) {
			look(runtimes, *each, now_ns, false);
			look_again_later(sampler, *each, now_ns);
		}
	}
}

uint64_t task_sampler_tick(struct runtimes *runtimes, uint64_t now_ns)
{
	struct task_sampler *sampler = &runtimes->tasks;
	uint64_t next_ns = UINT64_MAX;

	/* An interval's recorder gets ready while the one before still records. */
	if (sampler->sampled.count && now_ns < runtimes->options->start_ns)
		return runtimes->options->start_ns;

	struct sampled_tasks *next = choose_next(sampler, now_ns);

	if (next && sampler->rest_until_ns <= now_ns)
		take_turn(runtimes, next, now_ns);
	else if (next)
		look_while_resting(runtimes, now_ns);
	list_for_each(each, &sampler->sampled) {
		uint64_t due_ns = (*each)->due_ns;

		if (is_due(*each, now_ns))
			due_ns = MAX(sampler->rest_until_ns, now_ns);
		next_ns = MIN(next_ns, due_ns);
	}
	return next_ns;
}

/* No task may be left out for want of time. Returns whether it is still sampled. */
static bool make_first_pass(struct runtimes *runtimes, struct sampled_tasks *sampled,
			    uint64_t end_ns)
{
	if (!sampled->is_open && !step_or_stop(runtimes, sampled, end_ns))
		return false;
	for (int tries = 0;
	     sampled->is_open && !sampled->tracker.passes && tries < MAX_LAST_TRIES;) {
		if (!sampled->is_listing)
			look(runtimes, sampled, end_ns, true);
		if (!step_or_stop(runtimes, sampled, end_ns))
			return false;
		tries += !sampled->is_listing;
	}
	return true;
}

static void extend_to_end(const struct runtimes *runtimes, struct sampled_tasks *sampled,
			  uint64_t end_ns)
{
	look(runtimes, sampled, end_ns, false);
	task_tracker_extend(&sampled->tracker,
			    (struct task_pass){ end_ns, sampled->unsampled_ns[true], true });
	if (!sampled->pass.is_quiet)
		sampled->unchanged_ns += sampled->unsampled_ns[false];
}

void task_sampler_finish(struct runtimes *runtimes, uint64_t end_ns)
{
	struct task_sampler *sampler = &runtimes->tasks;

	sampler->has_finished = true;
	while (sampler->sampled.count) {
		struct sampled_tasks *sampled = *list_last(&sampler->sampled);

		if (!make_first_pass(runtimes, sampled, end_ns))
			continue;
		if (process_memory_is_alive(&sampled->memory)) {
			if (sampled->is_open)
				extend_to_end(runtimes, sampled, end_ns);
			if (!sampled->tracker.passes)
				report_complaint(runtimes, sampled);
		}
		stop_sampling(sampler, sampled);
	}
}

void task_sampler_start_over(struct task_sampler *sampler, uint64_t start_ns)
{
	list_for_each(each, &sampler->sampled) {
		struct sampled_tasks *sampled = *each;
		struct task_tracker *tracker = &sampled->tracker;

		if (!sampled->is_open)
			continue;
		task_tracker_finish(tracker, start_ns);
		*tracker = (struct task_tracker){ tracker->sums, tracker->program, tracker->pid,
						  start_ns };
		sampled->looked_ns = start_ns;
		sampled->unsampled_ns[false] = sampled->unsampled_ns[true] = sampled->pass.ns = 0;
		sampled->unchanged_ns = sampled->busy_ns = sampled->busy_looks = 0;
		sampled->needs_pass = true;
	}
	sampler->nouns.count = 0;
	if (sampler->sums)
		task_sums_empty(sampler->sums);
}

/*
 * Decides when goroutines are read. A process gets a pass about every 20 ms, at uneven times, so
 * that the passes do not fall in step with a timer of its own. A pass is made in short steps, and
 * after each we rest for 19 times the CPU time that it took. So all processes together cost at most
 * 5% of a core, and many goroutines mean fewer passes.
 *
 * The first pass over a process costs the most, as it reads every stack. First passes have an
 * allowance of their own, so that a short recording still sees every goroutine.
 */
#include "collect/runtimes/goroutine_sampler.h"

#include "collect/collect.h"
#include "collect/os/clock.h"
#include "collect/runtimes/go_process.h"
#include "collect/runtimes/goroutine_profile.h"
#include "collect/runtimes/goroutine_reader.h"

enum {
	BUDGET_PERCENT = 5,
};

#define PASS_INTERVAL_NS (20 * NS_PER_MS)
#define FIRST_PASS_ALLOWANCE_NS (500 * NS_PER_MS)
/* A new process has no goroutines yet. The pause doubles with each try, to 2.5 s in all. */
#define FIRST_RETRY_NS (5 * NS_PER_MS)
#define LAST_RETRY_NS (1280 * NS_PER_MS)

struct goroutine_sampler {
	struct goroutine_sums sums;
	uint64_t rest_until_ns, allowance_used_ns;
	bool has_read; /* any process */
	bool finished;
};

struct sampled_process {
	struct go_process go;
	struct goroutine_reader reader;
	bool is_reading; /* its layout is known */
	uint64_t due_ns, retry_ns;
};

static struct goroutine_sampler *sampler_of(struct runtimes *runtimes)
{
	return runtimes->states[RUNTIME_GO];
}

void goroutine_sampler_free(void *state)
{
	struct goroutine_sampler *sampler = state;

	goroutine_sums_free(&sampler->sums);
	free(sampler);
}

/* Samples have no thread, state or length, so they cannot obey a choice of those. */
static bool wants_goroutines(const struct collect_options *options)
{
	return !options->live && !options->summary && !options->kernel_only &&
	       !options->tids.count && !options->state.spelled && options->min_ns <= NS_PER_US &&
	       !options->max_ns;
}

static void note_unseen(struct runtimes *runtimes, const struct runtime_process *process,
			const char *cause)
{
	runtimes_note(runtimes, "the goroutines of %s are not seen, only its threads: %s",
		      process->module->name, cause);
}

/* Its waits count until `end_ns`. */
static void stop_sampling(struct runtime_process *process, uint64_t end_ns)
{
	struct sampled_process *sampled = process->state;

	if (sampled->is_reading) {
		goroutine_reader_finish(&sampled->reader, end_ns);
		goroutine_reader_free(&sampled->reader);
	}
	go_process_close(&sampled->go);
	free(sampled);
	process->state = NULL;
}

void goroutine_sampler_detach(struct runtimes *runtimes, struct runtime_process *process)
{
	const struct sampled_process *sampled = process->state;

	if (sampled)
		stop_sampling(process, sampled->reader.listed_ns);
}

bool goroutine_sampler_attach(struct runtimes *runtimes, struct runtime_process *process)
{
	struct error error;

	if (!sampler_of(runtimes)) {
		runtimes->states[RUNTIME_GO] = allocate(1, sizeof(struct goroutine_sampler));
		goroutine_sums_init(&sampler_of(runtimes)->sums);
	}
	if (!wants_goroutines(runtimes->options) || sampler_of(runtimes)->finished)
		return true;

	struct sampled_process *sampled = process->state = allocate(1, sizeof(*sampled));

	/* The child that a Go program forks looks like its parent, until it runs its command. */
	sampled->due_ns = monotonic_ns() + FIRST_RETRY_NS;
	if (!go_process_open(&sampled->go, process->pid, process->module, process->bias, &error)) {
		note_unseen(runtimes, process, error.text);
		goroutine_sampler_detach(runtimes, process);
	}
	return true;
}

/* Returns false to give up on the process. */
static bool find_layout(struct runtimes *runtimes, struct runtime_process *process, uint64_t now_ns,
			bool is_last_try)
{
	struct sampled_process *sampled = process->state;
	struct goroutine_sampler *sampler = sampler_of(runtimes);
	const char *missing = go_layout_find(&sampled->go.layout, sampled->go.module_section);

	if (!missing) {
		goroutine_reader_init(&sampled->reader, &sampled->go.layout, &sampler->sums,
				      process->module->name, now_ns);
		sampled->reader.pid = sampled->go.pid;
		sampled->reader.shows_addresses = runtimes->options->peers;
		sampled->is_reading = sampler->has_read = true;
		return true;
	}
	sampled->retry_ns = sampled->retry_ns ? sampled->retry_ns * 2 : FIRST_RETRY_NS;
	sampled->due_ns = now_ns + sampled->retry_ns;
	if (!is_last_try && sampled->retry_ns <= LAST_RETRY_NS)
		return true;

	AUTO_FREE char *cause = format_string(
		"%s was not found in its memory; its version of Go may be too new", missing);

	if (go_process_is_alive(&sampled->go))
		note_unseen(runtimes, process, cause);
	return false;
}

static bool read_goroutines(struct runtimes *runtimes, struct runtime_process *process,
			    uint64_t now_ns)
{
	struct sampled_process *sampled = process->state;

	if (!goroutine_reader_step(&sampled->reader, now_ns)) {
		if (go_process_is_alive(&sampled->go))
			runtimes_note(
				runtimes,
				"the goroutines of %s could not be read to the end, so some of their time is missing",
				process->module->name);
		return false;
	}
	sampled->due_ns = now_ns;
	if (!sampled->reader.next)
		sampled->due_ns += PASS_INTERVAL_NS / 2 + hash_mix(0, now_ns) % PASS_INTERVAL_NS;
	return true;
}

static void step(struct runtimes *runtimes, struct runtime_process *process, uint64_t now_ns,
		 bool is_last_try)
{
	const struct sampled_process *sampled = process->state;

	if (!go_process_is_alive(&sampled->go) ||
	    !(sampled->is_reading ? read_goroutines(runtimes, process, now_ns)
				  : find_layout(runtimes, process, now_ns, is_last_try)))
		goroutine_sampler_detach(runtimes, process);
}

/* NULL unless the process is being sampled. */
static struct sampled_process *sampled_of(const struct runtime_process *process)
{
	return process->runtime == &go_runtime ? process->state : NULL;
}

/* Returns when the first process is due, or UINT64_MAX. */
static uint64_t find_next(struct runtimes *runtimes, struct runtime_process **process_ret)
{
	uint64_t due_ns = UINT64_MAX;

	list_for_each(process, &runtimes->processes) {
		if (sampled_of(*process) && sampled_of(*process)->due_ns < due_ns) {
			due_ns = sampled_of(*process)->due_ns;
			*process_ret = *process;
		}
	}
	return MAX(due_ns, sampler_of(runtimes)->rest_until_ns);
}

uint64_t goroutine_sampler_tick(struct runtimes *runtimes, uint64_t now_ns)
{
	struct goroutine_sampler *sampler = sampler_of(runtimes);
	struct runtime_process *process = NULL;
	/* An interval's recorder gets ready while the one before still records. */
	uint64_t due_ns = MAX(find_next(runtimes, &process), runtimes->options->start_ns);

	if (!process || now_ns < due_ns)
		return due_ns;

	bool is_first_pass = !sampled_of(process)->reader.passes;
	uint64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	step(runtimes, process, now_ns, false);
	cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cost_ns;
	if (is_first_pass && sampler->allowance_used_ns < FIRST_PASS_ALLOWANCE_NS)
		sampler->allowance_used_ns += cost_ns;
	else
		sampler->rest_until_ns = now_ns + cost_ns * 100 / BUDGET_PERCENT;
	return find_next(runtimes, &process);
}

void goroutine_sampler_finish(struct runtimes *runtimes, uint64_t end_ns)
{
	sampler_of(runtimes)->finished = true;
	list_for_each(process, &runtimes->processes) {
		/* No goroutine may be left out for want of time. */
		while (sampled_of(*process) && !sampled_of(*process)->reader.passes)
			step(runtimes, *process, end_ns, true);
		if (sampled_of(*process) && go_process_is_alive(&sampled_of(*process)->go))
			stop_sampling(*process, end_ns);
		else if (sampled_of(*process))
			goroutine_sampler_detach(runtimes, *process);
	}
}

bool goroutine_sampler_add_results(struct runtimes *runtimes, const struct build_input *input,
				   struct profile *profile, struct error *error)
{
	struct goroutine_sampler *sampler = sampler_of(runtimes);

	return !sampler->has_read || build_goroutine_profile(&sampler->sums, input, profile, error);
}

#include "collect/build/facts.h"

#include <sys/utsname.h>

#include "collect/raw/states.h"

enum {
	MAX_UNNAMED_FILES = 3,
};

static void describe_filters(struct recording *recording, const struct collect_options *options)
{
	recording->filters.present = true;
	recording->filters.min_ns = options->min_ns;
	recording->filters.max_ns = options->max_ns;
	if (options->state.spelled)
		recording->filters.state = printable_copy(options->state.spelled);
	if (options->user_only || options->kernel_only)
		recording->filters.frames = copy_string(options->user_only ? "user" : "kernel");
	recording->filters.no_children = options->no_children;
	recording->filters.wakers = options->wakers;
	recording->filters.wall = options->wall;
	recording->filters.summary = options->summary;
}

static void describe_stacks(struct recording *recording, const struct coverage *coverage)
{
	recording_set(recording, stacks.complete_ns, coverage->complete_ns);
	recording_set(recording, stacks.truncated_ns, coverage->truncated_ns);
	recording_set(recording, stacks.lost_ns, coverage->lost_ns);
	recording_set(recording, stacks.not_sampled_ns, coverage->not_sampled_ns);
}

static void describe_unnamed(struct recording *recording,
			     const struct stack_symbolizer *stack_symbolizer)
{
	CLEANUP(causes_free) struct causes files = {};
	const struct cause *heaviest[MAX_UNNAMED_FILES];

	stack_symbolizer_list_unnamed(stack_symbolizer, &files);
	for (size_t i = 0, count = causes_heaviest(&files, CAUSE_FILE, heaviest, MAX_UNNAMED_FILES);
	     i < count; i++)
		list_add(&recording->unnamed,
			 (struct unnamed_file){ printable_copy(heaviest[i]->name),
						heaviest[i]->amount });
}

/* Returns the number of its waits. */
static uint64_t add_thread(struct details *details, const char *id,
			   const struct thread_record *thread)
{
	struct thread_detail detail = { copy_string(id), thread->pid, thread->tid,
					printable_copy(thread->comm), .has_totals = true };
	uint64_t waits = 0;

	for (enum thread_state state = 0; state < STATE_COUNT; state++) {
		const struct state_total *total = &thread->totals[state];

		if (total->count)
			list_add(&detail.totals, (struct thread_total){ state_letter(state),
									total->count, total->ns });
		waits += state == STATE_RUNNING ? 0 : total->count;
	}
	details_add_thread(details, detail);
	return waits;
}

struct recording describe_recording(struct details *details, const struct recording_facts *facts,
				    const struct collect_options *options,
				    const struct stack_symbolizer *stack_symbolizer)
{
	const struct raw_profile *raw = stack_symbolizer->raw;
	struct utsname system;
	uint64_t waits = 0, threads = 0;

	uname(&system);
	list_for_each(thread, &raw->aggregates.threads) {
		if (thread->is_followed)
			continue;
		waits += add_thread(details, facts->id, thread);
		threads++;
	}

	struct recording recording = {
		.id = copy_string(facts->id),
		.metric = copy_string(METRIC_OFF_CPU),
		.unit = copy_string("us"),
		.version = copy_string(PROGRAM_VERSION),
		.ended_by = copy_string(facts->ended_by),
		.target = printable_copy(facts->target),
		.kernel = printable_copy(system.release),
		.label = options->label ? printable_copy(options->label) : NULL,
		.start_ns = facts->unix_start_ns,
		.sample_period_ns = options->wall ? SAMPLE_PERIOD_NS : 0,
		.whole_system = collects_whole_system(options),
	};

	recording_set(&recording, per_thread, options->per_thread);
	recording_set(&recording, duration_ns, facts->end_ns - facts->start_ns);
	recording_set(&recording, threads, threads);
	recording_set(&recording, waits, waits);
	recording_set(&recording, cost.user_space_ns, facts->own_cpu_ns);
	describe_filters(&recording, options);
	describe_stacks(&recording, &facts->coverage);
	describe_unnamed(&recording, stack_symbolizer);
	if (options->timeline) {
		recording.timeline.present = true;
		recording_set(&recording, timeline.floor_ns, raw->events.floor_ns);
		recording_set(&recording, timeline.left_out,
			      waits - MIN(waits, raw->events.list.count));
	}
	return recording;
}

#include "collect/build/facts.h"

#include <sys/utsname.h>

#include "collect/raw/states.h"

enum {
	MAX_UNNAMED_FILES = 3,
};

static void set_if_any(json_t *object, const char *key, uint64_t count)
{
	if (count)
		json_set_count(object, key, count);
}

static json_t *describe_filters(const struct collect_options *options)
{
	json_t *filters = json_object();

	set_if_any(filters, "min_ns", options->min_ns);
	set_if_any(filters, "max_ns", options->max_ns);
	if (options->state.spelled)
		json_object_set_new(filters, "state", json_printable(options->state.spelled));
	if (options->user_only || options->kernel_only)
		json_object_set_new(filters, "frames",
				    json_string(options->user_only ? "user" : "kernel"));
	if (options->no_children)
		json_object_set_new(filters, "no_children", json_true());
	if (options->wakers)
		json_object_set_new(filters, "wakers", json_true());
	if (options->wall)
		json_object_set_new(filters, "wall", json_true());
	if (options->summary)
		json_object_set_new(filters, "summary", json_true());
	return filters;
}

static json_t *describe_stacks(const struct coverage *coverage)
{
	json_t *stacks = json_object();

	json_set_count(stacks, "complete_ns", coverage->complete_ns);
	json_set_count(stacks, "truncated_ns", coverage->truncated_ns);
	json_set_count(stacks, "lost_ns", coverage->lost_ns);
	json_set_count(stacks, "not_sampled_ns", coverage->not_sampled_ns);
	return stacks;
}

static json_t *describe_unnamed(const struct stack_symbolizer *stack_symbolizer)
{
	CLEANUP(causes_free) struct causes files = {};
	const struct cause *heaviest[MAX_UNNAMED_FILES];
	json_t *array = json_array();

	stack_symbolizer_list_unnamed(stack_symbolizer, &files);
	for (size_t i = 0, count = causes_heaviest(&files, CAUSE_FILE, heaviest, MAX_UNNAMED_FILES);
	     i < count; i++)
		json_array_append_new(
			array, json_pack("{so so}", "file", json_printable(heaviest[i]->name),
					 "frame_ns", json_count(heaviest[i]->amount)));
	return array;
}

/* Returns the number of its waits. */
static uint64_t add_thread(struct details *details, const char *id,
			   const struct thread_record *thread)
{
	json_t *states = json_object();
	uint64_t waits = 0;

	for (enum thread_state state = 0; state < STATE_COUNT; state++) {
		const struct state_total *total = &thread->totals[state];

		if (total->count)
			json_object_set_new(states, (char[]){ state_letter(state), '\0' },
					    json_pack("{so so}", "count", json_count(total->count),
						      "ns", json_count(total->ns)));
		waits += state == STATE_RUNNING ? 0 : total->count;
	}
	details_add_object(
		details,
		must_have(json_pack("{ss ss so so so so}", "type", "thread", "id", id, "pid",
				    json_count(thread->pid), "tid", json_count(thread->tid), "name",
				    json_printable(thread->comm), "states", states)));
	return waits;
}

json_t *describe_recording(struct details *details, const struct recording_facts *facts,
			   const struct collect_options *options,
			   const struct stack_symbolizer *stack_symbolizer)
{
	const struct aggregates *aggregates = &stack_symbolizer->raw->aggregates;
	AUTO_JSON json_t *unnamed = describe_unnamed(stack_symbolizer);
	struct utsname system;
	uint64_t waits = 0;

	uname(&system);
	list_for_each(thread, &aggregates->threads)
		waits += add_thread(details, facts->id, thread);

	json_t *recording = must_have(json_pack(
		"{ss ss ss ss ss ss so so sb}", "type", "recording", "id", facts->id, "metric",
		METRIC_OFF_CPU, "unit", "us", "version", PROGRAM_VERSION, "ended_by",
		facts->ended_by, "target", json_printable(facts->target), "kernel",
		json_printable(system.release), "per_thread", options->per_thread));

	json_set_count(recording, "start_ns", facts->unix_start_ns);
	json_set_count(recording, "duration_ns", facts->end_ns - facts->start_ns);
	json_set_count(recording, "threads", aggregates->threads.count);
	json_set_count(recording, "waits", waits);
	json_object_set_new(recording, "filters", describe_filters(options));
	json_object_set_new(recording, "stacks", describe_stacks(&facts->coverage));
	json_object_set_new(recording, "cost",
			    json_pack("{so}", "user_space_ns", json_count(facts->own_cpu_ns)));
	if (options->timeline)
		json_object_set_new(
			recording, "timeline",
			json_pack(
				"{so so}", "floor_ns",
				json_count(stack_symbolizer->raw->events.floor_ns), "left_out",
				json_count(waits -
					   MIN(waits, stack_symbolizer->raw->events.list.count))));
	if (options->label)
		json_object_set_new(recording, "label", json_printable(options->label));
	if (options->wall)
		json_set_count(recording, "sample_period_ns", SAMPLE_PERIOD_NS);
	if (collects_whole_system(options))
		json_object_set_new(recording, "whole_system", json_true());
	if (json_array_size(unnamed))
		json_object_set(recording, "unnamed", unnamed);
	return recording;
}

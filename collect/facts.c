#include "collect/facts.h"

#include <sys/utsname.h>

#include "collect/states.h"

static void set_count(json_t *object, const char *key, uint64_t count)
{
	json_object_set_new(object, key, json_count(count));
}

static void set_if_any(json_t *object, const char *key, uint64_t count)
{
	if (count)
		set_count(object, key, count);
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
	return filters;
}

static json_t *describe_stacks(const struct coverage *coverage)
{
	json_t *stacks = json_object();

	set_count(stacks, "complete_ns", coverage->complete_ns);
	set_count(stacks, "truncated_ns", coverage->truncated_ns);
	set_count(stacks, "lost_ns", coverage->lost_ns);
	set_count(stacks, "not_sampled_ns", coverage->not_sampled_ns);
	return stacks;
}

static json_t *describe_sampling(const struct recording_facts *facts,
				 const volatile struct sampler *sampler)
{
	json_t *sampling = json_object();
	uint64_t active = sampler->active_ns;

	if (sampler->until_ns > facts->end_ns)
		active -= MIN(active, sampler->until_ns - facts->end_ns);
	set_count(sampling, "from_ns", MAX(sampler->first_ns, facts->start_ns) - facts->start_ns);
	set_count(sampling, "active_ns", MIN(active, facts->end_ns - facts->start_ns));
	set_count(sampling, "longest_period_ns", sampler->longest_period_ns);
	set_count(sampling, "estimated_ns", facts->coverage.estimated_ns);
	return sampling;
}

static json_t *describe_losses(const volatile struct counters *counters)
{
	json_t *losses = json_object();

	set_count(losses, "ring_full", counters->ring_full);
	set_count(losses, "sums_full", counters->sums_full);
	set_count(losses, "threads_untraced", counters->threads_untraced);
	set_count(losses, "thread_totals", counters->reports_lost + counters->live_threads);
	set_count(losses, "backwards_clock", counters->backwards_clock);
	return losses;
}

static json_t *describe_cost(const struct recording_facts *facts, const struct programs *programs)
{
	const volatile struct counters *counters = programs_counters(programs);
	json_t *cost = json_object();

	set_count(cost, "user_space_ns", facts->own_cpu_ns);
	set_count(cost, "capture_ns", counters->capture_ns);
	set_count(cost, "captures", counters->captures);
	set_count(cost, "misses", counters->misses);
	set_count(cost, "rules", programs_rule_count(programs));
	return cost;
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
		waits += total->count;
	}
	details_add_object(
		details,
		must_have(json_pack("{ss ss so so so so}", "type", "thread", "id", id, "pid",
				    json_count(thread->pid), "tid", json_count(thread->tid), "name",
				    json_printable(thread->comm), "states", states)));
	return waits;
}

void add_recording_details(struct details *details, const struct recording_facts *facts,
			   const struct collect_options *options, const struct intake *intake)
{
	struct utsname system;
	uint64_t waits = 0;

	uname(&system);
	list_for_each(thread, &intake->ledger.threads)
		waits += add_thread(details, facts->id, thread);

	json_t *recording = must_have(json_pack(
		"{ss ss ss ss ss ss ss so so sb}", "type", "recording", "id", facts->id, "metric",
		METRIC_OFF_CPU, "unit", "us", "version", PROGRAM_VERSION, "ended_by",
		facts->ended_by, "hook", hook_names[programs_hook(intake->programs)], "target",
		json_printable(facts->target), "kernel", json_printable(system.release),
		"per_thread", options->per_thread));

	set_count(recording, "start_ns", facts->unix_start_ns);
	set_count(recording, "duration_ns", facts->end_ns - facts->start_ns);
	set_count(recording, "threads", intake->ledger.threads.count);
	set_count(recording, "waits", waits);
	json_object_set_new(recording, "filters", describe_filters(options));
	json_object_set_new(recording, "stacks", describe_stacks(&facts->coverage));
	json_object_set_new(recording, "losses",
			    describe_losses(programs_counters(intake->programs)));
	json_object_set_new(recording, "cost", describe_cost(facts, intake->programs));
	if (facts->coverage.estimated_ns || facts->coverage.not_sampled_ns)
		json_object_set_new(recording, "sampling",
				    describe_sampling(facts, programs_sampler(intake->programs)));
	details_add_object(details, recording);
}

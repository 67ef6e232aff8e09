#include "core/formats/read/perf_metrics.h"
#include "core/rules/stack_shape.h"

#include <inttypes.h>

#define OFF_CPU_EVENT "offcpu-time*"
#define SWITCH_EVENT "sched:sched_switch"
#define ENTER_EVENTS "syscalls:sys_enter_* raw_syscalls:sys_enter"
#define EXIT_EVENTS "syscalls:sys_exit_* raw_syscalls:sys_exit"

static void measure_free(struct perf_measure *measure)
{
	list_for_each(tally, &measure->tallies)
		stats_free(&tally->stats);
	free(measure->tallies.at);
	free(measure->order.at);
	table_free(&measure->tally_of);
}

static void pairing_free(struct perf_pairing *pairing)
{
	measure_free(&pairing->measure);
	free(pairing->open.at);
	table_free(&pairing->open_of_tid);
}

void perf_measures_free(struct perf_measures *measures)
{
	list_for_each(measure, &measures->by_event)
		measure_free(measure);
	free(measures->by_event.at);
	names_free(&measures->events);
	pairing_free(&measures->by_switch_record);
	pairing_free(&measures->by_next_task);
	pairing_free(&measures->by_syscall);
}

static struct perf_tally *measure_add(const struct perf_measures *measures,
				      struct perf_measure *measure, uint32_t node, char state,
				      uint64_t amount)
{
	uint32_t number = table_get(&measure->tally_of, key_pair(node, state));

	if (!number) {
		list_add(&measure->tallies, (struct perf_tally){ .node = node, .state = state });
		number = measure->tallies.count;
		table_set(&measure->tally_of, key_pair(node, state), number);
	}

	struct perf_tally *tally = &measure->tallies.at[number - 1];

	if (measures->keeps_order)
		list_add(&measure->order, (struct occurrence){ node, amount });
	measure->overflowed |= __builtin_add_overflow(tally->sum, amount, &tally->sum);
	return tally;
}

static void open_wait(struct perf_pairing *pairing, const struct perf_sample *sample, uint32_t node)
{
	uint32_t number = table_get(&pairing->open_of_tid, sample->tid);

	if (!number) {
		list_add(&pairing->open, (struct perf_open_wait){});
		number = pairing->open.count;
		table_set(&pairing->open_of_tid, sample->tid, number);
	}
	pairing->open.at[number - 1] =
		(struct perf_open_wait){ node, sample->state, sample->time_ns };
}

static void close_wait(const struct perf_measures *measures, struct perf_pairing *pairing,
		       uint32_t tid, uint64_t now_ns)
{
	uint32_t number = table_get(&pairing->open_of_tid, tid);
	struct perf_open_wait *wait = number ? &pairing->open.at[number - 1] : NULL;

	if (!wait || !wait->node || now_ns < wait->since_ns)
		return;

	uint64_t ns = now_ns - wait->since_ns;

	stats_add_wait(
		&measure_add(measures, &pairing->measure, wait->node, wait->state, ns)->stats, ns,
		tid);
	wait->node = 0;
}

static void begin_switch(struct perf_measures *measures, const struct perf_header *header,
			 struct perf_sample *sample)
{
	struct slice state = perf_field(header->fields, "prev_state=");
	uint64_t next;

	if (state.length && strchr("RSDTI", state.at[0]))
		sample->state = state.at[0];
	if (slice_to_number(perf_field(header->fields, "next_pid="), &next))
		close_wait(measures, &measures->by_next_task, next, header->time_ns);
	/* The idle task is no waiter, but only a recording of whole CPUs shows it leaving. */
	if (header->tid)
		sample->opens = &measures->by_switch_record;
	else
		measures->whole_system = true;
}

struct perf_sample perf_begin_sample(struct perf_measures *measures,
				     const struct perf_header *header)
{
	struct perf_sample sample = { .tid = header->tid,
				      .time_ns = header->time_ns,
				      .period = header->has_period ? header->period : 1,
				      .has_period = header->has_period };

	if (header->time_ns && header->time_ns < INT64_MAX) {
		measures->first_ns = MIN(measures->first_ns ?: UINT64_MAX, header->time_ns);
		measures->last_ns = MAX(measures->last_ns, header->time_ns);
	}
	if (slice_starts(header->event, "PERF_RECORD_")) {
		if (slice_starts(header->event, "PERF_RECORD_SWITCH") &&
		    slice_starts(header->fields, "IN"))
			close_wait(measures, &measures->by_switch_record, header->tid,
				   header->time_ns);
		return sample;
	}
	sample.event = names_add(&measures->events, header->event);
	while (measures->by_event.count <= sample.event)
		list_add(&measures->by_event, (struct perf_measure){});
	if (!header->has_time || !memchr(header->event.at, ':', header->event.length))
		return sample;
	if (slice_is(header->event, SWITCH_EVENT))
		begin_switch(measures, header, &sample);
	else if (slice_matches(header->event, ENTER_EVENTS))
		sample.opens = &measures->by_syscall;
	else if (slice_matches(header->event, EXIT_EVENTS))
		close_wait(measures, &measures->by_syscall, header->tid, header->time_ns);
	return sample;
}

void perf_end_sample(struct perf_measures *measures, const struct perf_sample *sample,
		     uint32_t node)
{
	struct perf_measure *measure = &measures->by_event.at[sample->event];

	measure->has_periods |= sample->has_period;
	measure_add(measures, measure, node, 0, sample->period);
	if (sample->opens)
		open_wait(sample->opens, sample, node);
	if (sample->opens == &measures->by_switch_record)
		open_wait(&measures->by_next_task, sample, node);
}

struct choice {
	const struct perf_measure *measure;
	const struct perf_pairing *pairing;
	const char *events; /* patterns of those that it uses */
	const char *metric, *unit;
	bool from_ns;
};

static struct choice choose_event(const struct perf_measures *measures, uint32_t event)
{
	struct slice name = names_slice(&measures->events, event);
	struct choice choice = { &measures->by_event.at[event], .events = name.at,
				 .metric = name.at };

	if (slice_matches(name, OFF_CPU_EVENT) && choice.measure->has_periods)
		return (struct choice){ choice.measure, NULL, name.at, METRIC_OFF_CPU, "us", true };
	if (slice_is(name, SWITCH_EVENT))
		choice.unit = "switches";
	else if (!choice.measure->has_periods)
		choice.unit =
			slice_matches(name, "sched:* *syscalls:* block:*") ? "events" : "samples";
	else if (slice_matches(name, "cpu-clock* task-clock*"))
		choice.unit = "ns";
	else
		choice.unit = slice_find(name, "cycles") ? "cycles" : "events";
	return choice;
}

static uint32_t find_event(const struct perf_measures *measures, const char *patterns)
{
	for (size_t event = 1; event < names_limit(&measures->events); event++)
		if (slice_matches(names_slice(&measures->events, event), patterns))
			return event;
	return 0;
}

static struct choice choose(const struct perf_measures *measures)
{
	const struct perf_pairing *switches = &measures->by_switch_record,
				  *calls = &measures->by_syscall;
	uint32_t off_cpu = find_event(measures, OFF_CPU_EVENT);

	if (off_cpu)
		return choose_event(measures, off_cpu);
	/* Recorded by process, a task shows as `next` only now and then, which would mislead. */
	if (!switches->measure.tallies.count && measures->whole_system)
		switches = &measures->by_next_task;
	if (switches->measure.tallies.count)
		return (struct choice){ &switches->measure, switches, SWITCH_EVENT,
					METRIC_OFF_CPU,	    "us",     true };
	if (calls->measure.tallies.count)
		return (struct choice){ &calls->measure, calls, ENTER_EVENTS " " EXIT_EVENTS,
					"syscall-time",	 "us",	true };
	return choose_event(measures, 1);
}

static void list_events(const struct perf_measures *measures, const char *except,
			struct text *list_ret)
{
	for (size_t event = 1; event < names_limit(&measures->events); event++)
		if (!slice_matches(names_slice(&measures->events, event), except))
			text_printf(list_ret, "%s%s", list_ret->length ? ", " : "",
				    names_text(&measures->events, event));
}

static void explain(const struct perf_measures *measures, const struct choice *choice,
		    const struct reader *reader)
{
	const struct listener *listener = reader->options->listener;
	const char *name = source_name(reader->source);
	AUTO_TEXT struct text left_out = {};
	size_t still_open = 0;

	list_events(measures, choice->events, &left_out);
	if (left_out.length && !reader->options->perf_event)
		note(listener, NOTE_WARNING,
		     "%s: read %s and left out %s; --event-filter picks another event", name,
		     choice->pairing ? choice->metric : choice->events, left_out.at);
	if (!strcmp(choice->unit, "switches"))
		note(listener, NOTE_INFO,
		     "%s: it holds no durations, so the weights are counts of switches; for times, record with --switch-events and print with --show-switch-events",
		     name);
	for (size_t i = 0; choice->pairing && i < choice->pairing->open.count; i++)
		still_open += choice->pairing->open.at[i].node != 0;
	if (still_open)
		note(listener, NOTE_INFO, "%s: left out %s that had not ended when perf stopped",
		     name, format_counted(still_open, "wait").text);
}

static uint64_t weight_of(const struct choice *choice, uint64_t amount)
{
	return choice->from_ns ? scale_rounded(amount, 1, NS_PER_US) : amount;
}

static bool add_in_order(const struct choice *choice, struct reader *reader)
{
	list_for_each(sample, &choice->measure->order)
		if (!reader_add(reader, AFTER, sample->node,
				(struct decimal){ weight_of(choice, sample->weight), 0 }))
			return false;
	return true;
}

static bool add_tallies(const struct choice *choice, const char *id, struct reader *reader)
{
	struct profile *profile = reader->profile;
	CLEANUP(classifier_free) struct classifier classifier = { .names = &profile->names };
	AUTO_FREE struct path path = {};

	list_for_each(tally, &choice->measure->tallies) {
		uint64_t weight = weight_of(choice, tally->sum);
		struct stack_detail detail = { .node = tally->node,
					       .state = tally->state,
					       .kind = KIND_UNDECIDED };

		if (!reader_add(reader, AFTER, tally->node, (struct decimal){ weight, 0 }))
			return false;
		if (!tally->stats.count)
			continue;
		tree_get_path(&profile->tree, tally->node, &path);
		detail.reason = tally->state == 'R' ? REASON_PREEMPTED
						    : classify_stack(&classifier, &path).reason;
		detail.weight = weight * power_of_ten(profile->decimals);
		stats_merge(&detail.stats, &tally->stats);
		details_add_stack(&profile->sides[AFTER].details, id, detail);
	}
	return true;
}

bool perf_choose_measure(struct perf_measures *measures, struct reader *reader)
{
	const char *wanted = reader->options->perf_event, *name = source_name(reader->source);
	AUTO_FREE char *patterns = wanted ? format_string("%s %s:*", wanted, wanted) : NULL;
	uint32_t event = find_event(measures, patterns ?: "*");

	if (!event) {
		AUTO_TEXT struct text events = {};

		list_events(measures, "", &events);
		return !wanted || fail(reader->error, "%s: it has no event '%s'; it has %s", name,
				       wanted, events.length ? events.at : "none");
	}

	struct choice choice = wanted ? choose_event(measures, event) : choose(measures);

	if (choice.measure->overflowed)
		return fail(reader->error, "%s: the sum of the periods overflows 64 bits", name);

	json_t *recording = reader_describe(reader, "perf", choice.unit, choice.metric);
	AUTO_FREE char *id = format_string("perf-%" PRIx64, measures->first_ns);

	json_object_set_new(recording, "id", json_string(id));
	if (choice.pairing) {
		json_object_set_new(recording, "start_ns", json_count(measures->first_ns));
		json_object_set_new(recording, "duration_ns",
				    json_count(measures->last_ns - measures->first_ns));
	}
	details_add_object(&reader->profile->sides[AFTER].details, recording);
	explain(measures, &choice, reader);
	return measures->keeps_order ? add_in_order(&choice, reader)
				     : add_tallies(&choice, id, reader);
}

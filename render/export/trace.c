/* Chrome's trace events, for Perfetto: a slice for each wait, arrows from wakers, and a counter. */
#include <inttypes.h>

#include "core/analysis/judge/call_site.h"
#include "core/formats/json.h"
#include "core/profile/timeline.h"
#include "render/export/export.h"
#include "render/wording/caveats.h"
#include "render/wording/wording.h"

struct tracing {
	struct profile *profile;
	struct text *out;
	struct timeline timeline;
	struct hashmap pid_of, stack_written;
	char **names; /* of each stack detail's slices, as JSON */
	uint64_t arrows;
};

static struct phrase microseconds(uint64_t ns)
{
	return format_decimal(ns, 3);
}

/* Leaves the event open for more keys. */
static void begin_event(struct tracing *tracing, char phase, uint32_t tid, uint64_t ns,
			const char *name_json)
{
	text_printf(tracing->out, ",\n{\"ph\":\"%c\",\"pid\":%u,\"tid\":%u,\"ts\":%s,\"name\":%s",
		    phase, hashmap_get(&tracing->pid_of, tid) ?: tid, tid, microseconds(ns).text,
		    name_json);
}

static char *json_text(const char *string)
{
	struct text text = {};
	text_add_json_string(&text, string);
	return text_take(&text);
}

static void name_slices(struct tracing *tracing)
{
	const struct details *details = &tracing->profile->sides[AFTER].details;
	CLEANUP(classifier_free)
	struct classifier classifier = { .profile = tracing->profile };
	AUTO_FREE struct path path = {};

	tracing->names = allocate(details->stacks.count, sizeof(*tracing->names));
	list_for_each(detail, &details->stacks) {
		struct text name = {};
		tree_get_path(&tracing->profile->tree, detail->node, &path);
		struct call_site place = call_site_of(tracing->profile, &classifier, &path);
		text_printf(&name, "%s%s", reason_name(detail->reason),
			    place.function || place.callee ? ": " : "");
		add_call(&name, tracing->profile, place.function ? path.at[place.function] : 0,
			 place.callee);
		AUTO_FREE char *plain = take_unmarked(&name);
		tracing->names[detail - details->stacks.at] = json_text(plain);
	}
}

/* An arrow must begin inside a slice, and the waker was running, so it has none. */
static void add_arrow(struct tracing *tracing, const struct wait_event *wait)
{
	uint64_t woken = event_end_ns(wait) - MAX(wait->run_queue_ns, 1), id = ++tracing->arrows;

	begin_event(tracing, 'X', wait->waker_tid, woken, "\"wakes\"");
	text_printf(tracing->out, ",\"cat\":\"wake-up\",\"dur\":0,\"args\":{\"woken\":%u}}",
		    wait->tid);
	begin_event(tracing, 's', wait->waker_tid, woken, "\"wake-up\"");
	text_printf(tracing->out, ",\"cat\":\"wake-up\",\"id\":%" PRIu64 "}", id);
	begin_event(tracing, 'f', wait->tid, event_end_ns(wait) - 1, "\"wake-up\"");
	text_printf(tracing->out, ",\"cat\":\"wake-up\",\"id\":%" PRIu64 ",\"bp\":\"e\"}", id);
}

/* Perfetto ignores the format's own table of stack frames, so the stack is an argument. */
static void add_stack(struct tracing *tracing, uint32_t node)
{
	AUTO_TEXT struct text stack = {};

	profile_spell_stack(tracing->profile, node, &stack);
	AUTO_FREE char *json = json_text(text_string(&stack));
	text_printf(tracing->out, ",\"stack\":%s", json);
}

static void add_wait(struct tracing *tracing, const struct timed_wait *timed)
{
	const struct wait_event *wait = &timed->wait;
	uint32_t node = timed->detail->node;

	begin_event(
		tracing, 'X', wait->tid, wait->start_ns,
		tracing->names[timed->detail - tracing->profile->sides[AFTER].details.stacks.at]);
	text_printf(
		tracing->out,
		",\"cat\":\"off-cpu\",\"dur\":%s,\"args\":{\"preempted\":%s,\"run_queue_us\":%s,\"stack_id\":%u",
		microseconds(wait->ns).text, wait->preempted ? "true" : "false",
		microseconds(wait->run_queue_ns).text, node);
	if (wait->left_cpu != UNKNOWN_CPU)
		text_printf(tracing->out, ",\"cpu\":%u", wait->left_cpu);
	if (wait->ns >= NS_PER_MS || !hashmap_get(&tracing->stack_written, node))
		add_stack(tracing, node);
	hashmap_set(&tracing->stack_written, node, true);
	text_add_string(tracing->out, "}}");
	if (wait->waker_tid && wait->ns)
		add_arrow(tracing, wait);
}

static void add_counter(struct tracing *tracing)
{
	AUTO_FREE struct count_steps steps = {};

	timeline_count_preempted(&tracing->timeline, &steps);
	list_for_each(step, &steps) {
		begin_event(tracing, 'C', 0, step->ns, "\"preempted\"");
		text_printf(tracing->out, ",\"args\":{\"threads\":%" PRId64 "}}", step->count);
	}
}

void add_json_caveats(struct text *out, const struct profile *profile)
{
	CLEANUP(lines_free) struct lines caveats = {};

	list_export_caveats(&caveats, profile);

	AUTO_JSON json_t *array = json_lines(&caveats);

	text_add_string(out, "\"caveats\":");
	text_add_json(out, array);
}

bool export_trace(const struct analysis *analysis, struct text *out, struct error *error)
{
	struct tracing tracing = { analysis->waits->profile, out };

	if (!require_one_profile(analysis, "a trace", error) ||
	    !require_timeline(tracing.profile, "a trace", error))
		return false;
	timeline_build(&tracing.timeline, tracing.profile);
	name_slices(&tracing);
	list_for_each(lane, &tracing.timeline.lanes)
		hashmap_set(&tracing.pid_of, lane->tid, lane->pid ?: 1);

	text_add_string(
		out,
		"{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n"
		"{\"ph\":\"M\",\"pid\":0,\"tid\":0,\"name\":\"process_name\",\"args\":{\"name\":\"all traced threads\"}}");
	list_for_each(lane, &tracing.timeline.lanes) {
		AUTO_FREE char *name = json_text(lane->name);
		for (int kind = 0; kind <= (lane->pid == lane->tid); kind++) {
			begin_event(&tracing, 'M', lane->tid, 0,
				    kind ? "\"process_name\"" : "\"thread_name\"");
			text_printf(out, ",\"args\":{\"name\":%s}}", name);
		}
		list_for_each(timed, lane)
			add_wait(&tracing, timed);
	}
	add_counter(&tracing);
	text_add_string(out, "\n],\"otherData\":{");
	add_json_caveats(out, tracing.profile);
	text_add_string(out, "}}\n");

	for (size_t i = 0; i < tracing.profile->sides[AFTER].details.stacks.count; i++)
		free(tracing.names[i]);
	free(tracing.names);
	hashmap_free(&tracing.pid_of);
	hashmap_free(&tracing.stack_written);
	timeline_free(&tracing.timeline);
	return true;
}

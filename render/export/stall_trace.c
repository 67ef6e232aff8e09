#include "render/export/stall_trace.h"

#include "core/formats/json.h"
#include "core/profile/frame.h"
#include "render/wording/caveats.h"

/* hud's numbers for how an event was found. */
enum {
	FOUND_BY_SCHEDULER = 2,
	FOUND_BY_SAMPLING = 4,
};

#define OPENING "{\"traceEvents\":[\n"

static void write_event(struct stall_trace *trace, json_t *owned, const char *separator)
{
	AUTO_TEXT struct text text = {};

	text_add_json(&text, must_have(owned));
	fprintf(trace->out, "%s%s", separator, text.at);
	json_decref(owned);
}

static uint32_t worker_number(struct stall_trace *trace, const struct stall *stall)
{
	uint32_t number = hashmap_get(&trace->worker_of_tid, stall->tid);
	if (number)
		return number - 1;

	number = trace->worker_of_tid.count;
	hashmap_set(&trace->worker_of_tid, stall->tid, number + 1);
	write_event(trace,
		    json_pack("{ss ss ss si si si s{so}}", "name", "thread_name", "cat", "", "ph",
			      "M", "ts", 0, "pid", stall->pid, "tid", stall->tid, "args", "name",
			      json_sprintf("Worker %u", number)),
		    number ? ",\n" : OPENING);
	return number;
}

static json_t *stack_json(const struct profile *stacks, uint32_t node)
{
	AUTO_TEXT struct text folded = {};

	profile_spell_stack(stacks, node, &folded);
	return json_string(text_string(&folded));
}

void stall_trace_add(struct stall_trace *trace, const struct stall_log *log,
		     const struct stall *stall)
{
	uint32_t callee, function = stall_function(log, log->classifier, stall, &callee);
	struct slice name = frame_function(slice_of(profile_true_name(log->stacks, function)));
	json_t *arguments = json_pack(
		"{si si si ss so sb so}", "worker_id", worker_number(trace, stall), "cpu_id",
		stall->cpu, "detection_method",
		stall->reason == REASON_RUNNING ? FOUND_BY_SAMPLING : FOUND_BY_SCHEDULER, "kind",
		stall_kind_name(stall->reason), "duration_ns", json_count(stall->ns), "ended",
		!stall->is_open, "stack", stack_json(log->stacks, stall->node));

	if (stall->line) {
		json_object_set_new(arguments, "file",
				    json_string(profile_true_name(log->stacks, stall->file)));
		json_set_count(arguments, "line", stall->line);
	}
	for (int end = 0; end <= 1; end++)
		write_event(trace,
			    json_pack("{ss% ss ss sf si si so}", "name", name.at, name.length,
				      "cat", "execution", "ph", end ? "E" : "B", "ts",
				      (double)(stall->end_ns - (end ? 0 : stall->ns)) / NS_PER_US,
				      "pid", stall->pid, "tid", stall->tid, "args",
				      end ? json_object() : arguments),
			    ",\n");
}

/* The export holds every stall since the start, whatever the log has let go of. */
static json_t *describe_export(const struct stall_log *log)
{
	AUTO_PROFILE struct profile *profile = profile_new();
	struct recording recording = stall_log_recording(log);
	CLEANUP(lines_free) struct lines caveats = {};

	recording.losses.old_stalls = 0;
	details_add_recording(&profile->sides[AFTER].details, recording);
	list_export_caveats(&caveats, profile);
	return json_pack("{ss ss so so so so s{so} so}", "target", log->target, "workers",
			 loop_names[log->loop], "threads", json_count(log->workers.count),
			 "start_ns", json_count(log->unix_start_ns), "duration_ns",
			 json_count(log->now_ns), "threshold_ns", json_count(log->threshold_ns),
			 "losses", "live_waits", json_count(recording.losses.live_waits), "caveats",
			 json_lines(&caveats));
}

void stall_trace_end(struct stall_trace *trace, const struct stall_log *log)
{
	fputs(trace->worker_of_tid.count ? "" : OPENING, trace->out);
	write_event(trace, describe_export(log), "\n],\"displayTimeUnit\":\"ms\",\"otherData\":");
	fputs("}\n", trace->out);
	hashmap_free(&trace->worker_of_tid);
}

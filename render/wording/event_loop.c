#include "render/wording/event_loop.h"

#include "render/wording/wording.h"

enum {
	LEAST_REPEATS = 3,
};

enum fault {
	FAULT_IO,
	FAULT_SLEEP,
	FAULT_MUTEX,
	FAULT_COMPUTING,
	FAULT_DEPENDENCY,
	FAULT_NONE,
};

static const struct {
	const char *tokio, *other;
} fixes[FAULT_NONE] = {
	[FAULT_IO] = { "This is synchronous I/O on a worker. Use tokio::fs or tokio::net, or move it into spawn_blocking.",
		       "This is synchronous I/O in the event loop. Make it asynchronous, or hand it to a pool of threads." },
	[FAULT_SLEEP] = { "This sleep holds the worker, and every task on it. Await tokio::time::sleep instead.",
			  "This sleep holds the whole event loop. Set a timer instead." },
	[FAULT_MUTEX] = { "A blocking lock holds the worker. Hold it only briefly and never across I/O, or await a tokio::sync::Mutex.",
			  "A blocking lock holds the event loop. Keep its holders brief, or pass a message instead." },
	[FAULT_COMPUTING] = { "It computes without yielding. Move it into spawn_blocking, or await yield_now() between its parts.",
			      "It computes without returning to the event loop. Do it in slices, or on a pool of threads." },
	[FAULT_DEPENDENCY] = { "The dependency blocks. Use its async interface, or wrap the call in spawn_blocking.",
			       "The dependency blocks. Use its asynchronous interface, or call it from a pool of threads." },
};

static enum loop loop_of(const struct analysis *analysis, const struct finding *finding)
{
	for (enum loop loop = 1; !finding->loop && analysis->waits->workers && loop < LOOP_COUNT;
	     loop++)
		if (!strcmp(analysis->waits->workers, loop_names[loop]))
			return loop;
	return finding->loop;
}

static enum fault fault_of(const struct finding *finding)
{
	if (finding->kind != KIND_STALL || reason_is_cpu_wait(finding->reason))
		return FAULT_NONE;
	if (finding->dependency_caller)
		return FAULT_DEPENDENCY;
	switch (finding->reason) {
	case REASON_DISK:
	case REASON_NETWORK:
	case REASON_PIPE:
	case REASON_POLL:
		return FAULT_IO;
	case REASON_SLEEP:
		return FAULT_SLEEP;
	case REASON_LOCK:
		return FAULT_MUTEX;
	case REASON_RUNNING:
		return FAULT_COMPUTING;
	default:
		return FAULT_NONE;
	}
}

static bool is_one_off_preemption(const struct analysis *analysis, const struct finding *finding)
{
	return analysis->waits->workers && reason_is_cpu_wait(finding->reason) &&
	       finding->sides[AFTER].stats.count < LEAST_REPEATS;
}

const char *async_advice(const struct analysis *analysis, const struct finding *finding)
{
	enum loop loop = loop_of(analysis, finding);
	enum fault fault = fault_of(finding);

	if (is_one_off_preemption(analysis, finding))
		return "Nothing, unless it comes back: every shared host preempts a thread now and then.";
	if (!loop || fault == FAULT_NONE)
		return NULL;
	return loop == LOOP_TOKIO ? fixes[fault].tokio : fixes[fault].other;
}

void add_async_figures(struct text *text, const struct analysis *analysis,
		       const struct finding *finding)
{
	if (is_one_off_preemption(analysis, finding))
		text_add_string(text, " This is one-off preemption, and no fault of the code.");
	else if (analysis->waits->workers && fault_of(finding) != FAULT_NONE &&
		 finding->sides[AFTER].stats.count >= LEAST_REPEATS)
		text_add_string(text, " It repeats in one place, so the code is the cause.");
	if (loop_of(analysis, finding) && fault_of(finding) == FAULT_DEPENDENCY) {
		text_add_string(text, " It is inside a dependency, which ");
		add_name(text, analysis->waits->profile, finding->dependency_caller);
		text_add_string(text, " calls.");
	}
}

/* Watching a target for stalls, as they happen. */
#pragma once

#include "collect/collect.h"
#include "core/analysis/judge/stall_log.h"

struct monitor;

struct monitor_options {
	uint64_t window_ns; /* 0 keeps all */
	/* Optional. Called once for each stall, when it has ended or tracing has. */
	void (*on_stall)(void *context, const struct stall_log *log, const struct stall *stall);
	void *context;
};

/* The options must outlive it, and have `live` set. A change of their threshold takes hold by
 * itself. */
struct monitor *monitor_open(const struct collect_options *options,
			     const struct monitor_options *more, const struct listener *listener,
			     struct error *error);

/* As session_run(). Once it has said what ended the tracing, the log no longer changes. */
const char *monitor_run(struct monitor *monitor, uint64_t for_ns, int fd);
/* Ends the tracing, if that still goes on. */
void monitor_stop(struct monitor *monitor);

/* Brings the log up to date. It stays the monitor's. */
const struct stall_log *monitor_log(struct monitor *monitor);

void monitor_close(struct monitor *monitor);

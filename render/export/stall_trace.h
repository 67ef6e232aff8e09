/* Stalls as hud's trace JSON: a pair of B and E events for each. It is written as they come. */
#pragma once

#include "core/analysis/judge/stall_log.h"

/* Zero it, and set the file. */
struct stall_trace {
	FILE *out;
	struct hashmap worker_of_tid;
};

void stall_trace_add(struct stall_trace *trace, const struct stall_log *log,
		     const struct stall *stall);
/* Also frees it, but for the file. */
void stall_trace_end(struct stall_trace *trace, const struct stall_log *log);

/* The stalls that the live view knows of, in bounded memory. */
#pragma once

#include "core/profile/profile.h"
#include "core/rules/stack_shape.h"

struct stall {
	uint64_t end_ns; /* from the start of tracing */
	uint64_t ns;
	uint64_t count, longest_ns; /* past the limit, old stalls with one stack are merged */
	uint32_t pid, tid, cpu;
	uint32_t node;	     /* its stack, whose root is the thread's name */
	uint32_t file, line; /* a name, or 0: the source file of its function, or else the binary */
	enum reason reason;
	bool is_open; /* it has not ended yet */
};

struct worker {
	uint32_t pid, tid;
	char name[64]; /* printable */
};

struct stall_log {
	struct profile *stacks; /* only its names and its tree */
	LIST(struct stall) stalls;
	LIST(struct worker) workers;
	uint64_t exited_workers; /* that are no longer in that list */
	enum loop loop;
	char *target;
	uint64_t unix_start_ns, from_ns, now_ns, threshold_ns;
	uint64_t lost;	  /* waits that found no room in the kernel, and stalls that were dropped */
	uint64_t dropped; /* the latter, which were reported as they came */
	/* Of the stacks, once a stall was added. A new one for each stall would be far too slow. */
	struct classifier *classifier;
};

void stall_log_free(struct stall_log *log);

/* When it began. Of merged stalls, that is known only roughly. */
static inline uint64_t stall_unix_start_ns(const struct stall_log *log, const struct stall *stall)
{
	return log->unix_start_ns + stall->end_ns - MIN(stall->end_ns, stall->longest_ns);
}

/* A stall's stack must be in the log's tree. */
void stall_log_add(struct stall_log *log, struct stall stall);

/* Forgets what ended before a time, and the stalls that were open. */
void stall_log_age(struct stall_log *log, uint64_t from_ns);

/*
 * Replaces `copy` with the stalls that reach the threshold, clipped to the log's window, in a tree
 * of their own. The filter, unless it is empty, must be part of a frame, the file or the reason.
 */
void stall_log_copy(struct stall_log *copy, const struct stall_log *log, uint64_t threshold_ns,
		    const char *filter);

/* The program's own function nearest to the stall, or else what that called, or the thread. The
 * callee may be 0. */
uint32_t stall_function(const struct stall_log *log, struct classifier *classifier,
			const struct stall *stall, uint32_t *callee_ret);

/* For a picture or a report. Without `whole_stacks`, library and kernel frames go. */
struct profile *stall_log_profile(const struct stall_log *log, bool whole_stacks);

/* "computing" where a report says "running". */
const char *stall_kind_name(enum reason reason);

/* Describes the stalls that the log holds now. The caller frees it. */
struct recording stall_log_recording(const struct stall_log *log);

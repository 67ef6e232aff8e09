/* Recording: from a choice of targets to a profile. */
#pragma once

#include <sys/types.h>

#include "core/profile.h"

enum hook {
	HOOK_AUTOMATIC,
	HOOK_RESUME_TRACEPOINT,
	HOOK_KPROBE,
	HOOK_SWITCH_OUT,
	HOOK_COUNT,
};

extern const char *const hook_names[HOOK_COUNT];

struct state_filter {
	uint32_t states; /* a bit for each of the collector's states */
	uint32_t kernel_mask;
	const char *spelled; /* NULL keeps every state */
};

/* Takes bcc's bit mask, or names such as "D" and "S,R". The text must outlive the filter. */
bool state_filter_parse(const char *text, struct state_filter *filter_ret);

struct collect_options {
	LIST(pid_t) pids, tids;
	char *const *command; /* NULL-terminated, or NULL */
	const char *command_user;
	bool command_output_to_stderr;
	bool no_children;

	uint64_t duration_ns; /* 0 for no limit */
	int stop_fd;	      /* the recording ends when this is readable */

	uint64_t min_ns, max_ns; /* a max_ns of 0 is no limit */
	struct state_filter state;
	bool user_only, kernel_only;
	bool exact;
	bool per_thread;
	enum hook hook;
};

struct command_outcome {
	bool failed; /* by itself, not because the recording ended it */
	int wait_status;
};

struct profile *collect(const struct collect_options *options, const struct listener *listener,
			struct command_outcome *outcome_ret, struct error *error);

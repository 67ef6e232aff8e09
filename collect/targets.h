/* The processes and threads that were asked for: checked, described, and watched for their exit. */
#pragma once

#include "collect/collect.h"

struct targets {
	LIST(int) handles; /* a pidfd for each process that has not exited */
	bool has_threads;
	struct text description;
};

bool targets_open(struct targets *targets, const struct collect_options *options,
		  struct error *error);
bool targets_watch(struct targets *targets, pid_t pid, struct error *error);
void targets_free(struct targets *targets);

/* Forgets the processes that have exited, reaped or not. Returns a handle to wait on, or -1. */
int targets_next_handle(struct targets *targets);

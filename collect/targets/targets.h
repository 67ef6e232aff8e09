/* What was asked for: found, checked, described, and watched for its exit. */
#pragma once

#include "collect/collect.h"
#include "collect/targets/cgroup.h"

struct targets {
	enum scope scope;
	struct ids pids, tids; /* with SCOPE_LISTED */
	struct cgroup cgroup;
	LIST(int) handles; /* a pidfd for each process that has not exited */
	struct text description;
};

bool targets_open(struct targets *targets, const struct collect_options *options,
		  const struct listener *listener, struct error *error);
bool targets_add_process(struct targets *targets, pid_t pid, struct error *error);
void targets_free(struct targets *targets);

/* Forgets the processes that have exited, reaped or not. Returns a handle to wait on, or -1. */
int targets_next_handle(struct targets *targets);

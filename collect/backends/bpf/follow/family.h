/* Which processes go with one that is to be followed, and what they are called. */
#pragma once

#include "collect/targets/targets.h"

struct family {
	pid_t root;
	bool with_children;
	char program[COMM_SIZE];
};

/* Fails if it has gone, or is not ours to trace. With `whole_server`, it goes up to the master. */
bool find_family(pid_t pid, bool whole_server, const struct targets *targets,
		 struct family *family_ret);

/* The name that it was started by, which no title changes. For the caller to free, or NULL. */
char *read_started_name(pid_t pid);

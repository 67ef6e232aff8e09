/* A process or a thread, as /proc shows it. */
#pragma once

#include "collect/os/files.h"

struct task_status {
	char name[64];
	pid_t process, parent;
	pid_t inner_id; /* in its own PID namespace */
	uid_t owner;
	uint64_t caught_signals;
	char state;	  /* as in ps */
	uint64_t threads; /* of its process */
	uint64_t voluntary_switches, forced_switches;
};

bool read_task_status(pid_t id, struct task_status *status_ret);

static inline bool task_has_exited(const struct task_status *status)
{
	return status->state == 'Z' || status->state == 'X';
}

/* The file that it executes, for the caller to free, or NULL. */
char *read_program_path(pid_t pid);

bool task_descends_from(pid_t pid, pid_t ancestor);

/* The one process with this name from which all others of the name descend. */
bool find_process_named(const char *name, pid_t *pid_ret, struct error *error);

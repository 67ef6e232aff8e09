/* From the descriptor that a task waits for to what the kernel programs know of that socket. */
#pragma once

#include "collect/tasks/source.h"

struct raw_profile;

/* Zeroed at first. */
struct task_sockets {
	struct hashmap inode_of_wait; /* of the last pass */
};

void task_sockets_free(struct task_sockets *sockets);

/* Sets the evidence and the peer of the tasks that have sockets, where those are known. */
void task_sockets_describe(struct task_sockets *sockets, struct task_list *list,
			   const struct task_process *process, const struct raw_profile *raw);

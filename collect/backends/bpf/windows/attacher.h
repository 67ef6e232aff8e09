/*
 * Attaches and detaches the hooks in a thread of its own. Soon after anybody has removed a
 * tracepoint's last hook, the kernel makes a new one wait for RCU. That takes tens of milliseconds
 * or more, and the polls must go on meanwhile.
 */
#pragma once

#include <pthread.h>

#include "collect/backends/bpf/programs.h"

/* Zeroed, it has no thread yet, and the hooks are attached. */
struct attacher {
	struct programs *programs;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	bool has_thread, is_ending;
	bool wants_detached, is_detached, has_failed;
	struct error error;
	uint64_t cpu_ns;
};

/* Returns false if no thread can be started. */
bool attacher_start(struct attacher *attacher, struct programs *programs);
void attacher_end(struct attacher *attacher);

void attacher_detach(struct attacher *attacher);

enum attaching {
	ATTACHED,
	STILL_ATTACHING,
	NOT_ATTACHED,
};

enum attaching attacher_attach(struct attacher *attacher, uint64_t patience_ns,
			       struct error *error);

/* What its thread has used since the last call. */
uint64_t attacher_take_cpu_ns(struct attacher *attacher);

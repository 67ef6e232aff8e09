/* What the back ends without BPF share: finding threads, looking at blocked ones, and counting
 * waits. */
#pragma once

#include "collect/backends/backend.h"

/* A look at a blocked thread, which never stops it. */
struct snapshot {
	uint64_t stack; /* an id in the aggregates, or 0 */
	uint64_t mutex; /* the address of the one that it waits for, or 0 */
	uint64_t from_ns, to_ns;
};

/* Counters of /proc/TID/schedstat. */
struct schedule {
	uint64_t run_ns, queued_ns, turns;
};

struct watched {
	struct thread_record record;
	bool whole_process, gone;

	/* The wait that it is in. */
	uint64_t since_ns; /* or 0 */
	enum thread_state state;
	bool newborn, assumed;
	struct snapshot snapshot;

	/* For polling: the last reading, and the time that no reading has explained yet. */
	struct schedule schedule;
	uint64_t polled_ns, seen_ns;
	int64_t unexplained_ns;
};

struct watch {
	struct backend_input backend_input;
	LIST(struct watched *) threads; /* those that are gone leave in watch_sweep() */
	struct hashmap thread_of_tid;
	struct hashmap processes; /* whether each that was met is a target */
	uint32_t last_serial;
	uint64_t start_ns, end_ns;
	bool stacks_are_barred;
};

/* Fails unless we may read every target's memory map. Finds no thread yet. */
bool watch_open(struct watch *watch_ret, const struct backend_input *backend_input,
		struct error *error);
void watch_start(struct watch *watch, uint64_t start_ns, uint64_t end_ns);
void watch_free(struct watch *watch);

/* Adds the targets' threads that are new, at the end of the list. */
void watch_scan(struct watch *watch);
struct watched *watch_add(struct watch *watch, uint32_t pid, uint32_t tid, bool whole_process);
/* NULL for a thread that is not watched. */
struct watched *watch_find(const struct watch *watch, uint32_t tid);

bool watch_read_file(const struct watched *thread, const char *name, struct text *text_ret);
/* Reads the thread's name too. Fails if it has exited. */
bool watch_read_state(struct watch *watch, struct watched *thread, enum thread_state *state_ret);
void watch_rename(struct watch *watch, struct watched *thread, const char *name);

/* Replaces the thread's glimpse. That has no stack if the thread ran, or may not be read. */
void watch_snapshot(struct watch *watch, struct watched *thread);

struct ended_wait {
	enum thread_state state;
	uint64_t stack; /* 0 if it was not seen */
	uint64_t ns, end_ns;
	uint32_t cpu;
	bool is_open; /* the recording ended, not the wait */
};

/* Unless the filters leave it out. */
void watch_count(struct watch *watch, struct watched *thread, const struct ended_wait *wait);

/* Enters the threads that are gone in the raw profile. */
void watch_sweep(struct watch *watch);
/* The same for all the others, once their open waits are counted. */
void watch_close(struct watch *watch);

/* When to look again, so that looking takes no more than a tenth of a CPU. */
uint64_t next_look_ns(uint64_t busy_ns);

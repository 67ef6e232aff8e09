/*
 * How the recorder shares a CPU with its targets. Draining the ring cannot wait, even behind
 * thousands of runnable threads. Loading and building can, and must not hold a request up.
 *
 * Both calls act on the calling thread, and so on the threads that it starts later. Without
 * CAP_SYS_NICE they leave the priority as it is.
 */
#pragma once

enum {
	DRAINING_NICENESS = -15,
};

void priority_for_draining(void);

/*
 * An ordinary priority. Behind a crowd of runnable threads that would make no progress, so until
 * the next priority_for_draining(), all threads that do not drain follow bulk_niceness().
 */
void priority_for_bulk_work(void);

/* The niceness that gets at most half of a CPU against so many threads of niceness 0. */
int bulk_niceness(long rivals_per_cpu);

/* When each stack of a picture was waiting, for the report's timeline and its choice of a range. */
#pragma once

#include "core/analysis/judge/classify.h"

/* A wait is two of these: blocked until it is woken, and then waiting for a CPU. */
struct interval {
	uint64_t start_ns, ns; /* from the start of the first recording */
	uint32_t tid;
	const struct classified_stack *wait;
};

struct intervals {
	struct interval *at;
	size_t count, capacity;
};

/* `unfiltered` is the profile from before any filter, or NULL if there was none. */
void intervals_gather(struct intervals *intervals_ret, const struct waits *waits,
		      const struct profile *unfiltered);

/* Keeps what fits in so many bytes of text: stalls before idle time, and long before short. */
void intervals_cut(struct intervals *intervals, size_t room);

/*
 * Writes ";STACK:TID" for each stack and thread, and " GAP,LENGTH" for each of their intervals.
 * Numbers are in base 36. STACK counts the waits that have a weight, and GAP is the time since the
 * start of the interval before.
 */
void intervals_write(struct text *text, struct intervals *intervals, const struct waits *waits);

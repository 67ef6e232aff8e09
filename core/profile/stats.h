/* How many waits there were, how long, in which threads, and on what. */
#pragma once

#include "core/profile/causes.h"

/* Waits of about one length: there are four bins to each power of two. */
struct length_bin {
	uint64_t mean_ns, count;
	uint64_t total_ns; /* set on adding: merging means would round, and so depend on order */
};

enum {
	UNKNOWN_CPU = 0xffff,
	MAX_LATENCY_PARTS = 256, /* as many as there are bins */
};

/* One wait, as --timeline keeps it. */
struct wait_event {
	uint64_t start_ns; /* from the start of its recording */
	uint64_t ns, run_queue_ns;
	uint32_t tid, waker_tid; /* 0 if no thread is known to have woken it */
	uint16_t left_cpu, resumed_cpu;
	bool preempted; /* it left the CPU while still runnable */
};

/* The time of those waits that were part of requests of about one latency. */
struct latency_part {
	uint64_t latency_ns; /* the least of the bin; there are four bins to each power of two */
	uint64_t ns; /* estimated where waits were sampled; it includes time on the run queue */
	uint64_t requests;	   /* that had such a wait with a stack; 0 if that is not known */
	uint64_t total_latency_ns; /* of those; the same */
};

/* Zeroed stats hold no waits. */
struct wait_stats {
	uint64_t count, longest_ns, run_queue_ns;
	bool estimated;
	bool has_fine_bins; /* eight to each power of two, as for the latency of requests */
	LIST(struct length_bin) histogram; /* in order of length */
	LIST(uint32_t) tids;		   /* in order */
	struct causes causes;
	LIST(struct latency_part) by_latency; /* in order */
	LIST(struct wait_event) events;
};

void stats_free(struct wait_stats *stats);

/* The least length in the bin that holds this one. */
uint64_t least_of_bin(uint64_t ns);

/* Adds to the histogram alone. */
void stats_add_bin(struct wait_stats *stats, struct length_bin bin);
void stats_add_latency_part(struct wait_stats *stats, struct latency_part part);
void stats_add_wait(struct wait_stats *stats, uint64_t ns, uint32_t tid);
void stats_add_thread(struct wait_stats *stats, uint32_t tid);
void stats_merge(struct wait_stats *into, const struct wait_stats *from);

/* The mean of the bin that holds the quantile: within a fifth of the true value, or a ninth. */
uint64_t stats_quantile(const struct wait_stats *stats, double quantile);

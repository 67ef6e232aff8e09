/* The latencies of the same requests on both sides: their mean and their high percentiles. */
#pragma once

#include "core/analysis/compare/ratio.h"

/* What makes the latencies vary from run to run. */
struct conditions {
	double drift, error_of_windows;		 /* as shares */
	double mean_ns, running_ns, cpu_wait_ns; /* of each of the service's requests */
	double share_lost_to_others;		 /* of the last */
	double clustering; /* how many requests in a row count as one, since they were slow together
			    */
};

struct run_of_requests {
	uint32_t recording;
	struct wait_stats lengths;
};

struct request_set {
	struct wait_stats lengths;
	double total_ns;
	LIST(struct run_of_requests) runs;
	double steps,
		step_squares; /* of their series, and how far those are from their runs' means */
	struct conditions conditions;
};

struct request_sets {
	uint32_t service, handler; /* as in struct latency */
	struct request_set sides[SIDE_COUNT];
};

void request_sets_free(struct request_sets *sets);
void request_set_add(struct request_set *set, uint32_t recording, struct length_bin bin);
/* Of one run. */
void request_set_add_series(struct request_set *set, const struct time_series *series);

static inline double request_set_mean_ns(const struct request_set *set)
{
	return set->total_ns / (double)MAX(set->lengths.count, 1);
}

/* From how much more the seconds differ than their requests would by chance. At least 1. */
double clustering_of(const struct request_set *set);

/* In nanoseconds for each request. It is below 0 if BEFORE had the busier machine. */
double growth_from_machine(const struct conditions *before, const struct conditions *after);

/* Adds the mean, and then each percentile that has enough requests above it. */
void add_latencies(struct latencies *latencies, const struct request_sets *sets);

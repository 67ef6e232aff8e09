/* What users feel: the latency of each service's and each handler's requests, or a job's time. */
#pragma once

#include "core/analysis/compare/noise.h"

/* `stalls` is the stall time of both sides. */
void compare_latencies(struct comparison *comparison, const struct noise *noise,
		       const struct measured_pair *stalls);

/* The mean of all of a service's requests, or the time of a job. NULL if that is not compared. */
const struct latency *latency_of_service(const struct comparison *comparison, uint32_t service);

/* The share of a side's waiting for a CPU in which another program had it. */
double share_lost_to_others(const struct profile *profile, enum side_index side);

/* To this peer, for each of the account's requests. */
double calls_for_each_request(const struct account *account, const char *peer);
/* Whether they differ by more than another mix of the same requests would explain. */
bool calls_differ(double before, double after);

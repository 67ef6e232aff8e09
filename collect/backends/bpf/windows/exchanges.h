/*
 * From the exchanges in the samples to those that nobody saw. Time would be a poor measure, since
 * the hooks slow a busy service down. So a sample is scaled by something that the kernel counts
 * all the time: TCP's segments, else the writes of the threads that use sockets, else their
 * switches. The hooks change the last a little.
 */
#pragma once

#include "bpf/shared/evidence.h"
#include "core/util/base.h"

enum measure {
	MEASURE_SEGMENTS,
	MEASURE_WRITES,
	MEASURE_SWITCHES,
	MEASURE_TIME,
	MEASURE_COUNT,
};

enum {
	TOTALS_WORDS = sizeof(struct endpoint_totals) / sizeof(__u64)
};

/* How far the samples' means are assumed to differ, until a few show that themselves. */
static const double assumed_spread_of_samples = 0.25;

/* For one endpoint. Zeroed, it has seen nothing. */
struct exchange_estimate {
	struct endpoint_totals read;		   /* the kernel's samples, at the last one's end */
	struct activity activities[MEASURE_COUNT]; /* likewise */
	/* The recent samples, and their activities. The last weighs most. */
	double recent[TOTALS_WORDS], recent_activities[MEASURE_COUNT];
	enum measure measure;
	double settled[TOTALS_WORDS]; /* the estimate up to those activities */
	/* Of the samples' mean lengths. */
	double samples, sum_of_means, sum_of_squares;
};

/* These take the kernel's figures so far. */
void exchanges_take_sample(struct exchange_estimate *estimate,
			   const struct endpoint_totals *samples,
			   const struct activity activities[MEASURE_COUNT]);
/* At the end of an interval, so that the next sample does not revise what has been written. */
void exchanges_settle(struct exchange_estimate *estimate,
		      const struct activity activities[MEASURE_COUNT]);
void exchanges_add_estimate(const struct exchange_estimate *estimate,
			    const struct activity activities[MEASURE_COUNT],
			    struct endpoint_totals *totals);

/* How many exchanges were seen in samples, and for how many they stand. */
double exchanges_sampled(const struct exchange_estimate *estimate);
double exchanges_estimated(const struct exchange_estimate *estimate);
/* The standard error of their mean length, as a share of it. */
double exchanges_error(const struct exchange_estimate *estimate);
void exchanges_forget_error(struct exchange_estimate *estimate);

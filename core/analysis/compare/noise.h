/* How much of a change in some waits may be chance. */
#pragma once

#include "core/analysis/account/runs.h"
#include "core/analysis/account/scale.h"
#include "core/analysis/compare/ratio.h"

/* Of a side that was recorded in windows. */
struct window_noise {
	double error;  /* of a mean, as a share; else 0 */
	double weight; /* for how many each that was seen stands; else 1 */
};

struct window_noise window_noise_of(const struct details *details);

struct noise {
	const struct waits *waits;
	const struct scale *scale;
	struct {
		struct runs runs;
		double duration_ns, sampling_period_ns;
		struct window_noise windows;
		double slow_requests; /* their number, if the side holds no others */
	} sides[SIDE_COUNT];
	/* The change in waiting for a CPU, as a share of the stalls that it may have drawn out. */
	double crowding;
};

/* By what share its length is assumed to differ from one run to the next. */
double drift_of_part(const struct request_part *part);

void noise_init(struct noise *noise_ret, const struct waits *waits, const struct scale *scale);
void noise_free(struct noise *noise);

/* `waits` may be the tasks that came with the noise's own. */
void tally_add_wait(struct tally *tally, const struct noise *noise, const struct waits *waits,
		    const struct classified_stack *wait);
/* Counts these calls to a peer. */
void tally_add_calls(struct tally *tally, const struct noise *noise, enum side_index side,
		     const struct endpoint *calls);
/* Counts all of a side's answered calls to a peer. Returns the time of those still open. */
double tally_add_calls_to(struct tally *tally, const struct noise *noise, enum side_index side,
			  const char *peer);
/* Time whose lengths are not known, in the recording with this id. */
void tally_add_sample(struct tally *tally, const struct noise *noise, enum side_index side,
		      const char *recording, double weight);
void tally_merge(struct tally *into, const struct tally *from);
/* Keeps its proportions. */
void tally_set_weight(struct tally *tally, double weight);

/* The change in some kinds of wait together. Zeroed, it has none. */
struct change_sum {
	struct tally tallies[SIDE_COUNT];
	/* Variances, and the square of a margin, which add up since they are independent. */
	double chance[SIDE_COUNT], drift[SIDE_COUNT], from_counts;
	double drawn_out; /* by the machine's other work */
};

void change_sum_free(struct change_sum *sum);
void change_sum_add(struct change_sum *sum, const struct noise *noise, enum reason reason,
		    const struct tally *before, const struct tally *after);
/* For the caller to free. */
struct measured_pair measure_sum(const struct change_sum *sum, const struct noise *noise);

/* The same for one kind. */
struct change change_between(const struct noise *noise, enum reason reason,
			     const struct tally *before, const struct tally *after);

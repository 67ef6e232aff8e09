/* The figures that a finding has only in a comparison. */
#pragma once

#include "core/util/base.h"

/* What is known of some waits of one side. A zeroed tally is empty. */
struct tally {
	double weight;
	double count, ns, squares; /* from their histograms: the sums of lengths, and of squares */
	double short_ns;	   /* the time of those that were sampled, and could be missed */
	double estimated_ns;	   /* of stacks with any waits that were sampled */
	double task_ns, task_samples; /* of tasks, whose waits have no lengths */
	double threads;
	double drift;	     /* from run to run, as a share, if its lengths do not tell */
	LIST(double) by_run; /* the weight, as far as its runs are known */
};

static inline void tally_free(struct tally *tally)
{
	free(tally->by_run.at);
	*tally = (struct tally){};
}

/* After minus before, as a figure, with the range in which it lies at 95% confidence. */
struct change {
	double estimate, low, high;
	bool is_known; /* else the inputs tell nothing of noise, and all three are equal */
};

/* The ratio of two figures, and how much of it may be noise. docs/comparing.md has the method. */
#pragma once

#include "core/analysis/account/compared.h"

#define NORMAL_QUANTILE 1.96

/* The figure of one run is the first divided by the second. */
struct run_figure {
	double sum, size;
};

/* A figure of one side. The variances are those of its logarithm, and 0 where nothing tells. */
struct measured {
	double figure;
	double chance; /* by which requests or waits happened to come, in all runs together */
	double drift;  /* assumed from one run to the next, since the machine is never the same */
	LIST(struct run_figure) runs;
	double offset; /* the logarithm of the runs' mean over the figure, which a percentile is not
			*/
};

struct measured_pair {
	struct measured sides[SIDE_COUNT];
	double from_counts; /* a further margin on the difference, which several runs make up for */
	double from_machine; /* the part of the difference that other programs may explain */
};

void measured_pair_free(struct measured_pair *pair);

/* Both figures must be above 0. */
struct ratio ratio_between(const struct measured_pair *pair);
/* The same as a difference, which a figure of 0 has too. Neither side ever goes below 0. */
struct change difference_between(const struct measured_pair *pair);

static inline bool ratio_is_beyond_noise(struct ratio ratio)
{
	return ratio.low > 1 || ratio.high < 1;
}

static inline bool is_beyond_noise(struct change change)
{
	return change.low > 0 || change.high < 0;
}

/* What would show a change by this factor in nine comparisons of ten. Each is 0 if no amount would.
 */
uint64_t runs_to_show(struct ratio ratio, double factor);
/* How many times longer one run must be. */
double length_to_show(struct ratio ratio, double factor);

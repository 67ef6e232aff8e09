/* The basis on which two sides are compared, and how their figures are written. */
#pragma once

#include "core/analysis/account/basis.h"
#include "core/analysis/judge/classify.h"

struct scale_options {
	enum basis basis;
	double operations[SIDE_COUNT];
	double factor; /* multiplies every figure shown; 0 is 1 */
};

/* Turns each side's weights into figures that can be compared and shown. */
struct scale {
	enum basis basis;
	struct unit unit;
	double factors[SIDE_COUNT];
	bool is_of_jobs; /* each run is a command, and its length is what the user waits for */
};

struct scale scale_for(const struct waits *waits, const struct scale_options *options);
/* The same for a metric that was recorded beside the waits with this scale. */
struct scale scale_for_metric(const struct waits *metric, const struct scale_options *options,
			      const struct waits *waits);
/* Without a factor, and not by share: shares cannot say whether anything got slower. */
struct scale_options absolute_scale_options(const struct scale_options *options);
const char *basis_name(enum basis basis);   /* for scripts */
const char *basis_words(enum basis basis);  /* "per second of recording" */
const char *basis_suffix(enum basis basis); /* "/s" */

/* Whether it divides by work done, so that a closed loop hides no slowdown. */
static inline bool basis_counts_work(enum basis basis)
{
	return basis == BASIS_OPERATION || basis == BASIS_REQUEST || basis == BASIS_CALL;
}

static inline double scaled(const struct scale *scale, enum side_index side, uint64_t weight)
{
	return (double)weight * scale->factors[side];
}

struct phrase format_figure(const struct scale *scale, double figure);
/* Exact where the scale leaves weights as they are. */
struct phrase format_scaled(const struct scale *scale, enum side_index side, uint64_t weight);
struct phrase format_difference(const struct scale *scale, double before,
				double after);		  /* +12 ms/s */
struct phrase format_change(double before, double after); /* -90%, or new */
struct phrase format_growth(double before, double after); /* the same, or ×43 */

enum presence {
	PRESENT_IN_BOTH,
	PRESENT_NEW,
	PRESENT_REMOVED,
	PRESENT_UNSURE, /* absent from one side, but below that side's cut-off */
};

/* `floors` holds each side's cut-off, as a figure. */
enum presence presence_of(const double figures[SIDE_COUNT], const double floors[SIDE_COUNT]);

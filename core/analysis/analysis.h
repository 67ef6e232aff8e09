/*
 * From a profile to its findings. The folders below this one are the steps' parts, and each
 * includes only those before it: select/, judge/, account/, compare/.
 */
#pragma once

#include "core/analysis/account/answer.h"
#include "core/analysis/compare/gate.h"
#include "core/analysis/select/filter.h"

/* Judges the waits. With the name of a metric, it first puts that in the profile's place. */
bool analysis_select(struct waits *waits_ret, struct profile **whole, const char *metric,
		     const struct wait_options *options, const struct listener *listener,
		     struct error *error);

/* Points the waits at a new profile, which the caller owns. Returns NULL for an empty filter. */
struct profile *analysis_filter(struct waits *waits, const struct filter *filter);

/* The findings of a profile, or the changes of a comparison. */
void analysis_gather(struct findings *findings_ret, struct waits *waits, const struct scale *scale,
		     const struct filter *filter);

struct gate_input {
	const struct gate *gate;
	const struct scale_options *scale;
	const struct filter *filter;
	const struct findings *shown; /* as gathered with that scale and filter */
};

bool analysis_check_gate(struct verdict *verdict_ret, struct waits *waits, struct gate_input input,
			 struct error *error);

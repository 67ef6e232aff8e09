/* The check behind --fail-above: did stall time grow by more than a limit, and than the noise? */
#pragma once

#include "core/analysis/account/findings.h"
#include "core/analysis/compare/noise.h"

struct gate {
	bool is_set;
	bool is_share;
	double limit; /* a share, or nanoseconds */
};

struct verdict {
	bool exceeded;
	uint64_t runs_needed; /* on each side, if these cannot tell; else 0 */
	char text[512];
};

/* The scale must be absolute. Fails if the limit is a time and the weights are not. */
bool gate_check(const struct gate *gate, const struct waits *waits, const struct scale *scale,
		const struct compared_total *total, struct verdict *verdict_ret,
		struct error *error);

/* How many runs a side would tell a change of this figure from the noise, or 0 if these do. */
uint64_t runs_needed(const struct compared_total *total, double figure);

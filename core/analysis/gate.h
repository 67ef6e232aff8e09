/* The check behind --fail-above: did stall time grow by more than a limit? */
#pragma once

#include "core/analysis/normalize.h"

struct gate {
	bool is_set;
	bool is_share;
	double limit; /* a share, or nanoseconds */
};

struct verdict {
	bool exceeded;
	char text[512];
};

/* Fails if the limit is a time and the weights are not. */
bool gate_check(const struct gate *gate, const struct waits *waits,
		const struct scale_options *options, struct verdict *verdict_ret,
		struct error *error);

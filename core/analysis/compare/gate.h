/* The check behind --fail-above: is AFTER worse by more than a limit, and than the noise? */
#pragma once

#include "core/analysis/account/findings.h"
#include "core/analysis/compare/noise.h"

struct gate {
	bool is_set;
	bool is_share;
	double limit; /* a share, or nanoseconds */
};

enum gate_status {
	GATE_PASSED,
	GATE_FAILED,
	GATE_UNDECIDED,
};

/* What decided it. */
enum gate_basis {
	BY_OUTAGE,
	BY_LATENCY,
	BY_STALL_TIME,
	BY_RECOVERY,	 /* most requests failed before, and no longer do */
	BY_LACK_OF_LOAD, /* on the sides in `lacks_data` */
	BY_FAILURES,	 /* there are too few answers, and no more failures than before */
};

struct verdict {
	enum gate_status status;
	enum gate_basis basis;
	struct gate gate;

	struct outage outage;
	struct latency latency;
	bool lacks_data[SIDE_COUNT];
	struct scale scale; /* of the stall time */
	double figures[SIDE_COUNT];

	bool is_over_limit, is_negligible;
	double least_shown;   /* the growth, as a share, below which the noise hides any */
	bool is_machine_busy; /* other programs' use of the CPUs is most of that noise */
	uint64_t
		runs_needed; /* on each side: to decide or, if it passed, to hold the limit; or 0 */
	uint64_t requests_needed; /* in one run, to decide; or 0 */
};

/* The scale must be absolute. Fails if the limit is a time and the weights are not. */
bool gate_check(const struct gate *gate, const struct waits *waits, const struct scale *scale,
		const struct comparison *comparison, struct verdict *verdict_ret,
		struct error *error);

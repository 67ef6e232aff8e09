/* What a comparison knows beside its findings. compare/ fills it in. */
#pragma once

#include "core/analysis/account/account.h"
#include "core/analysis/account/tally.h"

/* After divided by before, with the range in which it lies at 95% confidence. */
struct ratio {
	double estimate, low, high;
	bool is_known; /* else the inputs tell nothing of noise, and all three are equal */

	/* The rest is of its logarithm. The variances are those of one run a side. */
	double margin;
	double variance, chance_variance; /* the second is the part that longer runs would shrink */
	double from_machine; /* the change that other programs' use of the CPUs explains */
};

enum latency_kind {
	LATENCY_MEAN,
	LATENCY_PERCENTILE,
	LATENCY_OF_RUN,
};

/* One figure of what users wait for. */
struct latency {
	enum latency_kind kind;
	unsigned percentile;
	uint32_t service;
	uint32_t handler; /* the name of a function that its requests go through, or 0 for all */
	double ns[SIDE_COUNT];
	uint64_t counts[SIDE_COUNT];   /* of requests, or of runs */
	bool is_cut_short[SIDE_COUNT]; /* a run was ended before it had finished */
	struct ratio ratio;
};

struct latencies {
	struct latency *at;
	size_t count, capacity;
};

enum outage_kind {
	OUTAGE_ENDED,  /* by a signal, or with a status other than 0 */
	OUTAGE_EXITED, /* with 0, but in the middle of its work */
	OUTAGE_UNANSWERED,
	OUTAGE_ERRORS,
};

/* A way in which AFTER fails, and BEFORE does not or far less. */
struct outage {
	enum outage_kind kind;
	uint32_t service;
	struct ending ending;
	uint64_t failed[SIDE_COUNT], all[SIDE_COUNT]; /* requests */
};

struct outages {
	struct outage *at;
	size_t count, capacity;
};

struct comparison {
	/* Stall time: the stalls that the program, and not the machine, answers for. */
	double figures[SIDE_COUNT];
	struct change change;
	struct ratio ratio;		       /* zeroed if a side has none */
	double cpu_figures[SIDE_COUNT];	       /* waiting for a CPU, which is left out */
	double background_figures[SIDE_COUNT]; /* left out too, where the basis is a request */

	size_t runs[SIDE_COUNT];
	bool has_accounts; /* the figures are those of each request or each run, and add up to it */
	struct accounts accounts[SIDE_COUNT]; /* of the same services, in the same order */
	size_t front;			      /* its place among them */
	struct latencies latencies;	      /* the first is the front's mean, or the run's time */
	struct outages outages;		      /* the worst first */
};

static inline const struct account *comparison_front(const struct comparison *comparison,
						     enum side_index side)
{
	return &comparison->accounts[side].at[comparison->front];
}

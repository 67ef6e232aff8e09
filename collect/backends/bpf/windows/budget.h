/* What recording may cost, and how that is shared out. These functions are pure. */
#pragma once

#include "core/util/base.h"

struct budget {
	double share; /* of the CPU time that the machine's work uses */
	double cpus;  /* that this work keeps busy */
	/* Each falls with what is spent, and rises with time up to a limit. */
	double credit_ns, hooks_credit_ns; /* for all, and for the hooks alone */
	double reserve_ns;		   /* for windows that a stall opens */
	bool is_reserve_spent;		   /* and not yet half full again */
};

/* What a span of time has cost. */
struct spending {
	uint64_t elapsed_ns, hooks_ns, stacks_ns;
	uint64_t own_ns; /* polling, attaching and detaching */
};

struct budget budget_of_share(double share);
void budget_pay(struct budget *budget, const struct spending *spending, bool is_for_stall);

/* For a span in which the hooks were attached throughout. */
bool budget_needs_windows(const struct budget *budget, const struct spending *spending);
bool budget_allows_hooks(const struct budget *budget, const struct spending *spending);

/* A round has one sample. Both are counted in periods. */
struct round {
	unsigned length, sample_length;
};

/* From the cost of one period with the hooks, and of attaching and detaching them. */
struct round budget_round(const struct budget *budget, double period_cost_ns, double window_cost_ns,
			  uint64_t period_ns);

/* The share of a CPU that each of the samplers of stacks may use. */
double budget_for_stacks(const struct budget *budget, bool has_windows);
/* How many long waits may have their stacks read in this time. */
double budget_for_marks(const struct budget *budget, uint64_t ns);

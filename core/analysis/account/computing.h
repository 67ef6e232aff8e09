/* Time on the CPU as a cause, and the function that it is spent in. */
#pragma once

#include "core/analysis/account/findings.h"

/* Adds a finding for the running time of the account's requests, or of its job. */
void add_computing_finding(struct finding_list *stalls, const struct account *account,
			   const struct waits *waits, enum side_index side, bool only_bursts);
/* Whether requests hardly compute, but a worker now and then does, and some are slow. */
bool computes_in_bursts(const struct account *account, const struct waits *waits,
			enum side_index side);

/* In a comparison, names the function that has the change, in place of the one that has the time.
 */
void name_computing_change(struct finding *finding, const struct waits *waits,
			   const struct scale *scale);

/* If the last of the finding's holders is running, this says in what, as far as samples tell. */
void locate_running_holder(struct finding *finding, const struct waits *waits,
			   enum side_index side);

struct weighted_stack {
	uint32_t node;
	double ns;
};

struct weighted_stacks {
	struct weighted_stack *at;
	size_t count, capacity;
	struct profile *profile; /* that has the nodes */
};

/* Those that a finding of computing was made from, unless they are too few to tell anything. */
void list_samples(struct weighted_stacks *samples_ret, const struct finding *computing,
		  const struct waits *waits);

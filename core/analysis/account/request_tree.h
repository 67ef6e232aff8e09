/*
 * A service's request time as a tree: its parts, the stacks in each part, and on a stack the callee
 * or the holder that it waits for, with parts and stacks of its own.
 *
 *     service gunicorn ┬ part "queued" ─ workers' part "waiting for port 5432" ─ stack ─ …
 *                      └ part "waiting for port 5432" ─ stack ─ service postgres ─ part "lock" ─ …
 */
#pragma once

#include "core/analysis/account/route.h"
#include "core/analysis/account/shares.h"

enum step_kind {
	STEP_SERVICE,
	STEP_PART,
	STEP_WORKERS, /* what they were busy with while requests queued */
	STEP_STACK,
	STEP_NETWORK,
	STEP_HOLDER,
};

struct step {
	enum step_kind kind;
	uint32_t parent, depth; /* the first step is the root; the depth counts services */
	double ns, self_ns;	/* with the steps above it, and without */

	const struct account *account;	/* of the service that it is in */
	struct request_part part;	/* that it is in; of workers, theirs */
	const struct time_share *share; /* of a stack, and of a holder */
	enum network_delay delay;
	size_t link; /* of a holder, in the chain of the share's site */

	/* Of a stack, or of a holder's. The node is 0 where none is known, or it is too thin. */
	struct profile *profile;
	uint32_t node;
	bool is_thin;
};

/* Each step comes after its parent. It borrows from the findings and the waits. */
struct request_tree {
	struct step *at;
	size_t count, capacity;
};

/* Steps under `least_share` of the whole are added up, or left in their parents. */
void request_tree_build(struct request_tree *tree_ret, const struct findings *findings,
			const struct waits *waits, uint32_t service, double least_share);

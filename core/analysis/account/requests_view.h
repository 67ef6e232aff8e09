/* The request tree of one side of an analysis, and which of its findings each step belongs to. */
#pragma once

#include "core/analysis/account/request_tree.h"

struct requests_view {
	struct request_tree tree;
	double factor;	  /* from the tree's time to that of one request, or of one run */
	uint32_t *places; /* for each step, that of its finding among the stalls, from 1; or 0 */
};

/* The service that clients meet, if its time adds up on every side. Else NULL. */
const struct account *drawn_account(const struct findings *findings, const struct waits *waits,
				    enum side_index side);

/* The tree is empty without such a service. */
void requests_view_make(struct requests_view *view_ret, const struct findings *findings,
			const struct waits *waits, enum side_index side, double least_share);
void requests_view_free(struct requests_view *view);

/* Whether the tree has the time of this one of the findings. */
bool requests_view_has(const struct findings *findings, const struct waits *waits,
		       const struct finding *finding);

/* Making a profile small enough to embed, by merging its thinnest stacks into their callers. */
#pragma once

#include "core/analysis/select/waits.h"

struct prune_options {
	/* In bytes of embedded profile, as estimated: if all of it is kept, and if not. */
	size_t whole_allowance, allowance;
	bool split;	/* shares are of a panel, not of the whole */
	bool from_leaf; /* keep the leaves, and cut stacks at the root end */
	bool keep_root; /* with from_leaf: keep the thread as well */
	bool ordered;	/* keep the order of the waits */
};

/* Fills `pruned_ret` with waits of the same totals. Returns the cut-off share: 0 if all fit. */
double prune_waits(const struct waits *waits, const struct prune_options *options,
		   struct waits *pruned_ret);

/* Takes out of a comparison the differences that come from its files, and not from the program. */
#pragma once

#include "core/analysis/account/scale.h"

/*
 * Copies the waits, in their order. In the copy, stacks that a cut-off took from either side are
 * pooled on both, and a wait that is the same on both sides has one kind and one reason.
 */
void waits_make_comparable(struct waits *copy_ret, const struct waits *waits,
			   const struct scale *scale);

/* The share of a side's stalls that a cut-off left without their details. */
double share_of_merged_stalls(const struct waits *waits, enum side_index side);

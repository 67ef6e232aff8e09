/* Matches the waits of a comparison that are the same but for the names of their frames. */
#pragma once

#include "core/analysis/account/scale.h"

/*
 * Moves the waits of one side to the other's stack, after a rename, a new or lost wrapper, a
 * changed caller or a stripped build. The profile's plain lines stay as they were recorded.
 */
void match_renamed_stacks(struct waits *waits, const struct scale *scale);

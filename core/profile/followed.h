/*
 * What was recorded of processes that are no targets is kept in metrics of its own, so that the
 * plain lines, and every total, are the targets' alone.
 */
#pragma once

#include "core/profile/profile.h"

/* Of a fresh recording, whose services say which they are. It replaces the profile. */
bool profile_split_followed(struct profile **profile, struct error *error);

bool profile_has_followed(const struct profile *profile, enum side_index side);
/*
 * One side, with any followed processes among its own. `weights` has one for each of its nodes.
 * NULL if the sum is past a limit.
 */
struct profile *profile_with_followed(const struct profile *profile, enum side_index side,
				      const uint64_t *weights);

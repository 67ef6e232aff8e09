/* Joins two profiles in one tree. */
#pragma once

#include "core/analysis/judge/classify.h"

/*
 * Returns a comparison of the two, with names made to match across builds and runs. Fails if
 * their units differ, and warns if they were filtered differently.
 */
struct profile *compare_profiles(const struct profile *before, const struct profile *after,
				 const struct listener *listener, struct error *error);

/*
 * The same for two sets of waits, which keep the kinds that each was given alone. The caller frees
 * the profile that they then lie in.
 */
struct profile *compare_waits(struct waits *both_ret, const struct waits *before,
			      const struct waits *after, const struct listener *listener,
			      struct error *error);

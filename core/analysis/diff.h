/* Joins two profiles in one tree. */
#pragma once

#include "core/analysis/classify.h"

/*
 * Returns a comparison of the two, with names made to match across builds and runs. Fails if
 * their units differ, and warns if they were filtered differently.
 */
struct profile *compare_profiles(const struct profile *before, const struct profile *after,
				 const struct listener *listener, struct error *error);

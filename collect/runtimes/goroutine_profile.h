/* Makes the metric `goroutines` from the samples. */
#pragma once

#include "collect/build/wait_profile.h"
#include "collect/runtimes/goroutine_sums.h"

/* The profile must have its recording's details already. */
bool build_goroutine_profile(struct goroutine_sums *sums, const struct build_input *input,
			     struct profile *profile, struct error *error);

/* Turns what the metrics summed into a profile for each metric. */
#pragma once

#include "collect/build/wait_profile.h"
#include "collect/events/plan.h"

/* Adds them to the profile's metrics. `recording` is the detail that describes the whole. */
bool build_metric_profiles(const struct build_input *input, const struct event_plan *plan,
			   const struct recording *recording, struct profile *profile,
			   struct error *error);

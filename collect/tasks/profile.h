/* Makes the metric `tasks` from the samples. */
#pragma once

#include "collect/build/wait_profile.h"
#include "collect/tasks/sampler.h"

/* The profile must have its recording's details already. */
bool build_task_profile(struct task_sampler *sampler, const struct build_input *input,
			struct profile *profile, struct error *error);

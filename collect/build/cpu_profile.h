/* The samples on the CPU, as a metric beside the waits. */
#pragma once

#include "collect/build/wait_profile.h"

/* Adds nothing if there are no samples. */
bool build_cpu_profile(const struct build_input *input, struct profile *profile,
		       struct error *error);
/* The same outlines, of the stacks from which calls were sent. */
bool build_send_profile(const struct build_input *input, struct profile *profile,
			struct error *error);

/* The details that describe a recording as a whole, and its threads. */
#pragma once

#include "collect/build/wait_profile.h"

struct recording_facts {
	char id[17];
	const char *target;
	uint64_t unix_start_ns, start_ns, end_ns;
	uint64_t own_cpu_ns; /* between the start and the end */
	const char *ended_by;
	struct coverage coverage;
};

/* Adds the threads to the details. Returns the `recording` detail, for the caller to add. */
struct recording describe_recording(struct details *details, const struct recording_facts *facts,
				    const struct collect_options *options,
				    const struct stack_symbolizer *stack_symbolizer);

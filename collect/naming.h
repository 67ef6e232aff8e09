/* Turns the books into a profile of waits: names for the frames, a reason and causes for each wait.
 */
#pragma once

#include "collect/collect.h"
#include "collect/namer.h"

/* How much of the time has which kind of stack. */
struct coverage {
	uint64_t complete_ns, truncated_ns, lost_ns, not_sampled_ns;
	uint64_t estimated_ns;
};

struct naming_input {
	const struct collect_options *options;
	struct namer *namer;
	const char *id;
};

bool name_waits(const struct naming_input *input, struct profile *profile,
		struct coverage *coverage_ret, struct error *error);

/* Makes the stack details, whose weights are still nanoseconds, the profile's microseconds. */
bool round_to_microseconds(struct profile *profile, struct error *error);

void path_add_frames(struct path *path, struct profile *profile, const struct frames *frames);

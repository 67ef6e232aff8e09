/* Turns a settled ledger into a profile: names for the frames, a reason for each wait. */
#pragma once

#include "collect/collect.h"
#include "collect/ledger.h"
#include "collect/unwind/code_map.h"

/* How much of the time has which kind of stack. */
struct coverage {
	uint64_t complete_ns, truncated_ns, lost_ns, not_sampled_ns;
	uint64_t estimated_ns;
	bool kernel_names_hidden;
};

struct naming_input {
	const struct collect_options *options;
	const struct ledger *ledger;
	struct code_map *code;
	const char *id;
};

bool name_stacks(const struct naming_input *input, struct profile *profile,
		 struct coverage *coverage_ret, struct error *error);

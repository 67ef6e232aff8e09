#include "core/analysis/judge/limits.h"

#include "core/util/units.h"

struct limits limits = {
	.least_share = 0.1,
	.least_ns = 4.0 * NS_PER_MS,
	.long_wait_ns = 100.0 * NS_PER_MS,
	.saturation = 0.25,
	.share_of_all = 0.0002,
	.failing_share = 0.01,
	.requeuing_share = 0.02,
	.least_repeats = 3,

	.named_share = 0.3,
	.least_samples = 5,
	.many_calls = 10,
	.rare_share = 0.25,
	.holder_share = 0.4,
	.holder_overlap = 0.25,
};

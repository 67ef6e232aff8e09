/* Turns the raw profile into a profile: names for the frames, and a reason and causes for each
 * wait. */
#pragma once

#include "collect/build/stack_symbolizer.h"
#include "collect/collect.h"
#include "core/rules/stack_shape.h"

/* How much of the time has which kind of stack. */
struct coverage {
	uint64_t complete_ns, truncated_ns, lost_ns, not_sampled_ns;
	uint64_t estimated_ns;
};

struct processes;

struct build_input {
	const struct collect_options *options;
	struct stack_symbolizer *stack_symbolizer;
	const char *id;
	uint64_t start_ns;
	const struct processes *processes;
	uint64_t unix_start_ns;
	uint64_t end_ns;
};

bool build_wait_profile(const struct build_input *input, struct profile *profile,
			struct coverage *coverage_ret, struct error *error);

/* Divides the weights of the stack details, as from nanoseconds, and makes them the profile's. */
bool weigh_by_details(struct profile *profile, uint64_t divisor, struct error *error);

/* From what the kernel said of it, and the shape of its stack. */
enum reason reason_of_wait(struct stack_shape shape, const struct sum_key *key,
			   enum futex_use futex_use);
/* From bits of enum seen. */
uint32_t evidence_from_kernel(uint32_t seen);

/* Of a sum with SUM_BY_LATENCY. */
struct latency_part latency_part_of(const struct stack_sum *sum);

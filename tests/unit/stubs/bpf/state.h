/* Takes the place of bpf/state.h, so that bpf/sampling.h compiles as ordinary C. */
#pragma once

#include "bpf/shared/records.h"
#include "tests/unit/unit.h"

static inline uint32_t bpf_get_prandom_u32(void)
{
	return random_below(1ULL << 32);
}

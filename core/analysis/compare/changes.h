/* The findings of a comparison: what changed by more than the noise. */
#pragma once

#include "core/analysis/account/findings.h"
#include "core/analysis/compare/noise.h"

/*
 * Changes within the noise, and waits for a CPU, are minor, unless `counts_cpu_waits`. It marks the
 * waits that they are made of as steady.
 */
void changes_gather(struct findings *findings_ret, struct waits *waits, const struct scale *scale,
		    bool counts_cpu_waits);

/* Whether it is large, and new or nearly so, whatever its kind and however few its waits. */
bool is_large_and_new(const struct finding *finding, const struct waits *waits);

/* What --fail-above decided, and why. Names are marked as in wording.h. */
#pragma once

#include "render/render.h"

/* Adds nothing without a gate. */
void add_verdict(struct text *text, const struct analysis *analysis);

/* "the p99 of requests in load_cart went from 12 ms to 40 ms (+233%)" */
void add_latency_change(struct text *text, const struct analysis *analysis,
			const struct latency *latency);

/* Judging each interval of the input alone, while its recordings are still apart. */
#pragma once

#include "cli/outputs.h"
#include "cli/settings.h"
#include "core/analysis/history/history.h"

/* Whether an output would show the intervals, and the options leave them comparable. */
bool needs_history(const struct settings *settings, const struct outputs *outputs);

/* Adds the intervals that were not yet merged. The profile must be linked. */
void add_intervals_to_history(struct history *history, const struct profile *profile,
			      struct settings *settings);

/* The waits between windows, which no hook saw: see bpf/shared/windows.h. */
#pragma once

#include "collect/raw/aggregates.h"

/*
 * Adds them to each thread's totals, as time that its samples stand for. The kernel's counters
 * tell their sum, unless a filter has left some waits out.
 */
void aggregates_fill_gaps(struct aggregates *aggregates, bool has_all_waits,
			  double exchange_weight);

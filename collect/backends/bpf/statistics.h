/* The collector's own statistics, under perfmon2's names where it has a counterpart. */
#pragma once

#include "collect/backends/bpf/programs.h"

/* Makes the folder if it is missing. */
bool statistics_open(const char *folder, int *fd_ret, struct error *error);
/* Replaces each cpuN/METRIC in one step, so that a reader never sees half a number. */
bool statistics_write(int folder_fd, const char *folder, const struct cpu_counters *cpus,
		      struct error *error);

/* A line for each metric: its sum, then a column for each CPU that has counted anything. */
void statistics_add_table(struct text *text, const struct cpu_counters *cpus);

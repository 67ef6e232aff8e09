/*
 * The files that one `record --interval` command has written into its folder, now or before a
 * restart. Other commands may share the folder, so each file's gzip header names its series.
 */
#pragma once

#include "cli/settings.h"

struct series {
	int folder;
	char mark[48];
	struct lines files; /* the oldest first; empty unless --keep is given */
};

/* The folder stays the caller's. */
void series_open(struct series *series_ret, int folder, const struct settings *settings);
void series_free(struct series *series);

/* The name of the file for an interval, for the caller to free. */
char *series_file_name(uint64_t unix_start_ns);

/* Takes an interval's file in, if it was written, and deletes those that --keep has no room for. */
void series_add(struct series *series, uint64_t unix_start_ns, const struct settings *settings);

/* Debug files from the debuginfod servers in DEBUGINFOD_URLS. */
#pragma once

#include "core/util/text.h"

struct debuginfod;

struct downloads {
	const struct listener *listener;
	int stop_fd; /* a signalfd: a signal cancels this download and the rest */
	bool given_up;
	struct debuginfod *library;
	const char *wanted;
	uint64_t next_progress_ns;
};

void downloads_free(struct downloads *downloads);

/* Returns a descriptor, or -1. Once a server has failed, it warns and asks no more. */
int download_debug_file(struct downloads *downloads, struct slice build_id, const char *name);

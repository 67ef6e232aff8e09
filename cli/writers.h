/*
 * Writes the file of each interval. A forked child does that, so that recording goes on meanwhile,
 * and whatever naming the frames takes in memory goes back when it ends.
 */
#pragma once

#include "cli/series.h"
#include "collect/recorder.h"

struct writer {
	pid_t pid;
	int handle;
	uint64_t unix_start_ns;
};

struct writers {
	struct settings *settings;
	struct series series;
	LIST(struct writer) running;
	size_t finished;
	int status;	   /* of the last that failed, or 0 */
	bool first_failed; /* what stops the first would stop them all; a full disk may pass */
};

void writers_free(struct writers *writers);

/* For a recorder that has been cut or ended. `other` is one more that is running, or NULL. */
void writers_start(struct writers *writers, struct recorder *recorder, struct recorder *other);
/* Readable when the oldest has finished, or -1. */
int writers_handle(const struct writers *writers);
void writers_reap(struct writers *writers);
/* A signal to stop is passed on to them, and ends their downloads. */
void writers_wait(struct writers *writers);

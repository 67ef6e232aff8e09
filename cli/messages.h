/* Standard error, and the exit status. */
#pragma once

#include "core/util/base.h"

enum {
	EXIT_GATE_FAILED = 3,
	EXIT_GATE_UNDECIDED = 4,
};

/* Prints notes up to the given level. Any text is made safe for a terminal. */
struct listener stderr_listener(enum note_level most_detailed);

/* Prints the error, and returns its exit status. */
int report_error(const struct error *error);

/* Optional. Called when memory runs out, before the message. */
extern void (*before_dying)(void);

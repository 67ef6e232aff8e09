/* Whether to take stacks where calls are sent. Loading the program for that takes a while. */
#pragma once

#include "collect/backends/backend.h"

/* It is worth it where a running target has an event loop, and functions that a finding can name.
 */
bool wants_senders(const struct backend_input *input);

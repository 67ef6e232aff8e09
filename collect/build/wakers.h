/* A waker's half of a stack. */
#pragma once

#include "collect/build/stack_symbolizer.h"
#include "collect/collect.h"

/* Adds the mark, then the waker's frames from its leaf to its name. `waker` is as in a stack_sum.
 */
void add_waker_names(struct path *path, struct profile *profile,
		     struct stack_symbolizer *stack_symbolizer,
		     const struct collect_options *options, uint32_t waker);

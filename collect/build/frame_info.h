/* Where a recording's frames come from: their modules, source files and lines. */
#pragma once

#include "collect/build/stack_symbolizer.h"

/*
 * Call before any stack is named, so that rules can ask for a frame's module. A function has a line
 * here only if all of its frames are at that one.
 */
void add_frame_infos(struct details *details, struct stack_symbolizer *stack_symbolizer);

/* Adds "path:line" for the innermost of a stack's frames with this name, if that is known. */
bool add_source_line(struct text *text, struct stack_symbolizer *stack_symbolizer,
		     const struct raw_stack *stack, const char *frame);

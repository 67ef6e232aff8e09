/* How to step from a place in a file to its caller: by its tables, its runtime, or its code. */
#pragma once

#include "collect/unwind/code_map.h"

/* Fills in the location's rule, and may move its address onto the function that it belongs to. */
void learn_rule(struct location *location, bool at_instruction);

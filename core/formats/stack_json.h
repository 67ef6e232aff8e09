/* The details of type `stack`. */
#pragma once

#include "core/formats/details.h"

json_t *stack_detail_to_json(const struct details *details, const struct stack_detail *detail,
			     unsigned decimals);

/* Also reads those of type `waits`, which are stack details with nothing but wait events. */
bool read_stack_detail(const struct detail_input *input);
void list_stack_details(const struct detail_output *output);

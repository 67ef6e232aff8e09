/* The details of type `stack`. */
#pragma once

#include "core/formats/details.h"

json_t *stack_detail_to_json(const struct details *details, const struct stack_detail *detail,
			     unsigned decimals);

/* Also reads those of type `waits`, which are stack details with nothing but wait events. */
bool read_stack_detail(const struct detail_input *input);
void list_stack_details(const struct detail_output *output);

/* For other details that have these keys too. The lengths are the counts and the histogram. */
void set_evidence(json_t *object, uint32_t evidence);
void set_lengths(json_t *object, const struct wait_stats *stats);
void read_lengths(const json_t *object, struct wait_stats *stats);

/* The details of type `recording` and `thread`. Keys that we do not know are kept. */
#pragma once

#include "core/formats/details.h"

struct recording recording_from_json(const json_t *object);
json_t *recording_to_json(const struct recording *recording);
json_t *thread_detail_to_json(const struct thread_detail *thread);

/* Adds the `filters` object, as a file spells it. */
void text_add_filters(struct text *text, const struct recording *recording);

bool read_recording_detail(const struct detail_input *input);
void list_recording_details(const struct detail_output *output);
bool read_thread_detail(const struct detail_input *input);
void list_thread_details(const struct detail_output *output);

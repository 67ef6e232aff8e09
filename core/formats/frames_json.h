/* The details of type `frames`: where frames come from. */
#pragma once

#include "core/formats/details.h"

bool read_frames_detail(const struct detail_input *input);
void list_frames_details(const struct detail_output *output);

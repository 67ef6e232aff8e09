/* Details of type `endpoint`: the requests served on one port, or the calls made to one. */
#pragma once

#include "core/formats/details.h"

bool read_endpoint_detail(const struct detail_input *input);
void list_endpoint_details(const struct detail_output *output);

bool read_request_detail(const struct detail_input *input);
void list_request_details(const struct detail_output *output);

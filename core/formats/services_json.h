/* The `service` detail, and the ids by which others refer to it. */
#pragma once

#include "core/formats/details.h"

bool read_service_detail(const struct detail_input *input);
void list_service_details(const struct detail_output *output);

/* An id of 0 is no key. */
uint32_t service_id_at(const json_t *object, const char *key);
void set_service_id(json_t *object, const char *key, uint32_t id);

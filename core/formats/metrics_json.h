/* The details of a profile's other metrics. Each has a `metric` key, and a stack has its frames. */
#pragma once

#include "core/formats/details.h"

bool is_metric_detail(const json_t *object);
bool read_metric_detail(const struct detail_input *input);

/* If they would take more than their room, the thinnest stacks are merged. Totals stay exact. */
void list_metric_details(const struct detail_output *output);

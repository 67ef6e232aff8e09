/* The intervals of a long recording, and a choice among them, as the JSON report has them. */
#pragma once

#include "core/analysis/history/history.h"
#include "core/formats/json.h"

json_t *intervals_json(const struct history *history);
json_t *outliers_json(const struct history *history);
json_t *selection_json(const struct selection *selection);

/* The gate's verdict, and the latencies that it compares, as the JSON report has them. */
#pragma once

#include "core/formats/json.h"
#include "render/render.h"

json_t *gate_json(const struct analysis *analysis);
json_t *latencies_json(const struct analysis *analysis);

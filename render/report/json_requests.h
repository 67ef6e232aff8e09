/* Requests and calls, in the JSON report. */
#pragma once

#include "core/analysis/account/requests.h"
#include "core/formats/json.h"

json_t *requests_json(const struct requests *requests);
json_t *endpoints_json(const struct endpoints *endpoints);
json_t *single_requests_json(const struct waits *waits);

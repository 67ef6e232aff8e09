/* Requests and calls, in the JSON report. */
#pragma once

#include "core/analysis/account/account.h"
#include "core/formats/json.h"

json_t *requests_json(const struct account *requests);
json_t *services_json(const struct accounts *accounts);
json_t *endpoints_json(const struct endpoints *endpoints);
json_t *single_requests_json(const struct waits *waits);

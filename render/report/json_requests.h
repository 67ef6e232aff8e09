/* Requests and calls, in the JSON report. */
#pragma once

#include "core/analysis/account/account.h"
#include "core/analysis/account/route.h"
#include "core/formats/json.h"

json_t *requests_json(const struct account *requests);
json_t *services_json(const struct accounts *accounts, bool of_followed);
json_t *link_json(const struct link *link);
json_t *endpoints_json(const struct endpoints *endpoints);
json_t *single_requests_json(const struct waits *waits);

/* The tables of a report that tell of requests, and of how its waits were judged. */
#pragma once

#include "render/report/tables.h"

/* Each has no rows where there is nothing to tell. */
struct table table_of_request_time(const struct analysis *analysis);
struct table table_of_single_requests(const struct analysis *analysis, size_t limit);
struct table table_of_endpoints(const struct analysis *analysis, size_t limit);
struct table table_of_slow_requests(const struct analysis *analysis, size_t limit);
struct table table_of_minor_stalls(const struct analysis *analysis, size_t limit);

/* For --explain: a marked sentence for each of the largest waits, with what decided it. */
void list_explanations(struct lines *lines, const struct analysis *analysis, size_t limit);

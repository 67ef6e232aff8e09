/* The tables that split the front's request time: by handler, and by the links between services. */
#pragma once

#include "render/report/tables.h"

struct table table_of_handlers(const struct analysis *analysis, size_t limit);
struct table table_of_links(const struct analysis *analysis);

/* What divides the front's time: the number of its requests, or else 1. */
double count_of_front(const struct analysis *analysis);

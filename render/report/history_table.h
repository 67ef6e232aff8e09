/* The table of a long recording's intervals. */
#pragma once

#include "render/report/tables.h"

/*
 * Where there are more intervals than about `limit`, a row sums several. The worst of each named
 * outlier keeps a row of its own. It has no rows without a history.
 */
struct table table_of_intervals(const struct analysis *analysis, size_t limit);

/* The table of threads, in which a pool opens into its members. */
#pragma once

#include "render/report/tables.h"

struct table table_of_pools(const struct analysis *analysis, size_t limit);

/* The name of the first frame of the stack that ends at this node. */
uint32_t thread_of_node(const struct tree *tree, uint32_t node);

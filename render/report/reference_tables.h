/* The tables for looking things up, which a report has last, and folds away where it can. */
#pragma once

#include "render/report/tables.h"

struct tables {
	struct table *at;
	size_t count, capacity;
};

struct table_limits {
	size_t rows, functions;
};

/* Only those that have rows. */
void list_reference_tables(struct tables *tables_ret, const struct analysis *analysis,
			   struct table_limits limits);
void tables_free(struct tables *tables);

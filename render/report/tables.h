/* The tables of a report, apart from any format. Cells hold marked text, as in wording.h. */
#pragma once

#include "core/formats/write_folded.h"
#include "render/wording/wording.h"

struct cell {
	char *text;
	double value; /* to sort by, in a column of figures */
};

struct table_row {
	LIST(struct cell) cells;
	int color;  /* of a swatch before the first cell, or -1 */
	char *more; /* shown on request, where the format allows; or NULL */
	bool stands_out;
};

/* The first column holds names and the others figures. */
struct table {
	const char *title;
	const char *aside; /* how to read it, or NULL */
	LIST(const char *) columns;
	LIST(struct table_row) rows;
	struct lines strings; /* those of its columns that it owns */
	bool ends_in_words;   /* the last column holds no figures, and the first has short names */
};

void table_free(struct table *table);
#define AUTO_TABLE CLEANUP(table_free)

/* The list ends in NULL. */
void table_add_columns(struct table *table, const char *const *names);
#define ADD_COLUMNS(table, ...) table_add_columns(table, (const char *const[]){ __VA_ARGS__, NULL })

/* Takes the name, and leaves it empty. */
struct table_row *table_begin_row(struct table *table, struct text *name, int color);
void table_add_cell(struct table_row *row, struct phrase phrase, double value);
void table_add_time(struct table_row *row, double ns);
/* Three cells: the two, and their difference. */
void table_add_times(struct table_row *row, double before_ns, double after_ns);

struct table table_of_reasons(const struct analysis *analysis);
struct table table_of_threads(const struct analysis *analysis, size_t limit);
/* Has no rows unless there are several labels. */
struct table table_of_labels(const struct analysis *analysis, size_t limit);
struct table table_of_functions(const struct analysis *analysis, size_t limit);
/* The largest idle waits, with those marked that are unsure. */
struct table table_of_idle(const struct analysis *analysis, size_t limit);
/* Where the time of --wall's samples went. */
struct table table_of_running(const struct analysis *analysis, size_t limit);

/* The tables of a report, apart from any format. Cells hold marked text, as in words.h. */
#pragma once

#include "core/formats/write_folded.h"
#include "render/wording/wording.h"

struct cell {
	char *text;
	double value; /* to sort by, in a column of figures */
};

struct sheet_row {
	LIST(struct cell) cells;
	int color;  /* of a swatch before the first cell, or -1 */
	char *more; /* shown on request, where the format allows; or NULL */
};

/* The first column holds names and the others figures. */
struct sheet {
	const char *title;
	LIST(const char *) columns;
	LIST(struct sheet_row) rows;
	struct lines strings; /* those of its columns that it owns */
};

void sheet_free(struct sheet *sheet);
#define AUTO_SHEET CLEANUP(sheet_free)

/* Takes the name, and leaves it empty. */
struct sheet_row *sheet_begin_row(struct sheet *sheet, struct text *name, int color);
void sheet_add_cell(struct sheet_row *row, struct phrase phrase, double value);

struct sheet sheet_of_reasons(const struct subject *subject);
struct sheet sheet_of_threads(const struct subject *subject, size_t limit);
/* Has no rows unless there are several labels. */
struct sheet sheet_of_labels(const struct subject *subject, size_t limit);
struct sheet sheet_of_functions(const struct subject *subject, size_t limit);
/* The largest idle waits, with those marked that are only a guess. */
struct sheet sheet_of_idle(const struct subject *subject, size_t limit);
/* Where the time of --wall's samples went. */
struct sheet sheet_of_running(const struct subject *subject, size_t limit);

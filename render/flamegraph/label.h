/* Fitting names into a number of character cells. templates/labels.js does the same. */
#pragma once

#include "core/util/text.h"

enum {
	MIN_LABEL_CELLS = 3,
	/* A folded box gives up its count before its name gets shorter than this. */
	MIN_COUNTED_CELLS = 8,
};

/* A wide character takes two. */
size_t cell_count(struct slice text);
struct slice first_cells(struct slice text, size_t cells);
/* Takes as many words off `rest` as fit, or part of one that is too long. */
struct slice take_wrapped_line(struct slice *rest, size_t cells);

/* Gives up template arguments first, then namespaces, and only then the end of the name. */
void add_label(struct text *text, struct slice name, size_t cells);
/* "first … last (12 frames)" or, where that does not fit, "first +11". */
void add_folded_label(struct text *text, struct slice first, struct slice last, size_t folded,
		      size_t cells);

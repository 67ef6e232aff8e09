/*
 * The frames of the requests' graph that are no functions: a process, or a part of its time. Their
 * names stand in brackets, which are not drawn, so that no function can be taken for one.
 */
#pragma once

#include "core/profile/profile.h"

struct row {
	uint32_t name;
	enum reason reason; /* of the frames that stand on it */
	bool is_process;
	bool is_queue;
	bool is_hatched;
};

/* A zeroed set is empty. */
struct rows {
	struct row *at;
	size_t count, capacity;
	struct hashmap place_of_name;
	bool shows_threads; /* at the foot of the first stack; else its process says enough */
};

void rows_free(struct rows *rows);
/* Returns the node of this row above `parent`. */
uint32_t rows_add(struct rows *rows, struct profile *profile, uint32_t parent, const char *label,
		  struct row row);
/* NULL for a function. `rows` may be NULL. */
const struct row *rows_find(const struct rows *rows, uint32_t name);
uint32_t color_of_row(const struct row *row);

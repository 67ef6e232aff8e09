/* What flamegraph.pl's --nameattr file adds to the frames of a function. */
#pragma once

#include "core/profile/details.h"

/*
 * For each function, an object with "title", and with "group" and "link", which hold attributes.
 * Only harmless ones get in. A zeroed set is empty.
 */
struct attributes {
	json_t *by_name;
};

bool attributes_read(struct attributes *attributes, const char *path,
		     const struct listener *listener, struct error *error);
void attributes_free(struct attributes *attributes);

/* NULL if the function has none. */
json_t *attributes_of(const struct attributes *attributes, const char *name);

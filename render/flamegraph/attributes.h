/* What flamegraph.pl's --nameattr file adds to the frames of a function. */
#pragma once

#include "core/util/names.h"

struct svg_attribute {
	char *name, *value;
};

struct attribute_list {
	struct svg_attribute *at;
	size_t count, capacity;
};

/* Only harmless attributes get in. */
struct frame_attributes {
	char *title;			   /* or NULL */
	struct attribute_list group, link; /* a link that is not empty has an href */
};

/* A zeroed set is empty. */
struct attributes {
	struct names functions;
	LIST(struct frame_attributes) list; /* in the order of the functions */
};

bool attributes_read(struct attributes *attributes, const char *path,
		     const struct listener *listener, struct error *error);
void attributes_free(struct attributes *attributes);

/* NULL if the function has none. */
const struct frame_attributes *attributes_of(const struct attributes *attributes, const char *name);

/* Finds which of many patterns match a name. In a pattern, `*` matches any text. */
#pragma once

#include "core/util/names.h"

struct indexed_pattern {
	uint32_t text, value;
	uint32_t next;	/* in its bucket, counting from 1 */
	uint64_t pairs; /* see letter_pairs() */
};

/* A zeroed index is empty. */
struct pattern_index {
	struct names texts;
	LIST(struct indexed_pattern) patterns;
	struct hashmap bucket_of;
};

struct pattern_values {
	uint32_t *at;
	size_t count, capacity;
};

void pattern_index_free(struct pattern_index *index);
void pattern_index_add(struct pattern_index *index, struct slice pattern, uint32_t value);

/* Adds the value of each pattern that matches, in no order. */
void pattern_index_find(const struct pattern_index *index, struct slice name,
			struct pattern_values *values);

bool wildcard_matches(struct slice pattern, struct slice name);

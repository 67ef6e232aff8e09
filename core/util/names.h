/*
 * Strings stored once and known by number. A zeroed set is empty, and no name is number 0.
 *
 * A string is recognised by its 64-bit hash alone. Comparing the text too would double the time
 * to read a large profile, against a chance of one in 30 million among a million names.
 */
#pragma once

#include "core/util/hashmap.h"
#include "core/util/text.h"

struct name {
	char *text;
	uint32_t length;
};

struct names {
	LIST(struct name) list;
	struct hashmap by_hash;
};

void names_free(struct names *names);

uint32_t names_find(const struct names *names, struct slice text);
/* Faster than one by one, because the lookups wait for memory together. */
void names_find_all(const struct names *names, const struct slice *texts, size_t count,
		    uint32_t *names_ret);
uint32_t names_add(struct names *names, struct slice text);

/* One more than the highest number: the size of an array with an item for each name. */
static inline size_t names_limit(const struct names *names)
{
	return MAX(names->list.count, 1);
}

static inline const char *names_text(const struct names *names, uint32_t name)
{
	return names->list.at[name].text;
}

static inline struct slice names_slice(const struct names *names, uint32_t name)
{
	return (struct slice){ names->list.at[name].text, names->list.at[name].length };
}

/* Returns each name's place in bytewise order, for the caller to free. */
uint32_t *names_rank(const struct names *names);

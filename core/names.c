#include "core/names.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

void names_free(struct names *names)
{
	list_for_each(name, &names->list)
		free(name->text);
	free(names->list.at);
	table_free(&names->by_hash);
	*names = (struct names){};
}

static uint32_t find_in_chain(const struct names *names, uint32_t name, struct slice text)
{
	for (; name; name = names->list.at[name].next_with_hash) {
		const struct name *known = &names->list.at[name];

		if (known->length == text.length && !memcmp(known->text, text.at, text.length))
			break;
	}
	return name;
}

static uint32_t first_with_hash(const struct names *names, struct slice text, uint64_t *hash_ret)
{
	*hash_ret = XXH3_64bits(text.at, text.length);
	return table_get(&names->by_hash, *hash_ret);
}

uint32_t names_find(const struct names *names, struct slice text)
{
	uint64_t hash;

	return find_in_chain(names, first_with_hash(names, text, &hash), text);
}

uint32_t names_add(struct names *names, struct slice text)
{
	uint64_t hash;
	uint32_t first = first_with_hash(names, text, &hash);
	uint32_t name = find_in_chain(names, first, text);

	if (name)
		return name;
	if (!names->list.count)
		list_add(&names->list, (struct name){ .text = copy_string("") });

	char *copy = allocate(text.length + 1, 1);

	memcpy(copy, text.at, text.length);
	name = names->list.count;
	list_add(&names->list, (struct name){ copy, text.length, first });
	table_set(&names->by_hash, hash, name);
	return name;
}

static int compare_names(const void *a, const void *b, void *names)
{
	return strcmp(names_text(names, *(const uint32_t *)a),
		      names_text(names, *(const uint32_t *)b));
}

uint32_t *names_rank(const struct names *names)
{
	size_t limit = names_limit(names);
	AUTO_FREE uint32_t *sorted = allocate(limit, sizeof(*sorted));
	uint32_t *ranks = allocate(limit, sizeof(*ranks));

	for (size_t i = 0; i < limit; i++)
		sorted[i] = i;
	qsort_r(sorted + 1, limit - 1, sizeof(*sorted), compare_names, (void *)names);
	for (size_t i = 0; i < limit; i++)
		ranks[sorted[i]] = i;
	return ranks;
}

#include "core/util/names.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

void names_free(struct names *names)
{
	list_for_each(name, &names->list)
		free(name->text);
	free(names->list.at);
	hashmap_free(&names->by_hash);
	*names = (struct names){};
}

uint32_t names_find(const struct names *names, struct slice text)
{
	return hashmap_get(&names->by_hash, XXH3_64bits(text.at, text.length));
}

void names_find_all(const struct names *names, const struct slice *texts, size_t count,
		    uint32_t *names_ret)
{
	uint64_t hashes[64];

	for (size_t done = 0, batch; done < count; done += batch) {
		batch = MIN(count - done, ARRAY_SIZE(hashes));
		for (size_t i = 0; i < batch; i++) {
			hashes[i] = XXH3_64bits(texts[done + i].at, texts[done + i].length);
			hashmap_prefetch(&names->by_hash, hashes[i]);
		}
		for (size_t i = 0; i < batch; i++)
			names_ret[done + i] = hashmap_get(&names->by_hash, hashes[i]);
	}
}

uint32_t names_add(struct names *names, struct slice text)
{
	uint64_t hash = XXH3_64bits(text.at, text.length);
	uint32_t name = hashmap_get(&names->by_hash, hash);

	if (name)
		return name;
	if (!names->list.count)
		list_add(&names->list, (struct name){ .text = copy_string("") });

	char *copy = allocate(text.length + 1, 1);

	memcpy(copy, text.at, text.length);
	name = names->list.count;
	list_add(&names->list, (struct name){ copy, text.length });
	hashmap_set(&names->by_hash, hash, name);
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

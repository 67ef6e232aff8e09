#include "collect/runtimes/goroutine_sums.h"

enum {
	/* A server may start a goroutine for every request, for hours. */
	MAX_IDS = 1 << 18,
};

void goroutine_sums_init(struct goroutine_sums *sums)
{
	*sums = (struct goroutine_sums){};
	tree_init(&sums->tree);
}

void goroutine_sums_free(struct goroutine_sums *sums)
{
	list_for_each(site, &sums->sites)
		for (enum lasting lasting = 0; lasting < LASTING_COUNT; lasting++)
			free(site->by_lasting[lasting].ids.at);
	free(sums->sites.at);
	hashmap_free(&sums->site_of);
	hashmap_free(&sums->known_ids);
	tree_free(&sums->tree);
	go_frames_free(&sums->frames);
}

uint32_t goroutine_sums_site(struct goroutine_sums *sums, const struct goroutine_site *site)
{
	uint64_t hash = hash_fnv(FNV_START, (const char *)site, sizeof(*site));

	if (!hashmap_get(&sums->site_of, hash)) {
		list_add(&sums->sites, (struct site_sums){ *site });
		hashmap_set(&sums->site_of, hash, sums->sites.count);
	}
	return hashmap_get(&sums->site_of, hash);
}

void goroutine_sums_add(struct goroutine_sums *sums, uint32_t site, enum lasting lasting,
			uint32_t id, uint64_t ns)
{
	if (!site || !ns)
		return;

	struct goroutine_sum *sum = &sums->sites.at[site - 1].by_lasting[lasting];
	uint64_t key = key_pair(site * LASTING_COUNT + lasting, id);

	sum->ns = add_saturated(sum->ns, ns);
	if (sum->ids.count &&
	    (sums->known_ids.count >= MAX_IDS || hashmap_get(&sums->known_ids, key)))
		return;
	hashmap_set(&sums->known_ids, key, 1);
	list_add(&sum->ids, id);
}

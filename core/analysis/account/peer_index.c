#include "core/analysis/account/peer_index.h"

void peer_index_build(struct peer_index *index_ret, const struct finding_list *list,
		      const struct account *account,
		      const char *(*peer_of)(const struct finding *finding))
{
	*index_ret = (struct peer_index){ list, .next = allocate(list->count, sizeof(uint32_t)) };
	for (size_t i = list->count; i-- > 0;) {
		if (!account_covers(account, list->at[i].service))
			continue;

		const char *peer = peer_of(&list->at[i]);

		if (!peer)
			continue;

		uint64_t key = hash_string(FNV_START, peer);

		index_ret->next[i] = hashmap_get(&index_ret->first_of_peer, key);
		hashmap_set(&index_ret->first_of_peer, key, i + 1);
	}
}

void peer_index_free(struct peer_index *index)
{
	hashmap_free(&index->first_of_peer);
	free(index->next);
}

static struct finding *numbered(const struct peer_index *index, uint32_t number)
{
	return number ? &index->list->at[number - 1] : NULL;
}

struct finding *peer_index_first(const struct peer_index *index, const char *peer)
{
	return numbered(index, hashmap_get(&index->first_of_peer, hash_string(FNV_START, peer)));
}

struct finding *peer_index_next(const struct peer_index *index, const struct finding *finding)
{
	return numbered(index, index->next[finding - index->list->at]);
}

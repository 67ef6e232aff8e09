#include "core/util/hashmap.h"

enum {
	SPARSE_BELOW = 1 << 16,
};

void hashmap_free(struct hashmap *map)
{
	free(map->slots);
	*map = (struct hashmap){};
}

void hashmap_clear(struct hashmap *map)
{
	if (map->count)
		memset(map->slots, 0, map->capacity * sizeof(*map->slots));
	map->count = 0;
}

static size_t home_of(const struct hashmap *map, uint64_t key)
{
	/* The address varies from run to run, so an input cannot be made to collide. */
	return hash_mix((uintptr_t)map->slots, key ^ key >> 32) & (map->capacity - 1);
}

static inline struct hashmap_slot *find_slot(const struct hashmap *map, uint64_t key)
{
	size_t index = home_of(map, key);

	while (map->slots[index].value && map->slots[index].key != key)
		index = (index + 1) & (map->capacity - 1);
	return &map->slots[index];
}

uint32_t hashmap_get(const struct hashmap *map, uint64_t key)
{
	return map->count ? find_slot(map, key)->value : 0;
}

void hashmap_prefetch(const struct hashmap *map, uint64_t key)
{
	if (map->count)
		__builtin_prefetch(&map->slots[home_of(map, key)]);
}

static void grow(struct hashmap *map)
{
	struct hashmap old = *map;

	map->capacity = old.capacity ? old.capacity * 2 : 16;
	map->slots = allocate(map->capacity, sizeof(*map->slots));
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].value)
			*find_slot(map, old.slots[i].key) = old.slots[i];
	free(old.slots);
}

/* A lookup that has to probe is a mispredicted branch, so a table is sparse while that is cheap. */
static bool is_full(const struct hashmap *map)
{
	return map->count >= map->capacity / 8 * (map->capacity < SPARSE_BELOW ? 2 : 5);
}

void hashmap_set(struct hashmap *map, uint64_t key, uint32_t value)
{
	if (is_full(map))
		grow(map);

	struct hashmap_slot *slot = find_slot(map, key);

	map->count += !slot->value;
	*slot = (struct hashmap_slot){ key, value };
}

void hashmap_remove(struct hashmap *map, uint64_t key)
{
	if (!hashmap_get(map, key))
		return;

	size_t mask = map->capacity - 1, gap = find_slot(map, key) - map->slots;

	/* Pull back each later entry that could no longer be reached across the gap. */
	for (size_t i = (gap + 1) & mask; map->slots[i].value; i = (i + 1) & mask) {
		if (((i - home_of(map, map->slots[i].key)) & mask) >= ((i - gap) & mask)) {
			map->slots[gap] = map->slots[i];
			gap = i;
		}
	}
	map->slots[gap].value = 0;
	map->count--;
}

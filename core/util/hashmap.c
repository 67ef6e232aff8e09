#include "core/util/hashmap.h"

enum {
	SPARSE_BELOW = 1 << 16,
};

void table_free(struct table *table)
{
	free(table->slots);
	*table = (struct table){};
}

static size_t home_of(const struct table *table, uint64_t key)
{
	/* The address varies from run to run, so an input cannot be made to collide. */
	return hash_mix((uintptr_t)table->slots, key ^ key >> 32) & (table->capacity - 1);
}

static inline struct table_slot *find_slot(const struct table *table, uint64_t key)
{
	size_t index = home_of(table, key);

	while (table->slots[index].value && table->slots[index].key != key)
		index = (index + 1) & (table->capacity - 1);
	return &table->slots[index];
}

uint32_t table_get(const struct table *table, uint64_t key)
{
	return table->count ? find_slot(table, key)->value : 0;
}

void table_prefetch(const struct table *table, uint64_t key)
{
	if (table->count)
		__builtin_prefetch(&table->slots[home_of(table, key)]);
}

static void grow(struct table *table)
{
	struct table old = *table;

	table->capacity = old.capacity ? old.capacity * 2 : 16;
	table->slots = allocate(table->capacity, sizeof(*table->slots));
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].value)
			*find_slot(table, old.slots[i].key) = old.slots[i];
	free(old.slots);
}

/* A lookup that has to probe is a mispredicted branch, so a table is sparse while that is cheap. */
static bool is_full(const struct table *table)
{
	return table->count >= table->capacity / 8 * (table->capacity < SPARSE_BELOW ? 2 : 5);
}

void table_set(struct table *table, uint64_t key, uint32_t value)
{
	if (is_full(table))
		grow(table);

	struct table_slot *slot = find_slot(table, key);

	table->count += !slot->value;
	*slot = (struct table_slot){ key, value };
}

void table_remove(struct table *table, uint64_t key)
{
	if (!table_get(table, key))
		return;

	size_t mask = table->capacity - 1, gap = find_slot(table, key) - table->slots;

	/* Pull back each later entry that could no longer be reached across the gap. */
	for (size_t i = (gap + 1) & mask; table->slots[i].value; i = (i + 1) & mask) {
		if (((i - home_of(table, table->slots[i].key)) & mask) >= ((i - gap) & mask)) {
			table->slots[gap] = table->slots[i];
			gap = i;
		}
	}
	table->slots[gap].value = 0;
	table->count--;
}

/* A hash table from 64-bit keys to 32-bit values other than 0. A zeroed table is empty. */
#pragma once

#include "core/util/base.h"

struct table_slot {
	uint64_t key;
	uint32_t value;
} __attribute__((packed, aligned(4)));

struct table {
	struct table_slot *slots;
	size_t count, capacity;
};

void table_free(struct table *table);
#define AUTO_TABLE CLEANUP(table_free)

/* Returns 0 for a key that is absent. */
uint32_t table_get(const struct table *table, uint64_t key);
/* A hint that the key will soon be looked up. */
void table_prefetch(const struct table *table, uint64_t key);
void table_set(struct table *table, uint64_t key, uint32_t value);
void table_remove(struct table *table, uint64_t key);

static inline uint64_t key_pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

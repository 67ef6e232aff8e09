/*
 * Finds tasks of which their runtime keeps no list, by a word that each has: its type, or a table
 * of its functions.
 *
 * The whole heap is searched at first, and then a slice of it for each pass. That is enough to
 * find the pages that tasks come and go in, since an allocator hands the same places out again.
 */
#pragma once

#include "collect/tasks/memory.h"

/* The words to look for. A zeroed set is empty. */
struct wanted_words {
	struct hashmap set;
	uint64_t least, span;
};

void wanted_words_add(struct wanted_words *words, uint64_t word);

struct addresses {
	uint64_t *at;
	size_t count, capacity;
};

/* Adds the addresses at which the copy of a range has one of the words. */
void find_words(const struct wanted_words *words, struct remote_range range, const uint8_t *bytes,
		struct addresses *found);

/* Zeroed at first. Add the words before the first step. */
struct heap_scan {
	struct wanted_words words;
	struct remote_ranges heaps;
	uint64_t cursor;
	size_t rounds;
	size_t steps, steps_for_round; /* in this round, and in the last whole one */
	struct addresses pages;	       /* in order */
	LIST(uint8_t) bytes;
};

void heap_scan_free(struct heap_scan *scan);

/* Searches the next slice, and adds the addresses of the words in it. Returns whether the whole
 * heap has been searched at least once. */
bool heap_scan_step(struct heap_scan *scan, const struct remote_memory *memory,
		    struct addresses *found);

/* Begins a first round again, as after a word was added. */
void heap_scan_start_over(struct heap_scan *scan);

/*
 * For tasks that stay where they were made. It takes a step, and then searches the pages that have
 * held a task, in copies that it leaves in the cache. Returns false while the first round goes on.
 */
bool heap_scan_list(struct heap_scan *scan, struct page_cache *cache, struct addresses *found);

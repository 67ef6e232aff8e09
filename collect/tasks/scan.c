#include "collect/tasks/scan.h"

enum {
	SLICE_BYTES = 512 << 10,
	FIRST_SLICE_BYTES = 16 << 20,
	/* A runtime reserves far more than it uses. Looking at so much costs as much as a page. */
	RESERVED_FOR_EACH_BYTE = 256,
	PIECE_BYTES = 256 << 10,
};

void wanted_words_add(struct wanted_words *words, uint64_t word)
{
	uint64_t most = words->set.count ? MAX(words->least + words->span, word) : word;

	words->least = words->set.count ? MIN(words->least, word) : word;
	words->span = most - words->least;
	hashmap_set(&words->set, word, true);
}

void find_words(const struct wanted_words *words, struct remote_range range, const uint8_t *bytes,
		struct addresses *found)
{
	uint64_t least = words->least, span = words->span, word;

	for (size_t offset = 0; offset + sizeof(word) <= range.size; offset += sizeof(word)) {
		memcpy(&word, bytes + offset, sizeof(word));
		if (__builtin_expect(word - least <= span, false) && hashmap_get(&words->set, word))
			list_add(found, range.address + offset);
	}
}

void heap_scan_free(struct heap_scan *scan)
{
	hashmap_free(&scan->words.set);
	free(scan->heaps.at);
	free(scan->pages.at);
	free(scan->bytes.at);
}

void heap_scan_start_over(struct heap_scan *scan)
{
	scan->cursor = scan->rounds = scan->steps = 0;
}

/* Returns the place of the first page that is not below this one. */
static size_t place_of(const struct addresses *pages, uint64_t page)
{
	size_t low = 0;

	for (size_t high = pages->count; low < high;) {
		size_t middle = (low + high) / 2;

		if (pages->at[middle] < page)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void add_page(struct heap_scan *scan, uint64_t address)
{
	uint64_t page = address - address % REMOTE_PAGE_BYTES;
	size_t place = place_of(&scan->pages, page);

	if (place == scan->pages.count || scan->pages.at[place] != page)
		list_insert(&scan->pages, place, page);
}

/* The search of a range replaces what was known of it, so that no page is read for ever. */
static void forget_pages(struct heap_scan *scan, struct remote_range range)
{
	size_t first = place_of(&scan->pages, range.address);
	size_t end = place_of(&scan->pages, range.address + range.size);

	if (first == end)
		return;
	memmove(scan->pages.at + first, scan->pages.at + end,
		(scan->pages.count - end) * sizeof(*scan->pages.at));
	scan->pages.count -= end - first;
}

/* Returns its cost, in bytes copied. */
static size_t search_piece(struct heap_scan *scan, const struct remote_memory *memory,
			   struct remote_range piece, struct addresses *found)
{
	AUTO_FREE struct remote_ranges parts = {};
	size_t known = found->count, cost = piece.size / RESERVED_FOR_EACH_BYTE;

	list_reserve(&scan->bytes, piece.size);
	memory->add_resident(memory, piece, &parts);
	list_for_each(part, &parts) {
		if (memory->read(memory, part, 1, scan->bytes.at))
			find_words(&scan->words, *part, scan->bytes.at, found);
		cost += part->size;
	}
	/* A page that is between two tasks just now is likely to have one again soon. */
	if (found->count == known)
		forget_pages(scan, piece);
	return cost;
}

bool heap_scan_step(struct heap_scan *scan, const struct remote_memory *memory,
		    struct addresses *found)
{
	size_t allowed = scan->rounds ? SLICE_BYTES : FIRST_SLICE_BYTES, cost = 0;

	if (!scan->cursor)
		memory->list_heaps(memory, &scan->heaps);
	scan->steps += allowed / SLICE_BYTES;
	list_for_each(heap, &scan->heaps) {
		uint64_t end = heap->address + heap->size;

		while (scan->cursor < end) {
			uint64_t start = MAX(scan->cursor, heap->address);

			if (cost >= allowed)
				return scan->rounds;
			scan->cursor = MIN(start + PIECE_BYTES, end);
			cost += search_piece(scan, memory,
					     (struct remote_range){ start, scan->cursor - start },
					     found);
		}
	}
	scan->steps_for_round = scan->steps;
	scan->cursor = scan->steps = 0;
	scan->rounds++;
	return true;
}

static void search_known_pages(struct heap_scan *scan, struct page_cache *cache,
			       struct addresses *found)
{
	size_t kept = 0;

	for (size_t i = 0; i < scan->pages.count;) {
		struct remote_range run = { scan->pages.at[i] };

		for (; i < scan->pages.count && scan->pages.at[i] == run.address + run.size &&
		       run.size < PIECE_BYTES;
		     i++)
			run.size += REMOTE_PAGE_BYTES;

		const uint8_t *bytes = page_cache_load(cache, run);

		if (!bytes)
			continue;
		find_words(&scan->words, run, bytes, found);
		for (uint64_t offset = 0; offset < run.size; offset += REMOTE_PAGE_BYTES)
			scan->pages.at[kept++] = run.address + offset;
	}
	scan->pages.count = kept;
}

bool heap_scan_list(struct heap_scan *scan, struct page_cache *cache, struct addresses *found)
{
	AUTO_FREE struct addresses in_slice = {};
	bool has_seen_all = heap_scan_step(scan, cache->memory, &in_slice);

	list_for_each(address, &in_slice)
		add_page(scan, *address);
	if (has_seen_all)
		search_known_pages(scan, cache, found);
	return has_seen_all;
}

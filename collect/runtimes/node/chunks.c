#include "collect/runtimes/node/chunks.h"

enum {
	IS_CHUNK = 1 << 0, /* our own, since a chunk may have no flag */
	IS_YOUNG_AND_SPARE = 1 << 3,
	IS_YOUNG_AND_IN_USE = 1 << 4,
	FIRST_VERSION_WITH_METADATA = 12,
	FIRST_VERSION_WITH_SHORT_HEADER = 13,
	LONG_HEADER_BYTES = 0x1150,
	MAX_AREA_BYTES_SHIFT = 36,
	PART_BYTES = 32 << 10,
	PARTS_IN_CHUNK = V8_CHUNK_BYTES / PART_BYTES,
	/* A part is taken for written if its mark has changed: a hash of this many bytes. */
	MARK_BYTES = 256,
	/* Flags in a mark. */
	IS_BEING_FILLED = 1,
	WAS_IN_USE = 2,
	IS_MARK = 4,
	MARK_FLAGS = 7,
};

struct header {
	uint64_t first, second;
	uint64_t marked[MARK_BYTES / V8_WORD];
};

struct chunk_start {
	uint32_t flags, mark;
};

/* In each part, the mark is as far from the start as a chunk's first object is. */
static struct remote_range marked_range(const struct v8_heap *heap, uint64_t part)
{
	bool is_short = heap->constants[V8_VERSION] >= FIRST_VERSION_WITH_SHORT_HEADER;

	return (struct remote_range){ part + (is_short ? 2 * V8_WORD : LONG_HEADER_BYTES),
				      MARK_BYTES };
}

static uint32_t mark_of(const uint64_t *words)
{
	uint64_t hash = 0;

	for (size_t i = 0; i < MARK_BYTES / V8_WORD; i++)
		hash = hash_mix(hash, words[i]);
	return ((uint32_t)hash & ~MARK_FLAGS) | IS_MARK;
}

void v8_chunks_free(struct v8_chunks *chunks)
{
	free(chunks->all.at);
	free(chunks->young.at);
	hashmap_free(&chunks->mark_of_part);
}

/*
 * A chunk begins with its size and its flags, or from V8 12 with its flags and a pointer. Returns
 * the flags, or 0 for what is no chunk. A mistake only costs a copy.
 */
static uint64_t flags_in(const struct v8_heap *heap, const struct header *header)
{
	if (heap->constants[V8_VERSION] < FIRST_VERSION_WITH_METADATA)
		return header->first == V8_CHUNK_BYTES ? header->second | IS_CHUNK : 0;

	bool is_pointer = header->second > UINT16_MAX && header->second % V8_WORD == 0 &&
			  !(header->second >> 48);

	return header->first <= UINT32_MAX && is_pointer ? header->first | IS_CHUNK : 0;
}

/* Of each, for the caller to free. */
static struct chunk_start *read_starts(const struct v8_heap *heap, const struct addresses *chunks)
{
	const size_t most = MAX_REMOTE_RANGES / 2;
	const struct remote_memory *memory = heap->cache.memory;
	struct chunk_start *starts = allocate(chunks->count, sizeof(*starts));
	AUTO_FREE struct header *headers = allocate(most, sizeof(*headers));

	for (size_t first = 0; first < chunks->count; first += most) {
		size_t count = MIN(chunks->count - first, most);
		struct remote_range ranges[MAX_REMOTE_RANGES];

		for (size_t i = 0; i < count; i++) {
			ranges[2 * i] = (struct remote_range){ chunks->at[first + i], 2 * V8_WORD };
			ranges[2 * i + 1] = marked_range(heap, chunks->at[first + i]);
		}

		bool has_all = memory->read(memory, ranges, 2 * count, headers);

		for (size_t i = 0; i < count; i++)
			if (has_all || memory->read(memory, &ranges[2 * i], 2, &headers[i]))
				starts[first + i] =
					(struct chunk_start){ flags_in(heap, &headers[i]),
							      mark_of(headers[i].marked) };
	}
	return starts;
}

static void list_aligned_pages(const struct remote_memory *memory, struct addresses *pages)
{
	AUTO_FREE struct remote_ranges heaps = {};
	AUTO_FREE struct remote_ranges parts = {};

	memory->list_heaps(memory, &heaps);
	list_for_each(area, &heaps)
		if (area->size >= V8_CHUNK_BYTES && !(area->size >> MAX_AREA_BYTES_SHIFT))
			memory->add_resident(memory, *area, &parts);
	list_for_each(part, &parts) {
		uint64_t page = (part->address + V8_CHUNK_BYTES - 1) & -(uint64_t)V8_CHUNK_BYTES;

		for (; page < part->address + part->size; page += V8_CHUNK_BYTES)
			list_add(pages, page);
	}
}

void v8_chunks_find(struct v8_chunks *chunks, const struct v8_heap *heap)
{
	AUTO_FREE struct addresses pages = {};

	list_aligned_pages(heap->cache.memory, &pages);

	AUTO_FREE struct chunk_start *starts = read_starts(heap, &pages);

	/* Chunks come and go, and leave their marks behind. */
	if (chunks->mark_of_part.count > (chunks->young.count + 1) * PARTS_IN_CHUNK * 16)
		v8_chunks_start_over(chunks);
	chunks->all.count = chunks->young.count = 0;
	for (size_t i = 0; i < pages.count; i++) {
		if (starts[i].flags)
			list_add(&chunks->all, pages.at[i]);
		if (starts[i].flags & (IS_YOUNG_AND_SPARE | IS_YOUNG_AND_IN_USE))
			list_add(&chunks->young, pages.at[i]);
	}
}

/* Fails for a chunk that has gone. */
static bool read_marks(const struct v8_heap *heap, uint64_t chunk, uint32_t *marks_ret)
{
	const struct remote_memory *memory = heap->cache.memory;
	struct remote_range ranges[PARTS_IN_CHUNK];
	uint64_t words[PARTS_IN_CHUNK][MARK_BYTES / V8_WORD];

	for (uint64_t i = 0; i < PARTS_IN_CHUNK; i++)
		ranges[i] = marked_range(heap, chunk + i * PART_BYTES);
	if (!memory->read(memory, ranges, PARTS_IN_CHUNK, words))
		return false;
	for (size_t i = 0; i < PARTS_IN_CHUNK; i++)
		marks_ret[i] = mark_of(words[i]);
	return true;
}

static void add_part(struct remote_ranges *parts, struct remote_range part)
{
	if (parts->count && list_last(parts)->address + list_last(parts)->size >= part.address &&
	    list_last(parts)->address <= part.address)
		list_last(parts)->size = part.address + part.size - list_last(parts)->address;
	else
		list_add(parts, part);
}

struct marked_chunk {
	uint64_t address;
	uint32_t marks[PARTS_IN_CHUNK];
	bool has_changed[PARTS_IN_CHUNK];
};

static uint32_t old_mark(const struct v8_chunks *chunks, uint64_t chunk, uint64_t part)
{
	return hashmap_get(&chunks->mark_of_part, chunk + part * PART_BYTES);
}

/* A chunk is filled from its start. */
static bool may_be_written(const struct v8_chunks *chunks, uint64_t chunk, uint32_t first_mark)
{
	bool is_being_filled = !chunks->has_seen_writing;

	for (uint64_t part = 0; part < PARTS_IN_CHUNK; part++)
		is_being_filled |= old_mark(chunks, chunk, part) & IS_BEING_FILLED;
	return is_being_filled || (old_mark(chunks, chunk, 0) & ~WAS_IN_USE) != first_mark;
}

/*
 * A part is being filled from when its mark changes until that of the next one does, or after a
 * chunk's last part, until another chunk is begun. The objects before a mark count with the part
 * before it.
 */
static void list_parts(struct v8_chunks *chunks, const struct marked_chunk *chunk,
		       bool has_begun_chunk, struct remote_ranges *parts)
{
	for (uint64_t i = 0; i < PARTS_IN_CHUNK; i++) {
		bool is_last = i + 1 == PARTS_IN_CHUNK;
		bool is_written = chunk->has_changed[i] ||
				  old_mark(chunks, chunk->address, i) & IS_BEING_FILLED;
		bool is_full = is_last ? has_begun_chunk && !chunk->has_changed[i]
				       : chunk->has_changed[i + 1];
		struct remote_range part = { chunk->address + i * PART_BYTES, PART_BYTES };

		hashmap_set(&chunks->mark_of_part, part.address,
			    chunk->marks[i] | WAS_IN_USE |
				    (is_written && !is_full ? IS_BEING_FILLED : 0));
		part.size += is_last ? 0 : 2 * REMOTE_PAGE_BYTES;
		if (is_written || !chunks->has_seen_writing)
			add_part(parts, part);
	}
}

void v8_chunks_list_written(struct v8_chunks *chunks, const struct v8_heap *heap,
			    struct remote_ranges *parts)
{
	AUTO_FREE struct chunk_start *starts = read_starts(heap, &chunks->young);
	AUTO_FREE LIST(struct marked_chunk) in_use = {};
	bool has_begun_chunk = false, sees_writing = false;

	for (size_t i = 0; i < chunks->young.count; i++) {
		struct marked_chunk chunk = { chunks->young.at[i] };
		bool is_in_use = starts[i].flags & IS_YOUNG_AND_IN_USE;
		uint32_t first = old_mark(chunks, chunk.address, 0);
		/* What a spare chunk still holds must not pass for new when its turn comes. */
		bool is_newly_spare = !is_in_use && (!first || first & WAS_IN_USE);
		bool is_wanted = is_in_use ? may_be_written(chunks, chunk.address, starts[i].mark)
					   : is_newly_spare;

		if (!is_wanted || !read_marks(heap, chunk.address, chunk.marks))
			continue;
		for (uint64_t part = 0; part < PARTS_IN_CHUNK; part++) {
			uint32_t old = old_mark(chunks, chunk.address, part);

			chunk.has_changed[part] =
				(old & ~(IS_BEING_FILLED | WAS_IN_USE)) != chunk.marks[part];
			sees_writing |= is_in_use && old && chunk.has_changed[part];
			if (is_newly_spare)
				hashmap_set(&chunks->mark_of_part,
					    chunk.address + part * PART_BYTES, chunk.marks[part]);
		}
		if (is_in_use)
			list_add(&in_use, chunk);
		has_begun_chunk |= is_in_use && chunk.has_changed[0];
	}
	list_for_each(chunk, &in_use)
		list_parts(chunks, chunk, has_begun_chunk, parts);
	chunks->has_seen_writing |= sees_writing;
}

void v8_chunks_start_over(struct v8_chunks *chunks)
{
	hashmap_clear(&chunks->mark_of_part);
	chunks->has_seen_writing = false;
}

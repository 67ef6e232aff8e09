/* The memory of a process that runs on while it is read, or in tests an image of it. */
#pragma once

#include "core/util/hashmap.h"

enum {
	MAX_REMOTE_RANGES = 128, /* in one read */
	REMOTE_PAGE_BYTES = 4096,
};

struct remote_range {
	uint64_t address, size;
};

struct remote_ranges {
	struct remote_range *at;
	size_t count, capacity;
};

struct remote_memory {
	/* Copies the ranges one behind the other. Fails unless all of them are readable. */
	bool (*read)(const struct remote_memory *memory, const struct remote_range *ranges,
		     size_t count, void *bytes_ret);
	/* Replaces the list with the private, writable areas that have no file, in order. */
	void (*list_heaps)(const struct remote_memory *memory, struct remote_ranges *heaps_ret);
	/* Adds the parts of a range that are in RAM. To read the rest would bring it in. */
	void (*add_resident)(const struct remote_memory *memory, struct remote_range range,
			     struct remote_ranges *parts);
};

static inline bool remote_read(const struct remote_memory *memory, uint64_t address,
			       void *bytes_ret, size_t size)
{
	return memory->read(memory, &(struct remote_range){ address, size }, 1, bytes_ret);
}

/* A live process. It is never stopped or signalled. */
struct process_memory {
	struct remote_memory memory; /* first, so that a reader of it finds the rest */
	uint32_t pid;
	uint64_t known_address;
	int memory_fd, page_map_fd;
};

/* It can only read, and needs no closing. */
struct process_memory process_memory_of(uint32_t pid);
/* The address is one that the program always has. Returns false if we may not read the memory.
 * Close it in either case. */
bool process_memory_open(struct process_memory *process, uint32_t pid, uint64_t known_address);
void process_memory_close(struct process_memory *process);
/* False once it has exited or runs another program, even if its id is in use again. */
bool process_memory_is_alive(const struct process_memory *process);

/*
 * Copies of whole pages, made as they are first needed. Objects that belong together mostly share
 * a page, so this saves reads, and shows them as they were at one moment.
 */
struct page_cache {
	const struct remote_memory *memory;
	LIST(uint8_t) bytes;
	struct hashmap number_of_page;
	uint64_t last_page; /* with the next, to skip the table */
	uint32_t last_number;
};

void page_cache_free(struct page_cache *cache);
void page_cache_clear(struct page_cache *cache);
/* Copies whole pages in one read. Returns them until the cache is next used, or NULL. */
const uint8_t *page_cache_load(struct page_cache *cache, struct remote_range range);
/* Copies the pages of these addresses, in few reads. */
void page_cache_prefetch(struct page_cache *cache, const uint64_t *addresses, size_t count);
bool page_cache_read(struct page_cache *cache, uint64_t address, void *bytes_ret, size_t size);
/* A number of up to 8 bytes, or 0 where it cannot be read. */
uint64_t page_cache_number(struct page_cache *cache, uint64_t address, size_t size);

static inline uint64_t page_cache_word(struct page_cache *cache, uint64_t address)
{
	return page_cache_number(cache, address, sizeof(uint64_t));
}

#include "collect/tasks/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/uio.h>
#include <unistd.h>

#include "collect/unwind/proc_maps.h"

enum {
	MAX_CACHED_BYTES = 192 << 20,
	PAGES_AT_ONCE = 512,
	PAGE_IS_PRESENT_BIT = 63,
};

#define UNREADABLE UINT32_MAX

static bool read_ranges(const struct remote_memory *memory, const struct remote_range *ranges,
			size_t count, void *bytes_ret)
{
	const struct process_memory *process = (const struct process_memory *)memory;
	struct iovec local = { bytes_ret }, remote[MAX_REMOTE_RANGES];

	for (size_t i = 0; i < count; i++) {
		remote[i] = (struct iovec){ (void *)ranges[i].address, ranges[i].size };
		local.iov_len += ranges[i].size;
	}
	return process_vm_readv((pid_t)process->pid, &local, 1, remote, count, 0) ==
	       (ssize_t)local.iov_len;
}

static void list_heaps(const struct remote_memory *memory, struct remote_ranges *heaps_ret)
{
	CLEANUP(areas_free) struct areas areas = {};

	areas_read(&areas, ((const struct process_memory *)memory)->pid);
	heaps_ret->count = 0;
	list_for_each(area, &areas)
		if (area->is_private_data && !area->inode)
			list_add(heaps_ret,
				 (struct remote_range){ area->start, area->end - area->start });
}

static void add_page(struct remote_ranges *parts, size_t first_new, struct remote_range page)
{
	struct remote_range *last = parts->count > first_new ? list_last(parts) : NULL;

	if (last && last->address + last->size == page.address)
		last->size += page.size;
	else
		list_add(parts, page);
}

static void add_resident(const struct remote_memory *memory, struct remote_range range,
			 struct remote_ranges *parts)
{
	const struct process_memory *process = (const struct process_memory *)memory;
	uint64_t page_bytes = getpagesize(), entries[PAGES_AT_ONCE];
	uint64_t page = range.address / page_bytes, end = (range.address + range.size) / page_bytes;
	size_t first_new = parts->count;

	while (page < end) {
		ssize_t size = pread(process->page_map_fd, entries,
				     MIN(end - page, PAGES_AT_ONCE) * sizeof(*entries),
				     (off_t)(page * sizeof(*entries)));

		if (size < (ssize_t)sizeof(*entries))
			return;
		for (size_t i = 0; i < size / sizeof(*entries); i++, page++)
			if (entries[i] >> PAGE_IS_PRESENT_BIT)
				add_page(parts, first_new,
					 (struct remote_range){ page * page_bytes, page_bytes });
	}
}

static int open_process_file(uint32_t pid, const char *name)
{
	AUTO_FREE char *path = format_string("/proc/%u/%s", pid, name);

	return open(path, O_RDONLY | O_CLOEXEC);
}

static bool is_readable(const struct process_memory *process)
{
	char byte;

	return remote_read(&process->memory, process->known_address, &byte, 1);
}

struct process_memory process_memory_of(uint32_t pid)
{
	return (struct process_memory){ { read_ranges }, pid, .memory_fd = -1, .page_map_fd = -1 };
}

bool process_memory_open(struct process_memory *process, uint32_t pid, uint64_t known_address)
{
	*process = (struct process_memory){
		.memory = { read_ranges, list_heaps, add_resident },
		.pid = pid,
		.known_address = known_address,
		.memory_fd = open_process_file(pid, "mem"),
		.page_map_fd = open_process_file(pid, "pagemap"),
	};
	return is_readable(process) || (errno != EPERM && errno != ENOSYS);
}

void process_memory_close(struct process_memory *process)
{
	close_indirect(&process->memory_fd);
	close_indirect(&process->page_map_fd);
}

/*
 * The file stays bound to the address space that it was opened on, and is empty once that goes.
 * Reading by the process's id fails a little earlier, while its threads are exiting.
 */
bool process_memory_is_alive(const struct process_memory *process)
{
	char byte;

	return pread(process->memory_fd, &byte, 1, (off_t)process->known_address) == 1 &&
	       is_readable(process);
}

void page_cache_free(struct page_cache *cache)
{
	free(cache->bytes.at);
	hashmap_free(&cache->number_of_page);
}

void page_cache_clear(struct page_cache *cache)
{
	hashmap_clear(&cache->number_of_page);
	cache->bytes.count = cache->last_number = 0;
}

static const uint8_t *load_ranges(struct page_cache *cache, const struct remote_range *ranges,
				  size_t count)
{
	size_t size = 0;

	for (size_t i = 0; i < count; i++)
		size += ranges[i].size;
	if (cache->bytes.count + size > MAX_CACHED_BYTES)
		page_cache_clear(cache);
	list_reserve(&cache->bytes, size);

	uint8_t *bytes = cache->bytes.at + cache->bytes.count;

	if (!size || !cache->memory->read(cache->memory, ranges, count, bytes))
		return NULL;
	for (const struct remote_range *range = ranges; range < ranges + count; range++) {
		for (uint64_t offset = 0; offset < range->size; offset += REMOTE_PAGE_BYTES) {
			cache->bytes.count += REMOTE_PAGE_BYTES;
			hashmap_set(&cache->number_of_page, range->address + offset,
				    cache->bytes.count / REMOTE_PAGE_BYTES);
		}
	}
	cache->last_number = 0;
	return bytes;
}

const uint8_t *page_cache_load(struct page_cache *cache, struct remote_range range)
{
	return load_ranges(cache, &range, 1);
}

void page_cache_prefetch(struct page_cache *cache, const uint64_t *addresses, size_t count)
{
	struct remote_range pages[MAX_REMOTE_RANGES];
	AUTO_HASHMAP struct hashmap is_asked_for = {};
	size_t waiting = 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t page = addresses[i] - addresses[i] % REMOTE_PAGE_BYTES;

		if (!page || hashmap_get(&is_asked_for, page) ||
		    hashmap_get(&cache->number_of_page, page))
			continue;
		hashmap_set(&is_asked_for, page, true);
		pages[waiting++] = (struct remote_range){ page, REMOTE_PAGE_BYTES };
		if (waiting == MAX_REMOTE_RANGES) {
			load_ranges(cache, pages, waiting);
			waiting = 0;
		}
	}
	load_ranges(cache, pages, waiting);
}

/* NULL if it cannot be read. */
static const uint8_t *page_at(struct page_cache *cache, uint64_t page)
{
	if (page != cache->last_page || !cache->last_number) {
		uint32_t number = page ? hashmap_get(&cache->number_of_page, page) : UNREADABLE;

		if (!number &&
		    page_cache_load(cache, (struct remote_range){ page, REMOTE_PAGE_BYTES })) {
			number = cache->bytes.count / REMOTE_PAGE_BYTES;
		} else if (!number) {
			number = UNREADABLE;
			hashmap_set(&cache->number_of_page, page, number);
		}
		cache->last_page = page;
		cache->last_number = number;
	}
	if (cache->last_number == UNREADABLE)
		return NULL;
	return cache->bytes.at + (size_t)(cache->last_number - 1) * REMOTE_PAGE_BYTES;
}

bool page_cache_read(struct page_cache *cache, uint64_t address, void *bytes_ret, size_t size)
{
	for (size_t done = 0; done < size;) {
		size_t offset = (address + done) % REMOTE_PAGE_BYTES;
		size_t part = MIN(size - done, REMOTE_PAGE_BYTES - offset);
		const uint8_t *page = page_at(cache, address + done - offset);

		if (!page)
			return false;
		memcpy((uint8_t *)bytes_ret + done, page + offset, part);
		done += part;
	}
	return true;
}

uint64_t page_cache_number(struct page_cache *cache, uint64_t address, size_t size)
{
	uint64_t number = 0, offset = address % REMOTE_PAGE_BYTES;

	if (offset > REMOTE_PAGE_BYTES - sizeof(number))
		return page_cache_read(cache, address, &number, size) ? number : 0;

	const uint8_t *page = page_at(cache, address - offset);

	/* A copy of a constant size is one load, and this is most of what a pass does. */
	if (page)
		memcpy(&number, page + offset, sizeof(number));
	return size < sizeof(number) ? number & ((UINT64_C(1) << size * CHAR_BIT) - 1) : number;
}

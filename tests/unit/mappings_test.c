#include <sys/inotify.h>
#include <sys/mman.h>
#include <unistd.h>

#include "collect/unwind/mappings.h"
#include "tests/unit/unit.h"

enum {
	CODE_BYTES = 1 << 16,
};

/* Lists one area of generated code, as the kernel does with each stack that it hands over. */
static void list_and_find(struct code_map *map, uint64_t start, uint64_t size)
{
	AUTO_FREE struct layout_record *record = allocate(1, sizeof(*record));
	struct mapping found;

	record->pid = getpid();
	record->count = 1;
	record->mappings[0] = (struct code_mapping){
		.start = start, .end = start + size, .origin = ORIGIN_ANONYMOUS | 1, .offset = start
	};
	code_map_set_layout(map, record);
	ck_assert(find_mapping(map, getpid(), start, true, &found));
	ck_assert_ptr_eq(found.module, map->anonymous);
	ck_assert_uint_eq(found.kernel.end, start + size);
}

static bool was_opened(int watcher)
{
	char events[4096];

	return read(watcher, events, sizeof(events)) > 0;
}

START_TEST(proc_is_read_again_only_when_generated_code_has_changed_its_area)
{
	CLEANUP(code_map_free) struct code_map map = {};
	AUTO_CLOSE int watcher = inotify_init1(IN_NONBLOCK);
	/* While it is open, each opening finds the inode that is watched. */
	AUTO_FCLOSE FILE *maps = fopen("/proc/self/maps", "re");
	void *code = mmap(NULL, CODE_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	ck_assert(maps && code != MAP_FAILED);
	ck_assert_int_ge(inotify_add_watch(watcher, "/proc/self/maps", IN_OPEN), 0);
	list_and_find(&map, (uint64_t)code, CODE_BYTES / 2);
	ck_assert(was_opened(watcher));
	list_and_find(&map, (uint64_t)code, CODE_BYTES / 2);
	ck_assert(!was_opened(watcher));
	list_and_find(&map, (uint64_t)code, CODE_BYTES);
	ck_assert(was_opened(watcher));
}

UNIT_SUITE("mappings", proc_is_read_again_only_when_generated_code_has_changed_its_area)

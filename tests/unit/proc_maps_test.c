#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collect/unwind/proc_maps.h"
#include "tests/unit/unit.h"

static void *map_file(const char *path, void *address)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY);
	void *mapped = mmap(address, 1, PROT_READ, MAP_PRIVATE | (address ? MAP_FIXED : 0), fd, 0);

	ck_assert(mapped != MAP_FAILED);
	return mapped;
}

START_TEST(an_area_opens_its_own_file_after_another_has_taken_its_address)
{
	CLEANUP(areas_free) struct areas areas = {};
	void *address = map_file("README.md", NULL);
	struct stat wanted, opened;

	areas_read(&areas, getpid());
	map_file("GNUmakefile", address);

	AUTO_CLOSE int fd = open_area_file(getpid(), areas_find(&areas, (uint64_t)address));

	ck_assert(!stat("README.md", &wanted) && !fstat(fd, &opened));
	ck_assert_uint_eq(opened.st_ino, wanted.st_ino);
}

UNIT_SUITE("proc_maps", an_area_opens_its_own_file_after_another_has_taken_its_address)

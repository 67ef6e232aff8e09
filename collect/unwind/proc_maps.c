#include "collect/unwind/proc_maps.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "collect/os/files.h"
#include "collect/symbols/module.h"

static char *copy_path(struct slice path)
{
	if (slice_ends(path, " (deleted)"))
		path.length -= strlen(" (deleted)");
	return must_have(strndup(path.at, path.length));
}

char *path_behind(const char *link)
{
	char path[PATH_MAX];
	ssize_t length = readlink(link, path, sizeof(path));

	return copy_path((struct slice){ path, MAX(length, 0) });
}

static struct area parse_area(const char *line)
{
	struct slice rest = { line, strcspn(line, "\n") };
	struct area area = {};
	char *dash;

	area.start = strtoull(slice_take_word(&rest).at, &dash, 16);
	area.end = strtoull(dash + (*dash == '-'), NULL, 16);

	struct slice permissions = slice_take_word(&rest);

	area.executable = slice_find(permissions, "x");
	area.is_private_data = slice_is(permissions, "rw-p");
	area.offset = strtoull(slice_take_word(&rest).at, NULL, 16);

	struct slice device = slice_take_word(&rest);
	area.inode = strtoull(slice_take_word(&rest).at, NULL, 10);
	if (area.inode)
		area.file_id = hash_mix(hash_fnv(FNV_START, device.at, device.length), area.inode);
	area.path = copy_path(slice_trim(rest));
	return area;
}

void areas_read(struct areas *areas, uint32_t pid)
{
	AUTO_FREE char *path = format_string("/proc/%u/maps", pid);
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	areas_free(areas);
	while (file && getline(&line, &capacity, file) > 0)
		list_add(areas, parse_area(line));
}

void areas_free(struct areas *areas)
{
	list_for_each(area, areas)
		free(area->path);
	free(areas->at);
	*areas = (struct areas){};
}

struct area *areas_find(const struct areas *areas, uint64_t address)
{
	list_for_each(area, areas)
		if (address >= area->start && address < area->end)
			return area;
	return NULL;
}

static char *link_to_mapped_file(uint32_t pid, uint64_t start, uint64_t end)
{
	return format_string("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid, start, end);
}

/* Only root can follow the link, so the file is looked up by its path. */
bool area_is_still_mapped(uint32_t pid, const struct area *area)
{
	AUTO_FREE char *link = link_to_mapped_file(pid, area->start, area->end);
	AUTO_FREE char *path = path_behind(link);
	AUTO_FREE char *in_root = format_string("/proc/%u/root%s", pid, path);
	struct stat status;

	return !strcmp(path, area->path) && !stat(in_root, &status) && status.st_ino == area->inode;
}

static bool has_name(int fd, const char *name)
{
	AUTO_FREE char *link = format_string("/proc/self/fd/%d", fd);
	AUTO_FREE char *path = path_behind(link);

	return !strcmp(file_name_of(path), name);
}

/* An overlay file system shows other inode numbers than the kernel holds. */
bool has_inode(int fd, uint64_t inode, const char *name)
{
	struct statfs file_system;
	struct stat status;

	return !fstat(fd, &status) &&
	       (status.st_ino == inode ||
		(!fstatfs(fd, &file_system) && file_system.f_type == OVERLAYFS_SUPER_MAGIC &&
		 has_name(fd, name)));
}

int open_mapped_file(uint32_t pid, uint64_t start, uint64_t end)
{
	AUTO_FREE char *link = link_to_mapped_file(pid, start, end);

	return open_regular(link);
}

int open_area_file(uint32_t pid, const struct area *area)
{
	int fd = open_mapped_file(pid, area->start, area->end);

	/* Another library may have taken the address since the areas were read. */
	if (fd >= 0 && has_inode(fd, area->inode, file_name_of(area->path)))
		return fd;
	close_indirect(&fd);

	AUTO_CLOSE int root = open_process_root(pid);
	struct stat status;

	fd = open_regular_in(root, area->path);
	if (fd >= 0 && !fstat(fd, &status) && status.st_ino == area->inode)
		return fd;
	close_indirect(&fd);
	return -1;
}

int open_executable(uint32_t pid)
{
	AUTO_FREE char *path = format_string("/proc/%u/exe", pid);

	return open_regular(path);
}

int open_process_root(uint32_t pid)
{
	AUTO_FREE char *path = format_string("/proc/%u/root", pid);

	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

bool read_process_memory(uint32_t pid, uint64_t address, void *bytes_ret, size_t size)
{
	struct iovec local = { bytes_ret, size }, remote = { (void *)address, size };

	return process_vm_readv((pid_t)pid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

bool read_blocked_call(uint32_t tid, struct blocked_call *call_ret)
{
	AUTO_FREE char *path = format_string("/proc/%u/syscall", tid);
	AUTO_TEXT struct text line = {};

	return read_small_file(path, &line) && parse_blocked_call(line.at, call_ret);
}

bool parse_blocked_call(const char *line, struct blocked_call *call_ret)
{
	struct slice rest = { line, strcspn(line, "\n") };

	if (!is_digit(line[0]) && line[0] != '-')
		return false;
	*call_ret = (struct blocked_call){ .call.number =
						   strtoll(slice_take_word(&rest).at, NULL, 10) };
	call_ret->pc = strtoull(slice_take_last_word(&rest).at, NULL, 16);
	call_ret->sp = strtoull(slice_take_last_word(&rest).at, NULL, 16);
	if (rest.length) {
		call_ret->call.first = strtoull(slice_take_word(&rest).at, NULL, 16);
		call_ret->call.second = strtoull(slice_take_word(&rest).at, NULL, 16);
		call_ret->call.third = strtoull(slice_take_word(&rest).at, NULL, 16);
	}
	return true;
}

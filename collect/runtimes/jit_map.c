#include "collect/runtimes/jit_map.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collect/os/clock.h"
#include "collect/os/files.h"
#include "collect/symbols/open_files.h"
#include "collect/targets/task.h"
#include "core/util/hashmap.h"

enum {
	MAX_FILE_BYTES = 512 << 20,
	MAX_NAME_BYTES = 1024,
	CLOCK_SLACK_S = 2,
	FIELDS_BEFORE_START_TIME = 19, /* in /proc/PID/stat, after the name */
	JITDUMP_MAGIC = 0x4a695444,
	JITDUMP_LOAD = 0,
	JITDUMP_MOVE = 1,
};

struct jitdump_record {
	uint32_t kind, size;
	uint64_t time;
	uint32_t pid, tid;
	uint64_t address;
	union {
		struct {
			uint64_t code, size, index; /* then the name */
		} load;
		struct {
			uint64_t from, to, size;
		} move;
	};
};

void jit_functions_free(struct jit_functions *functions)
{
	free(functions->list.at);
	text_free(&functions->names);
	*functions = (struct jit_functions){};
}

static void add_function(struct jit_functions *functions, uint64_t start, uint64_t size,
			 struct slice name)
{
	list_add(&functions->list, (struct jit_function){ start, size, functions->names.length });
	text_add(&functions->names, name.at, MIN(name.length, MAX_NAME_BYTES));
	text_add_char(&functions->names, '\0');
}

static bool take_hex(struct slice *rest, uint64_t *number_ret)
{
	struct slice word = slice_take_word(rest);
	char digits[17] = "";

	if (slice_starts(word, "0x"))
		word = slice_between(word.at + 2, slice_end(word));
	if (!word.length || word.length >= sizeof(digits) || !slice_is_hex(word))
		return false;
	*number_ret = strtoull(memcpy(digits, word.at, word.length), NULL, 16);
	return true;
}

size_t parse_perf_map(struct jit_functions *functions, struct slice text)
{
	size_t before = functions->list.count;

	/* A last line without its end is still being written. */
	while (slice_find(text, "\n")) {
		struct slice line = slice_take_line(&text);
		uint64_t start, size;
		if (take_hex(&line, &start) && take_hex(&line, &size) && slice_trim(line).length)
			add_function(functions, start, size, slice_trim(line));
	}
	return functions->list.count - before;
}

size_t parse_jitdump(struct jit_functions *functions, struct slice bytes)
{
	AUTO_HASHMAP struct hashmap function_at = {};
	size_t before = functions->list.count;
	uint32_t header[3]; /* the magic, the version and its own size */

	if (bytes.length < sizeof(header) ||
	    *(uint32_t *)memcpy(header, bytes.at, sizeof(header)) != JITDUMP_MAGIC)
		return 0;
	for (size_t at = header[2];
	     at < bytes.length && bytes.length - at >= sizeof(struct jitdump_record);) {
		struct jitdump_record record;
		memcpy(&record, bytes.at + at, sizeof(record));
		if (record.size < offsetof(struct jitdump_record, pid) ||
		    record.size > bytes.length - at)
			break;
		const char *name = bytes.at + at + sizeof(record);
		uint32_t moved = record.kind == JITDUMP_MOVE
					 ? hashmap_get(&function_at, record.move.from)
					 : 0;
		if (record.kind == JITDUMP_LOAD && record.size > sizeof(record))
			add_function(functions, record.load.code, record.load.size,
				     (struct slice){ name,
						     strnlen(name, record.size - sizeof(record)) });
		else if (moved)
			list_add(&functions->list,
				 (struct jit_function){ record.move.to, record.move.size,
							functions->list.at[moved - 1].name });
		if (functions->list.count)
			hashmap_set(&function_at, list_last(&functions->list)->start,
				    functions->list.count);
		at += record.size;
	}
	return functions->list.count - before;
}

static void complain(struct jit_map *map, const char *what, const char *problem)
{
	free(map->complaint);
	map->complaint = format_string("the %s of process %u %s", what, map->pid, problem);
}

/* Debian gives each user a group of the same name, and many a umask of 002 to go with that. */
static bool is_own_group(gid_t gid, uid_t uid)
{
	const struct group *group = getgrgid(gid);
	const struct passwd *user = getpwuid(uid);

	if (!group || !user)
		return gid == uid && !group && !user;
	return !strcmp(group->gr_name, user->pw_name) && !*group->gr_mem;
}

/* Anyone may make a file in /tmp. Takes ownership, and returns -1 for a file that fails. */
static int if_trusted(struct jit_map *map, int fd, const char *what)
{
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return fd;
	if ((status.st_uid != map->owner && status.st_uid) || status.st_mode & S_IWOTH ||
	    (status.st_mode & S_IWGRP && !is_own_group(status.st_gid, status.st_uid)) ||
	    status.st_nlink > 1)
		complain(
			map, what,
			"is not used, since another user could have written it; remove it, and let the process write it with a umask of 022");
	else if (status.st_mtim.tv_sec + CLOCK_SLACK_S < map->started_s)
		complain(
			map, what,
			"is not used, since it is older than the process; remove what an earlier process with that id has left");
	else
		return fd;
	close(fd);
	return -1;
}

void jit_map_reopen(struct jit_map *map)
{
	AUTO_FREE char *path = format_string("/tmp/perf-%u.map", map->inner_pid);
	int fd = open_regular_in(map->root_fd, path);
	struct stat opened, listed;

	/* We can read more than its owner can. */
	if (fd >= 0 &&
	    (fstat(fd, &opened) || fstatat(map->root_fd, path + 1, &listed, AT_SYMLINK_NOFOLLOW) ||
	     opened.st_dev != listed.st_dev || opened.st_ino != listed.st_ino)) {
		complain(map, "perf map",
			 "is not used, since it is a link; let the process write the file itself");
		close(fd);
		return;
	}
	fd = if_trusted(map, fd, "perf map");
	if (fd < 0)
		return;
	close_indirect(&map->map_fd);
	map->map_fd = fd;
}

/* In seconds since 1970, or 0 if it has gone. */
static int64_t start_time_of(uint32_t pid)
{
	AUTO_FREE char *path = format_string("/proc/%u/stat", pid);
	AUTO_TEXT struct text stat = {};
	uint64_t ticks;

	if (!read_small_file(path, &stat) || !strrchr(stat.at, ')'))
		return 0;

	struct slice rest = slice_of(strrchr(stat.at, ')') + 1);

	for (int i = 0; i < FIELDS_BEFORE_START_TIME; i++)
		slice_take_word(&rest);
	if (!slice_to_number(slice_take_word(&rest), &ticks))
		return 0;
	return (int64_t)((clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME)) / NS_PER_S +
			 ticks / sysconf(_SC_CLK_TCK));
}

void jit_map_open(struct jit_map *map, struct open_files *files, uint32_t pid, int dump_fd)
{
	struct task_status status;
	bool exists = read_task_status((pid_t)pid, &status);

	*map = (struct jit_map){ .pid = pid,
				 .inner_pid = (uint32_t)status.inner_id ?: pid,
				 .owner = exists ? status.owner : geteuid(),
				 .started_s = start_time_of(pid) ?: start_time_of(getpid()),
				 .root_fd = open_files_root(files, pid),
				 .map_fd = -1 };
	/* A process may exit right after its only wait. */
	if (map->root_fd < 0 && map->inner_pid == pid)
		map->root_fd = open_files_root(files, getpid());
	map->dump_fd = if_trusted(map, dump_fd, "jitdump file");
	jit_map_reopen(map);
}

void jit_map_close(struct jit_map *map)
{
	close_indirect(&map->map_fd);
	close_indirect(&map->dump_fd);
	jit_functions_free(&map->functions);
	free(map->complaint);
}

static off_t size_of(int fd)
{
	struct stat status;
	return fd >= 0 && !fstat(fd, &status) ? MIN(status.st_size, MAX_FILE_BYTES) : 0;
}

static void read_functions(struct jit_map *map, int fd,
			   size_t parse(struct jit_functions *, struct slice), const char *what)
{
	off_t size = size_of(fd);
	AUTO_FREE char *bytes = allocate(size, 1);
	ssize_t length = size ? pread(fd, bytes, size, 0) : 0;

	if (length > 0 && !parse(&map->functions, (struct slice){ bytes, length }))
		complain(map, what,
			 "has nothing that can be read; check the flags of whatever writes it");
}

const char *jit_map_find(struct jit_map *map, uint64_t address)
{
	jit_map_reopen(map);
	if (size_of(map->map_fd) + size_of(map->dump_fd) != map->size_read) {
		map->size_read = size_of(map->map_fd) + size_of(map->dump_fd);
		jit_functions_free(&map->functions);
		read_functions(map, map->dump_fd, parse_jitdump, "jitdump file");
		read_functions(map, map->map_fd, parse_perf_map, "perf map");
	}
	for (size_t i = map->functions.list.count; i-- > 0;) {
		const struct jit_function *function = &map->functions.list.at[i];

		if (address - function->start < function->size)
			return map->functions.names.at + function->name;
	}
	map->lacks_names = true;
	return NULL;
}

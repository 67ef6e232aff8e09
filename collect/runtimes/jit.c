#include "collect/runtimes/jit.h"

#include <unistd.h>

#include "collect/targets/task.h"
#include "collect/unwind/code_map.h"
#include "collect/unwind/proc_maps.h"
#include "core/profile/frame.h"
#include "core/util/hashmap.h"

enum {
	MAX_FILE_BYTES = 512 << 20,
	MAX_NAME_BYTES = 1024,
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

static void complain(struct jit_code *code, const char *what, const char *problem)
{
	free(code->complaint);
	code->complaint = format_string("the %s of process %u %s", what, code->pid, problem);
}

/* Anyone may make a file in /tmp. Takes ownership, and returns -1 for a file that fails. */
static int if_trusted(struct jit_code *code, int fd, const char *what)
{
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return fd;
	if ((status.st_uid == code->owner || !status.st_uid) &&
	    !(status.st_mode & (S_IWGRP | S_IWOTH)) && status.st_nlink <= 1)
		return fd;
	complain(
		code, what,
		"is not used, since another user could have written it; remove it, and let the process write it with a umask of 022");
	close(fd);
	return -1;
}

void jit_code_find_map(struct jit_code *code)
{
	AUTO_FREE char *path = format_string("/tmp/perf-%u.map", code->inner_pid);
	int fd = if_trusted(code, open_regular_in(code->root_fd, path), "perf map");

	if (fd < 0)
		return;
	close_indirect(&code->map_fd);
	code->map_fd = fd;
}

struct jit_code *jit_code_new(uint32_t pid, int dump_fd)
{
	struct jit_code *code = allocate(1, sizeof(*code));
	struct task_status status;

	read_task_status((pid_t)pid, &status);
	*code = (struct jit_code){ pid, (uint32_t)status.inner_id ?: pid, status.owner,
				   open_process_root(pid), -1 };
	code->dump_fd = if_trusted(code, dump_fd, "jitdump file");
	jit_code_find_map(code);
	return code;
}

void jit_code_free(struct jit_code *code)
{
	if (!code)
		return;
	close_indirect(&code->root_fd);
	close_indirect(&code->map_fd);
	close_indirect(&code->dump_fd);
	jit_functions_free(&code->functions);
	free(code->runtime_state);
	free(code->complaint);
	free(code);
}

static off_t size_of(int fd)
{
	struct stat status;
	return fd >= 0 && !fstat(fd, &status) ? MIN(status.st_size, MAX_FILE_BYTES) : 0;
}

static void read_functions(struct jit_code *code, int fd,
			   size_t parse(struct jit_functions *, struct slice), const char *what)
{
	off_t size = size_of(fd);
	AUTO_FREE char *bytes = allocate(size, 1);
	ssize_t length = size ? pread(fd, bytes, size, 0) : 0;

	if (length > 0 && !parse(&code->functions, (struct slice){ bytes, length }))
		complain(code, what,
			 "has nothing that can be read; check the flags of whatever writes it");
}

bool add_jit_name(struct text *text, struct jit_code *code, uint64_t address)
{
	jit_code_find_map(code);
	if (size_of(code->map_fd) + size_of(code->dump_fd) != code->size_read) {
		code->size_read = size_of(code->map_fd) + size_of(code->dump_fd);
		jit_functions_free(&code->functions);
		read_functions(code, code->dump_fd, parse_jitdump, "jitdump file");
		read_functions(code, code->map_fd, parse_perf_map, "perf map");
	}
	for (size_t i = code->functions.list.count; i-- > 0;) {
		const struct jit_function *function = &code->functions.list.at[i];
		if (address - function->start >= function->size)
			continue;
		struct slice name = slice_of(code->functions.names.at + function->name);
		if (code->runtime && code->runtime->add_jit_name)
			code->runtime->add_jit_name(text, name);
		else
			text_add(text, name.at, name.length);
		text_add_string(text, SUFFIX_JIT);
		return true;
	}
	code->lacks_names = true;
	return false;
}

void jit_codes_find_maps(const struct code_map *map, bool ask, const struct listener *listener)
{
	struct error error;

	list_for_each(each, &map->jits) {
		struct jit_code *code = *each;

		if (ask && code->runtime && code->runtime->ask_for_map &&
		    !code->runtime->ask_for_map(code, &error))
			note(listener, NOTE_WARNING, "%s process %u: %s", code->runtime->name,
			     code->pid, error.text);
		jit_code_find_map(code);
	}
}

void jit_codes_warn(const struct code_map *map, const struct listener *listener)
{
	list_for_each(each, &map->jits)
		if ((*each)->complaint)
			note(listener, NOTE_WARNING, "%s", (*each)->complaint);
}

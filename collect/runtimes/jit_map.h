/* The names that one process writes for its generated code, in a perf map or a jitdump file. */
#pragma once

#include <sys/types.h>

#include "core/util/text.h"

struct open_files;

struct jit_function {
	uint64_t start, size;
	size_t name; /* an offset into the names */
};

struct jit_functions {
	/* A later one replaces an earlier one at the same address. */
	LIST(struct jit_function) list;
	struct text names;
};

struct jit_map {
	uint32_t pid, inner_pid;
	uid_t owner;
	int64_t started_s;   /* a file that was last written before then is another process's */
	int root_fd;	     /* borrowed */
	int map_fd, dump_fd; /* -1 while there is none */
	off_t size_read;
	struct jit_functions functions;
	char *complaint;  /* for the user, about a file that is of no use */
	bool lacks_names; /* some address was not found */
};

#define JIT_MAP_CLOSED ((struct jit_map){ .root_fd = -1, .map_fd = -1, .dump_fd = -1 })

/* Takes ownership of the jitdump file's descriptor, which may be -1. */
void jit_map_open(struct jit_map *map, struct open_files *files, uint32_t pid, int dump_fd);
void jit_map_close(struct jit_map *map);
/* A JVM replaces its file. Call this while the process lives: its namespace may end with it. */
void jit_map_reopen(struct jit_map *map);

/* NULL if there is no name. It lasts until the next call. */
const char *jit_map_find(struct jit_map *map, uint64_t address);

/* Both return how many functions they added. */
size_t parse_perf_map(struct jit_functions *functions, struct slice text);
size_t parse_jitdump(struct jit_functions *functions, struct slice bytes);
void jit_functions_free(struct jit_functions *functions);

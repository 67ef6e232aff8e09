/* The code that one process generates, and its names from a perf map or a jitdump file. */
#pragma once

#include "collect/runtimes/runtime.h"

struct jit_function {
	uint64_t start, size;
	size_t name; /* an offset into the names */
};

struct jit_functions {
	LIST(struct jit_function)
	list; /* a later one replaces an earlier at the same address */
	struct text names;
};

struct jit_code {
	uint32_t pid, inner_pid;
	uid_t owner;
	int root_fd;
	int map_fd, dump_fd; /* -1 while there is none */
	off_t size_read;
	struct jit_functions functions;

	const struct runtime *runtime; /* or NULL */
	void *runtime_state;	       /* freed with this */
	const char *warning;	       /* from the runtime, for the user */
	char *complaint;	       /* for the user, if some of its code has no name */
	bool lacks_names;
};

/* Takes ownership of the jitdump file's descriptor, which may be -1. */
struct jit_code *jit_code_new(uint32_t pid, int dump_fd);
void jit_code_free(struct jit_code *code);

/* Opens the map anew: a JVM replaces it. Once the process has gone, its namespace may have too. */
void jit_code_find_map(struct jit_code *code);

/* Returns whether it added a name, with the suffix of generated code. */
bool add_jit_name(struct text *text, struct jit_code *code, uint64_t address);

/* Both return how many functions they added. */
size_t parse_perf_map(struct jit_functions *functions, struct slice text);
size_t parse_jitdump(struct jit_functions *functions, struct slice bytes);
void jit_functions_free(struct jit_functions *functions);

struct code_map;

/* Before the processes may end: with `ask`, has each JVM write its map. */
void jit_codes_find_maps(const struct code_map *map, bool ask, const struct listener *listener);
/* After naming: says what would give the names that are missing. */
void jit_codes_warn(const struct code_map *map, const struct listener *listener);

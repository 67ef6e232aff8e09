/* The code that one process generates, and its names from a perf map or a jitdump file. */
#pragma once

#include "collect/runtimes/runtime.h"

struct generated_function {
	uint64_t start, size;
	size_t name; /* an offset into the names */
};

struct generated_functions {
	LIST(struct generated_function)
	list; /* a later one replaces an earlier at the same address */
	struct text names;
};

struct generated_code {
	uint32_t pid, inner_pid;
	uid_t owner;
	int root_fd;
	int map_fd, dump_fd; /* -1 while there is none */
	off_t size_read;
	struct generated_functions functions;

	const struct runtime *runtime; /* or NULL */
	void *runtime_state;	       /* freed with this */
	const char *warning;	       /* from the runtime, for the user */
	char *complaint;	       /* for the user, if some of its code has no name */
	bool lacks_names;
};

/* Takes ownership of the jitdump file's descriptor, which may be -1. */
struct generated_code *generated_code_new(uint32_t pid, int dump_fd);
void generated_code_free(struct generated_code *code);

/* Opens the map anew: a JVM replaces it. Once the process has gone, its namespace may have too. */
void generated_code_find_map(struct generated_code *code);

/* Returns whether it added a name, with the suffix of generated code. */
bool add_generated_name(struct text *text, struct generated_code *code, uint64_t address);

/* Both return how many functions they added. */
size_t parse_perf_map(struct generated_functions *functions, struct slice text);
size_t parse_jitdump(struct generated_functions *functions, struct slice bytes);
void generated_functions_free(struct generated_functions *functions);

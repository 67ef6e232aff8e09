/*
 * Where frames come from: the module, the kind of code, and the source file.
 *
 * Frames are known by a hash of their text, so the set stays valid when stacks are merged,
 * filtered or pruned, and a file need not spell each name twice.
 */
#pragma once

#include "core/util/names.h"

enum frame_kind {
	FRAME_KIND_UNKNOWN,
	FRAME_KIND_EXECUTABLE,	/* native code in a process's main executable */
	FRAME_KIND_INTERPRETED, /* interpreted or JIT-compiled */
	FRAME_KIND_LIBRARY,	/* native code in a shared library */
	FRAME_KIND_KERNEL,
	FRAME_KIND_COUNT,
};

struct frame_info {
	enum frame_kind kind;
	const char *module; /* the base name of the binary, or NULL */
	const char *file;   /* the source file, or NULL */
	uint32_t line;	    /* or 0 */
};

enum {
	FRAME_KEY_BITS = 48,
};

struct stored_frame_info {
	uint64_t key;
	uint32_t module, file; /* among the strings, or 0 */
	uint32_t line;
	enum frame_kind kind;
};

/* A zeroed set is empty. */
struct frame_infos {
	LIST(struct stored_frame_info) list;
	struct hashmap by_key;
	struct names strings;
};

void frame_infos_free(struct frame_infos *infos);

/* Takes any bytes. A name has the same key however it is spelled: raw, or as in plain lines. */
uint64_t frame_key(struct slice name);

/*
 * Copies the strings. Where one name stands for code in several places, the earliest kind of the
 * enum is kept, and then the first in the alphabet: the program's own `read` beats libc's, and the
 * order of the input changes nothing.
 */
void frame_infos_set(struct frame_infos *infos, uint64_t key, struct frame_info info);
/* Zeroed if nothing is known. The strings last as long as the set. */
struct frame_info frame_infos_get(const struct frame_infos *infos, uint64_t key);
void frame_infos_merge(struct frame_infos *into, const struct frame_infos *from);

/* By kind, module, file and line. What is known comes before what is not. */
int frame_info_compare(const struct frame_info *a, const struct frame_info *b);

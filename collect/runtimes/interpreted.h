/* The interpreters in the traced processes, and the names of the functions that they run. */
#pragma once

#include "collect/runtimes/python.h"
#include "core/util/names.h"

struct interpreted_process {
	uint32_t pid;
	struct python python;
};

/* Zeroed scripts know of none. */
struct interpreted_frames {
	struct names names;
	struct hashmap name_of_id;
	LIST(struct interpreted_process) pythons;
	struct hashmap python_of_pid; /* its number, or LOOKED_IN_VAIN */
	const char *unknown_python;   /* the name of such a file */
};

void interpreted_frames_free(struct interpreted_frames *interpreted_frames);

/* Looks only the first time, or after interpreted_frames_forget(). NULL without a Python that we
 * know. */
const struct python *interpreted_frames_find_python(struct interpreted_frames *interpreted_frames,
						    struct code_map *code, uint32_t pid);
void interpreted_frames_forget(struct interpreted_frames *interpreted_frames, uint32_t pid);

/* A python_code_fn. */
void interpreted_frames_add_python_code(void *context, const struct python_code_record *record);

/* For a thread that is blocked, before its native stack is unwound. */
void interpreted_frames_read_frames(struct interpreted_frames *interpreted_frames,
				    struct code_map *code, struct stack_head *head);

/* Once a stack is whole: names its tags while the process lives, and makes them ids. */
void interpreted_frames_name_tags(struct interpreted_frames *interpreted_frames,
				  const struct code_map *code, struct stack_record *stack);

/* NULL if it could not be read. */
const char *interpreted_frames_name(const struct interpreted_frames *interpreted_frames,
				    uint64_t id);

/* Before the process may end: with `ask`, has each JVM write its map. */
void runtimes_find_maps(const struct code_map *code, bool ask, const struct listener *listener);
/* After naming: says what would give the names that are missing. */
void runtimes_warn(const struct interpreted_frames *interpreted_frames, const struct code_map *code,
		   const struct listener *listener);

/* What code lies at an address of a traced process. */
#pragma once

#include "collect/symbols/open_files.h"
#include "collect/unwind/stack_memory.h"
#include "core/util/hashmap.h"

struct jit_code;

/* A place in code. Its number, in rule.location, is what stacks are made of. */
struct location {
	struct module *module;
	uint64_t address; /* as the file's symbols count; the offset if the file is unreadable */
	struct rule rule;
	struct jit_code *jit; /* for generated code, else NULL */
	uint32_t first_frame,
		frame_count;	 /* among its frames, if they were read from the process */
	bool returns_from_clone; /* in the parent by its rule, and in the child with no caller */
	bool lacks_tables;	 /* so its rule only guesses at a frame pointer */
};

struct process;

/* A zeroed map is empty. */
struct code_map {
	LIST(struct module *) modules;
	struct open_files files;
	struct hashmap module_of; /* by origin, or by inode for those found through /proc */
	LIST(struct process *) processes;
	LIST(uint32_t) free_processes;
	struct hashmap process_of;
	LIST(struct location) locations;
	struct hashmap location_of;
	uint64_t stacks_begun;	      /* add one before locating a stack's frames */
	LIST(struct jit_code *) jits; /* of processes that have ended too */
	struct module *anonymous;     /* stands for all memory that has no file */
};

void code_map_free(struct code_map *map);

char *recorded_path(const struct file_record *record);
/* Opens the file at once, while its process is likely to live. */
void code_map_add_file(struct code_map *map, const struct file_record *record);
void code_map_set_layout(struct code_map *map, const struct layout_record *record);
void code_map_forget_process(struct code_map *map, uint32_t pid);
/* The generated code of a process, even of one that has none yet. */
struct jit_code *code_map_jit(struct code_map *map, uint32_t pid) NEVER_NULL;

/*
 * Returns NULL where no code is mapped. The location stays valid until the next call. The key is
 * the kernel's name for the place; its origin is 0 if the rule must not be given to the kernel.
 */
const struct location *code_map_locate(struct code_map *map, uint32_t pid,
				       const struct cursor *cursor, struct stack_memory *stack,
				       struct code_key *key_ret);

/* For a location whose rule is `in_runtime`: the function that the frame runs there, or NULL. */
const struct location *code_map_locate_in_runtime(struct code_map *map, uint32_t pid,
						  const struct cursor *cursor,
						  struct stack_memory *stack,
						  struct code_key *key_ret);

/* Says so if a stack met code that only a build with a decoder could have unwound. */
void code_map_warn(const struct code_map *map, const struct listener *listener);

/* The module whose variables hold an address, and the address as its symbols count; or NULL. */
struct module *code_map_find_data(struct code_map *map, uint32_t pid, uint64_t address,
				  uint64_t *address_ret);

/* The file's addresses are `bias` below the process's. */
typedef void mapped_file_fn(void *context, struct module *module, uint64_t bias);
/* Visits each file of code that a process maps now. */
void code_map_each_file(struct code_map *map, uint32_t pid, mapped_file_fn *visit, void *context);

/* What code lies at an address of a traced process. */
#pragma once

#include "bpf/shared/jit.h"
#include "bpf/shared/step.h"
#include "collect/symbols/module.h"
#include "core/util/hashmap.h"

/* A place in code. Its number, in rule.location, is what stacks are made of. */
struct location {
	struct module *module;
	uint64_t address; /* as the file's symbols count; the offset if the file is unreadable */
	struct rule rule;
	struct jit_code *jit; /* for generated code, else NULL */
};

struct process;

/* A zeroed map is empty. */
struct code_map {
	LIST(struct module *) modules;
	struct hashmap module_of; /* by origin, or by inode for those found through /proc */
	LIST(struct process *) processes;
	LIST(uint32_t) free_processes;
	struct hashmap process_of;
	LIST(struct location) locations;
	struct hashmap location_of;
	LIST(struct jit_code *) jits; /* of processes that have ended too */

	/* Optional. Tells the kernel of a process's JIT, or with NULL that it has gone. */
	void (*set_jit_layout)(void *jit_context, uint32_t pid, const struct jit_layout *layout);
	void *jit_context;
};

void code_map_free(struct code_map *map);

char *recorded_path(const struct file_record *record);
/* Opens the file at once, while its process is likely to live. */
void code_map_add_file(struct code_map *map, const struct file_record *record);
void code_map_set_layout(struct code_map *map, const struct layout_record *record);
void code_map_forget_process(struct code_map *map, uint32_t pid);
/* Looks for a JIT in a process that is new to us, so that its first stack already has names. */
void code_map_find_jit(struct code_map *map, uint32_t pid);

/*
 * Returns NULL where no code is mapped. The location stays valid until the next call. The key is
 * the kernel's name for the place; its origin is 0 if the rule must not be given to the kernel.
 */
const struct location *code_map_locate(struct code_map *map, uint32_t pid,
				       const struct cursor *cursor, struct code_key *key_ret);

/* The module whose variables hold an address, and the address as its symbols count; or NULL. */
struct module *code_map_find_data(struct code_map *map, uint32_t pid, uint64_t address,
				  uint64_t *address_ret);

/* The file's addresses are `bias` below the process's. */
typedef void mapped_file_fn(void *context, struct module *module, uint64_t bias);
/* Visits each file of code that a process maps now. */
void code_map_each_file(struct code_map *map, uint32_t pid, mapped_file_fn *visit, void *context);

/* The first file of code in a process whose name matches, or NULL. Its addresses are `bias_ret`
 * below the process's. */
struct module *code_map_find_file(struct code_map *map, uint32_t pid, const char *patterns,
				  uint64_t *bias_ret);

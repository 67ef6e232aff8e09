/* The files, futexes, peers, devices and threads that the kernel has described. */
#pragma once

#include "collect/symbols/symbols.h"
#include "collect/unwind/code_map.h"
#include "core/profile/causes.h"

struct known_resource {
	enum cause_kind kind;
	char *name;
	/* A futex among a module's variables, whose name is looked up once it is needed. */
	struct module *module;
	uint64_t address;
};

/* A zeroed set is empty. */
struct resources {
	LIST(struct known_resource) list;
	struct hashmap by_id;
};

void resources_free(struct resources *resources);
void resources_add(struct resources *resources, struct code_map *code,
		   const struct resource_record *record);
void resources_add_file(struct resources *resources, const struct file_record *record);

/* "port 5432", or with --peers the whole address. */
void add_peer_name(struct text *name, const struct resource_record *record);

/* NULL for an id of 0, or a resource whose description was lost. */
const struct known_resource *resources_find(struct resources *resources,
					    struct symbolizer *symbolizer, uint64_t id);

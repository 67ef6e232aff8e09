/*
 * Where each traced process has which file, as the kernel programs reported it or else as /proc
 * shows it. Only the code map uses this.
 */
#pragma once

#include "collect/unwind/code_map.h"

struct mapping {
	struct code_mapping kernel;
	bool resolved;
	struct module *module;
	uint64_t file_offset; /* of the start */
};

void process_free(struct process *process);

/* With `must_exist`, /proc is read again before an address is given up. */
bool find_mapping(struct code_map *map, uint32_t pid, uint64_t address, bool must_exist,
		  struct mapping *mapping_ret);

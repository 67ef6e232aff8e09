/* Inlined functions and source lines, from DWARF. */
#pragma once

#include "collect/symbols/downloads.h"
#include "collect/symbols/module.h"

struct source_map;

/* NULL if the file, which is the module's own or its debug file, has no DWARF that can be used. */
struct source_map *source_map_open(const struct module *module, Elf *elf,
				   struct downloads *downloads);
void source_map_free(struct source_map *map);

/* The strings belong to the map. */
struct source_frame {
	const char *function; /* mangled; NULL for the one that was not inlined */
	const char *file;     /* or NULL */
	uint64_t line;
};

struct source_frames {
	struct source_frame *at;
	size_t count, capacity;
};

/* Lists what runs at an address, innermost first. Lists nothing where the map does not know. */
void source_map_find(struct source_map *map, uint64_t address, struct source_frames *frames_ret);

/* Source lines and inlined functions for the stacks of a Go program's threads, with no DWARF. */
#pragma once

#include "collect/symbols/source_map.h"

struct go_source;

/* NULL unless it is a Go program with a table that we know. The caller frees it with free(). */
struct go_source *go_source_open(struct module *module);

/* As source_map_find(). The source may be NULL. */
void go_source_find(const struct go_source *source, uint64_t address,
		    struct source_frames *frames_ret);

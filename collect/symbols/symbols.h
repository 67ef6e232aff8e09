/* The names of functions and variables, from a module's own tables and those of its debug file. */
#pragma once

#include "collect/symbols/downloads.h"
#include "collect/symbols/module.h"
#include "collect/symbols/style.h"

struct symbolizer {
	struct frame_style style;
	struct downloads downloads;
	bool wants_files;
};

void symbol_table_free(struct symbol_table *table);

/*
 * Adds the frames at an address, outermost first, each ending in NUL. Returns false for a function
 * without a name, which is spelled as file+0x and its start.
 */
bool add_code_frames(struct text *text, struct symbolizer *symbolizer, struct module *module,
		     uint64_t address);

struct location;

/* One of the frames at a location. Its strings live as long as the code map. */
struct code_frame {
	const char *name; /* with its suffix, and whatever the style adds */
	const char *file; /* of the source, or NULL. Native code has one only with wants_files. */
	uint32_t line;	  /* or 0 */
	bool inlined;
};

struct code_frames {
	struct code_frame *at;
	size_t count, capacity;
};

/* Adds the frames at a location, outermost first. Returns whether its function has a name. */
bool location_frames(struct symbolizer *symbolizer, const struct location *location,
		     struct code_frames *frames);

/* The source file of its innermost JIT frame, or with wants_files that from DWARF. Otherwise the
 * module's name, and a line of 0. */
const char *file_of_location(struct symbolizer *symbolizer, const struct location *location,
			     uint32_t *line_ret);

/* Adds `name` or `name+0x40`, and returns whether there is such a variable. */
bool add_variable_name(struct text *text, struct symbolizer *symbolizer, struct module *module,
		       uint64_t address);

/* The names of the kernel's functions, those of its modules included. */
#pragma once

#include "collect/symbols/kernel_lookup.h"
#include "core/util/text.h"

struct kernel_symbol {
	uint64_t start;
	uint32_t name; /* an offset into the names */
	bool is_code;
};

/* Stays empty where the kernel hides its addresses. */
struct kallsyms {
	LIST(struct kernel_symbol) symbols;
	struct text names;
	struct kernel_lookup *lookup; /* if there is one, it stands in for the list */
};

void kallsyms_read(struct kallsyms *kallsyms, const char *path);
/* For kallsyms_name() alone, on the running kernel. Reads the whole list only if it must. */
void kallsyms_open(struct kallsyms *kallsyms);
void kallsyms_free(struct kallsyms *kallsyms);

static inline bool kallsyms_has_names(const struct kallsyms *kallsyms)
{
	return kallsyms->lookup || kallsyms->symbols.count;
}

/* NULL for an address in no function. The name is valid until the next call. */
const char *kallsyms_name(struct kallsyms *kallsyms, uint64_t address, uint64_t *start_ret);

struct address_range {
	uint64_t start, end;
};

/* The first unbroken run of functions that match. Empty if there is none. */
struct address_range kallsyms_range(const struct kallsyms *kallsyms, const char *patterns);

/* Finds a function by its name or that of a clone, such as NAME.isra.0. */
const char *kallsyms_find_function(const char *name, char *found_ret, size_t size);

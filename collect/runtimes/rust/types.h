/* A Rust program's types, read from its DWARF as they are needed. */
#pragma once

#include <elfutils/libdw.h>

#include "core/util/names.h"

/* A type is known by the offset of its entry. 0 is none. */
struct rust_member {
	const char *name;
	uint64_t type, offset;
	/* Of an enum's variant. */
	uint64_t value;
	bool has_value; /* else it stands for all values that no other has */
	const char *file;
	uint32_t line;
};

enum rust_kind {
	RUST_OTHER,
	RUST_STRUCT,
	RUST_ENUM, /* its members are its variants */
	RUST_POINTER,
};

/* Its strings, and the type itself, last as long as the set. */
struct rust_type {
	enum rust_kind kind;
	const char *name; /* "Mutex<u32>", or for a pointer "&mut T" */
	const char *path; /* "tokio::sync::mutex::Mutex", without type arguments or `impl` blocks */
	uint64_t size, target;
	uint64_t tag_offset, tag_size; /* of an enum */
	LIST(struct rust_member) members;
	unsigned role; /* for its user */
};

struct rust_scope;

/* Set the first, and zero the rest. */
struct rust_types {
	Dwarf *dwarf;
	LIST(struct rust_type *) types;
	struct hashmap type_of_offset;
	struct names paths;

	/* Of the units that have been indexed. */
	struct hashmap indexed_units;
	uint64_t next_unit;
	LIST(struct rust_scope) scopes;
	struct hashmap scope_of_entry;
	LIST(uint64_t) entries;
	struct hashmap function_of_address, cell_of_name;
};

void rust_types_free(struct rust_types *types);

/* One that cannot be read is of RUST_OTHER. */
struct rust_type *rust_type(struct rust_types *types, uint64_t offset) NEVER_NULL;
/* NULL if it has none. */
const struct rust_member *rust_member(const struct rust_type *type, const char *name);

/* The type of the first parameter of the function that begins at this address of the file, or 0. */
uint64_t rust_first_parameter(struct rust_types *types, uint64_t address);
/* For the function `poll<T, S>` at an address, the type `Cell<T, S>`; or 0. */
uint64_t rust_cell_of_function(struct rust_types *types, uint64_t address);
/* That type may be in another unit. This indexes the next, and returns false after the last. */
bool rust_index_next_unit(struct rust_types *types);

/*
 * The table of functions that every Go program carries, stripped or not (.gopclntab), from Go 1.18
 * on. It is untrusted: whatever lies outside it reads as zero.
 */
#pragma once

#include "collect/symbols/module.h"

struct go_table_header {
	uint32_t magic;
	uint8_t padding[2], instruction_step, pointer_size;
	uint64_t function_count, file_count, text_start;
	uint64_t names, units, files, values, functions; /* offsets of the table's parts */
};

/* Addresses count from header.text_start, which the user may set to where the code is loaded. */
struct go_table {
	const uint8_t *bytes;
	size_t size;
	struct go_table_header header;
};

/* These fail for a format that we do not know. The bytes are not copied. */
bool go_table_open(const void *bytes, size_t size, struct go_table *table_ret);
bool go_table_of_module(struct module *module, struct go_table *table_ret);

/* Whether the file is a Go program of any version. */
bool module_is_go(struct module *module);

/* The format changed once, with Go 1.20. */
bool go_table_is_before_1_20(const struct go_table *table);

struct go_function {
	const struct go_table *table;
	uint64_t record; /* its offset in the table */
	uint64_t start, end;
	const char *name;
	uint8_t role;	/* 0, or the runtime's number for a function that it treats specially */
	bool is_root;	/* a stack begins with it */
	bool writes_sp; /* it moves to another stack */
};

struct go_function go_function_at_index(const struct go_table *table, uint64_t index);
bool go_function_at_address(const struct go_table *table, uint64_t address,
			    struct go_function *function_ret);

/* How far the stack pointer has moved since the function began. Negative if unknown. */
int32_t go_frame_size(const struct go_function *function, uint64_t address);

/* The path of the source file, or NULL. In inlined code, it is that of the inlined function. */
const char *go_source_line(const struct go_function *function, uint64_t address,
			   uint32_t *line_ret);

/* The calls that were inlined into a function are listed outside the table, at this offset. */
bool go_inlined_calls_offset(const struct go_function *function, uint32_t *offset_ret);
/* Which of them an address belongs to. Negative for the function's own code. */
int32_t go_inlined_call_index(const struct go_function *function, uint64_t address);

/* The name of a function, or "" if none begins at this offset. */
const char *go_name_at(const struct go_table *table, uint32_t offset);

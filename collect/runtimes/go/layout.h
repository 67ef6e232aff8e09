/* Where a running Go program keeps its goroutines, and how their records are laid out. */
#pragma once

#include "collect/runtimes/go/table.h"
#include "collect/tasks/memory.h"

static inline uint64_t go_word(const uint8_t *bytes, size_t offset)
{
	uint64_t word;

	memcpy(&word, bytes + offset, sizeof(word));
	return word;
}

/* The fields that we read of the runtime's record of a goroutine, its `g`. */
enum g_field {
	G_STACK, /* two words: the lowest address, and the end */
	G_THREAD,
	G_STATUS,
	G_ID,
	G_WAIT_REASON,
	G_SWITCH_COUNT, /* a byte that counts up each time that it stops running */
	G_CREATED_AT,
	G_SP, /* these four are saved when it stops running */
	G_PC,
	G_SELF,
	G_LINK_REGISTER,
	G_FIELD_COUNT,
};

/* The same for package net's record of a socket, its `netFD`. */
enum socket_field {
	SOCKET_FAMILY,
	SOCKET_DIALED,
	SOCKET_PEER,
	SOCKET_FIELD_COUNT,
};

enum {
	GO_MODULE_WORDS = 48,
	MAX_GO_RECORD_SIZE = 1024,
	MAX_WAIT_REASON_LENGTH = 63,
};

struct go_layout {
	const struct remote_memory *memory;
	struct go_table table;		  /* with the addresses of the process */
	uint64_t module[GO_MODULE_WORDS]; /* the module's record */
	uint64_t function_data;		  /* where the offsets of inlined calls count from */
	uint8_t wrapper_role;  /* of the functions that the compiler writes around others */
	uint64_t goroutines;   /* the slice `allgs` */
	uint64_t wait_reasons; /* an array of strings */
	/* Offsets, and how many bytes cover them. A program without sockets has no size for them.
	 */
	uint32_t g[G_FIELD_COUNT], g_size;
	uint32_t socket[SOCKET_FIELD_COUNT], socket_size;
};

/* The section that has the module's record, where a process with this bias has it. */
struct remote_range go_module_section(struct module *module, uint64_t bias);

/*
 * Set the memory and the table first. Returns NULL, or what it could not find. That also happens in
 * a process that has only just started.
 */
const char *go_layout_find(struct go_layout *layout, struct remote_range module_section);
/* The same for only what go_list_calls() needs, which the program's file has too. */
const char *go_layout_find_code(struct go_layout *layout, struct remote_range module_section);

/* The runtime's own words, such as "chan send". */
bool go_read_wait_reason(const struct go_layout *layout, uint8_t number,
			 char text_ret[MAX_WAIT_REASON_LENGTH + 1]);

/* The strings belong to the table. */
struct go_call {
	const char *name;
	const char *file; /* or NULL */
	uint32_t line;
	bool inlined, is_wrapper;
};

struct go_calls {
	struct go_call *at;
	size_t count, capacity;
};

/* Lists what runs at an address: the inlined functions from the innermost, then the function. */
bool go_list_calls(const struct go_layout *layout, const struct go_function *function,
		   uint64_t address, struct go_calls *calls_ret);

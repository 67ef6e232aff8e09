/* A running Go process, opened for reading its memory. It is never stopped or signalled. */
#pragma once

#include "collect/runtimes/go_layout.h"

struct go_process {
	struct go_memory memory; /* first, so that a reader of it finds the rest */
	uint32_t pid;
	int memory_fd;
	struct go_range module_section;
	struct go_layout layout; /* ready for go_layout_find() */
};

/* The process must stay at its address. Close it even if this fails. */
bool go_process_open(struct go_process *process, uint32_t pid, struct module *module, uint64_t bias,
		     struct error *error);
void go_process_close(struct go_process *process);

/* False once it has exited or runs another program, even if its id is in use again. */
bool go_process_is_alive(const struct go_process *process);

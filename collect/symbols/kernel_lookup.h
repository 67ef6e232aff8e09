/*
 * Asks the kernel for the symbol at an address, through BPF. A recording needs a few hundred names,
 * and the kernel takes tens of milliseconds to list all in /proc/kallsyms.
 */
#pragma once

#include "core/util/base.h"

struct kernel_lookup;

/* NULL if the kernel refuses. */
struct kernel_lookup *kernel_lookup_new(void);
void kernel_lookup_free(struct kernel_lookup *lookup);

/* NULL if the kernel has no answer. The name is valid until the next call. */
const char *kernel_lookup_name(struct kernel_lookup *lookup, uint64_t address,
			       uint64_t *offset_ret);

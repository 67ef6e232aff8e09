/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the kernel needs to know of a process that generates code. */
#pragma once

#include <linux/types.h>

struct jit_layout {
	__u32 kind;
};

struct jit_scratch {
	struct jit_layout layout;
};

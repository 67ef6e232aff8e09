/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The runtimes' part of a scratch slot. */
#pragma once

#include "bpf/shared/interpreted.h"

struct runtime_scratch {
	struct frame_walk walk; /* its config is that of the stack's process, or RUNTIME_NONE */
	struct code_record code;
	__u64 words[128]; /* for a struct of a runtime's own */
};

/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* A frame of a runtime that generates code, as bpf/shared/jit.h explains. */
#pragma once

#include "bpf/shared/step.h"

struct jit_frame {
	__u64 place;	/* tells the frame from the others on its stack: its fp, or else its pc */
	__u64 code;	/* the address of the runtime's record of what the frame runs */
	__u64 stamp;	/* tells that record from any other that has had the same address */
	__u64 position; /* within that code */
};

enum jit_result {
	JIT_NONE, /* the frame runs nothing of the program's, so its address is enough */
	JIT_FOUND,
	JIT_UNREADABLE,
};

/* The stack may be a copy, while all else is read from the process. */
struct jit_memory {
	read_word_fn *read_stack, *read_heap;
	void *stack, *heap;
};

#define JIT_INLINE static inline __attribute__((always_inline))

/* These two give 0 for what cannot be read, so that the next step of a chain fails as well. */
JIT_INLINE __u64 jit_word(struct jit_memory memory, __u64 address)
{
	__u64 word = 0;

	return memory.read_heap(memory.heap, address, &word) ? word : 0;
}

JIT_INLINE __u64 jit_stack_word(struct jit_memory memory, __u64 address)
{
	__u64 word = 0;

	return memory.read_stack(memory.stack, address, &word) ? word : 0;
}

static inline __u64 jit_mix(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 31;
}

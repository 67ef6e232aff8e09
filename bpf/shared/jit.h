/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Frames of generated code. An address says too little about them: an interpreter runs every method
 * at the same addresses, and a JIT frees code and puts other code in its place. So their rules are
 * cached under a key that is made from what the frame runs, which the kernel and user space work
 * out with this same code.
 *
 * For example, a frame in compilation 812 of Shop.pay gets the key hash(blob, 812, pc). The first
 * time, no rule has that key, so user space reads the frame's size and its methods' names, and
 * caches a rule. When other code takes the blob's place it has another number, and the rule is not
 * used.
 *
 * User space reads the process a moment after the stack was taken, and by then code may have been
 * replaced or objects moved. So with a stack that it hands over, the kernel sends a snapshot of
 * what each frame runs. It cannot walk that stack, so it tries every word as a frame pointer; the
 * false finds are never asked for.
 */
#pragma once

#include "bpf/shared/hotspot.h"
#include "bpf/shared/v8.h"

enum jit_kind {
	JIT_KIND_NONE,
	JIT_KIND_HOTSPOT,
	JIT_KIND_V8,
};

/* What the kernel needs to know of one process. */
struct jit_layout {
	__u64 kind;
	__u64 origin; /* of its frames' keys, and no other process's */
	union {
		struct hotspot_layout hotspot;
		struct v8_layout v8;
	};
};

JIT_INLINE enum jit_result jit_identify(const struct jit_layout *layout,
					const struct cursor *cursor, struct jit_memory memory,
					struct jit_frame *frame_ret)
{
	if (layout->kind == JIT_KIND_HOTSPOT)
		return hotspot_identify(&layout->hotspot, cursor, memory, frame_ret);
	if (layout->kind == JIT_KIND_V8)
		return v8_identify(&layout->v8, cursor, memory, frame_ret);
	return JIT_NONE;
}

static inline struct code_key jit_frame_key(const struct jit_layout *layout,
					    const struct jit_frame *frame)
{
	return (struct code_key){
		layout->origin,
		jit_mix(jit_mix(jit_mix(1, frame->code), frame->stamp), frame->position),
	};
}

/* A snapshot's frames travel among the stack's pages, under an address that no page has. */
#define JIT_SNAPSHOT_ADDRESS 1

struct jit_snapshot_record {
	__u32 type;
	__u32 slot;
	__u64 id;
	__u64 address;
	struct jit_frame frame;
};

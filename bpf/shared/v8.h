/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * What a V8 frame runs. Interpreted or compiled, a JavaScript frame has its context and its
 * function right below its frame pointer:
 *
 *     fp - 16 -> JSFunction -> SharedFunctionInfo -> Script
 *
 * Any other frame has an even number in the context's place. The collector moves functions all the
 * time, and shared infos seldom, so a frame is known by its shared info.
 */
#pragma once

#include "bpf/shared/jit_frame.h"

enum {
	V8_POINTER_TAG = 1,
	V8_CONTEXT_FROM_FP = -8,
	V8_FUNCTION_FROM_FP = -16,
	/* The types of class constructors and the like follow that of a plain function. */
	V8_FUNCTION_TYPES = 17,
	V8_DEBUG_INFO_SCRIPT = 24,
};

struct v8_layout {
	/* Offsets */
	__u16 map_type, function_shared, shared_script, shared_number;
	__u16 script_source, script_id, string_length;
	/* Instance types */
	__u16 function_type, shared_type, script_type, debug_info_type;
};

JIT_INLINE __u64 v8_field(struct jit_memory memory, __u64 object, __u64 offset)
{
	return jit_word(memory, object - V8_POINTER_TAG + offset);
}

/*
 * Negative for what is no object. While the collector runs, the first word of an object that has
 * moved is the address of its copy, and its other fields are as they were.
 */
JIT_INLINE int v8_type(const struct v8_layout *layout, __u64 object, struct jit_memory memory)
{
	__u64 map = object & V8_POINTER_TAG ? v8_field(memory, object, 0) : 0;

	if (map && !(map & V8_POINTER_TAG))
		map = jit_word(memory, map);
	return map & V8_POINTER_TAG ? (__u16)v8_field(memory, map, layout->map_type) : -1;
}

/* 0 for a built-in function, which has none. */
JIT_INLINE __u64 v8_script_of(const struct v8_layout *layout, __u64 shared,
			      struct jit_memory memory)
{
	__u64 script = v8_field(memory, shared, layout->shared_script);
	int type = v8_type(layout, script, memory);

	if (type == layout->debug_info_type) {
		script = v8_field(memory, script, V8_DEBUG_INFO_SCRIPT);
		type = v8_type(layout, script, memory);
	}
	return type == layout->script_type ? script : 0;
}

/* Scripts are numbered, and so are the functions in each. 0 for what is no shared info. */
JIT_INLINE __u64 v8_stamp(const struct v8_layout *layout, __u64 shared, struct jit_memory memory)
{
	if (v8_type(layout, shared, memory) != layout->shared_type)
		return 0;

	__u64 script = v8_script_of(layout, shared, memory);
	__u64 stamp = jit_mix(1, (__u32)v8_field(memory, shared, layout->shared_number));

	if (!script)
		return stamp;

	/* Each worker thread numbers its own scripts. */
	__u64 source = v8_field(memory, script, layout->script_source);

	stamp = jit_mix(stamp, (__u32)v8_field(memory, source, layout->string_length));
	return jit_mix(stamp, v8_field(memory, script, layout->script_id));
}

JIT_INLINE bool v8_is_javascript(const struct cursor *cursor, struct jit_memory memory)
{
	return cursor->sp <= cursor->fp + V8_FUNCTION_FROM_FP &&
	       jit_stack_word(memory, cursor->fp + V8_CONTEXT_FROM_FP) & V8_POINTER_TAG;
}

JIT_INLINE enum jit_result v8_identify(const struct v8_layout *layout, const struct cursor *cursor,
				       struct jit_memory memory, struct jit_frame *frame_ret)
{
	if (!v8_is_javascript(cursor, memory))
		return JIT_NONE;

	__u64 function = jit_stack_word(memory, cursor->fp + V8_FUNCTION_FROM_FP);
	int type = v8_type(layout, function, memory);

	frame_ret->place = cursor->fp;
	frame_ret->position = 0;
	if (type < 0)
		return function & V8_POINTER_TAG ? JIT_UNREADABLE : JIT_NONE;
	if ((__u32)type - layout->function_type >= V8_FUNCTION_TYPES)
		return JIT_NONE;
	frame_ret->code = v8_field(memory, function, layout->function_shared);
	frame_ret->stamp = v8_stamp(layout, frame_ret->code, memory);
	return frame_ret->stamp ? JIT_FOUND : JIT_UNREADABLE;
}

/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* CPython's lists of threads and of frames. The kernel and user space run this same code. */
#pragma once

#include "bpf/shared/interpreted.h"

enum {
	PYTHON_FIRST_SHIM_OWNER = 3, /* frames with such an owner stand for native code */
	PYTHON_OBJECT_TYPE = 8,
	PYTHON_STRING_LENGTH = 16,
	PYTHON_STRING_COMPACT = 0x20,
	PYTHON_STRING_ASCII = 0x40,
	PYTHON_GIL_BYTES = 208,
};

/* A frame's texts, and the words that hold their bytes for each character. */
enum {
	PYTHON_NAME,
	PYTHON_FILE,
};

enum python_stage {
	PYTHON_AT_START,
	PYTHON_AT_THREAD,
	PYTHON_AT_FRAME,
};

/* Offsets into CPython's structs, by minor version. 0 is a field that a version lacks. */
struct python_layout {
	__u32 minor;
	__u32 runtime_main, runtime_gil;
	__u32 interpreter_threads;
	__u32 thread_next, thread_id, thread_native_id;
	__u32 thread_frame, holder_frame; /* where has_holder, the first leads to a struct that has
					     the second */
	__u32 frame_previous, frame_code, frame_is_entry, frame_owner;
	__u32 code_name, code_file, code_line;
	__u32 ascii_data, compact_data;
	bool has_holder;
};

/* The interpreter in one process. */
struct python {
	__u64 runtime, code_type;
	struct python_layout layout;
};

/* Moves to the state's innermost frame, if the state is this thread's. One with no frame yet may
 * have its creator's ids. */
WALK_INLINE bool python_enter_thread(struct frame_walk *walk, const struct python_layout *layout,
				     __u64 state)
{
	bool is_own = (walk->thread_pointer &&
		       walk_word(walk, state + layout->thread_id) == walk->thread_pointer) ||
		      (layout->thread_native_id &&
		       walk_word(walk, state + layout->thread_native_id) == walk->inner_tid);
	__u64 frame = is_own ? walk_word(walk, state + layout->thread_frame) : 0;

	if (frame && layout->has_holder)
		frame = walk_word(walk, frame + layout->holder_frame);
	if (!frame)
		return false;
	walk->thread = state;
	walk->next = frame;
	walk->stage = PYTHON_AT_FRAME;
	return true;
}

WALK_INLINE bool python_add_text(struct frame_walk *walk, const struct python_layout *layout,
				 int index, __u64 string)
{
	struct {
		__u64 length, hash, state;
	} head;

	if (!walk_read(walk, string + PYTHON_STRING_LENGTH, &head, sizeof(head)) ||
	    !(head.state & PYTHON_STRING_COMPACT))
		return false;
	walk->frame.words[index] = head.state >> 2 & 7;
	walk->frame.texts[index].size = head.length * walk->frame.words[index];
	walk->frame.texts[index].address =
		string +
		(head.state & PYTHON_STRING_ASCII ? layout->ascii_data : layout->compact_data);
	walk->frame.id = frame_id_add(frame_id_add(walk->frame.id, string), head.hash);
	return true;
}

WALK_INLINE enum found python_read_frame(struct frame_walk *walk, const struct python *python)
{
	const struct python_layout *layout = &python->layout;
	__u64 frame = walk->next;

	if (!walk_read(walk, frame + layout->frame_previous, &walk->next, sizeof(walk->next)))
		return FOUND_GARBAGE;
	if (layout->frame_owner &&
	    (__u8)walk_word(walk, frame + layout->frame_owner) >= PYTHON_FIRST_SHIM_OWNER)
		return FOUND_ENTRY;

	/* From 3.14 on, the low bits say how the reference is counted. */
	__u64 code = walk_word(walk, frame + layout->frame_code) & ~7ULL;

	walk->frame.id = frame_id_add(code, (__u32)walk_word(walk, code + layout->code_line));
	if (walk_word(walk, code + PYTHON_OBJECT_TYPE) != python->code_type ||
	    !python_add_text(walk, layout, PYTHON_NAME,
			     walk_word(walk, code + layout->code_name)) ||
	    !python_add_text(walk, layout, PYTHON_FILE, walk_word(walk, code + layout->code_file)))
		return FOUND_GARBAGE;
	walk->frame.texts[2].size = 0;
	walk->frame.is_entry =
		!layout->frame_owner &&
		(!layout->frame_is_entry || (__u8)walk_word(walk, frame + layout->frame_is_entry));
	return FOUND_FRAME;
}

WALK_INLINE enum found python_step(struct frame_walk *walk)
{
	const struct python *python = RUNTIME_CONFIG(struct python, &walk->config);
	const struct python_layout *layout = &python->layout;

	if (walk->stage == PYTHON_AT_START) {
		walk->waits_for_interpreter =
			walk->futex - (python->runtime + layout->runtime_gil) < PYTHON_GIL_BYTES;
		if (walk->thread && python_enter_thread(walk, layout, walk->thread))
			return FOUND_NOTHING;

		__u64 interpreter = walk_word(walk, python->runtime + layout->runtime_main);

		walk->next = walk_word(walk, interpreter + layout->interpreter_threads);
		walk->stage = PYTHON_AT_THREAD;
	}
	if (!walk->next)
		return FOUND_END;
	if (walk->stage == PYTHON_AT_FRAME)
		return python_read_frame(walk, python);
	if (!python_enter_thread(walk, layout, walk->next))
		walk->next = walk_word(walk, walk->next + layout->thread_next);
	return FOUND_NOTHING;
}

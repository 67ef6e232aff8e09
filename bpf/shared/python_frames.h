/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* CPython's lists of threads and of frames. The kernel and user space run this same code. */
#pragma once

#include "bpf/shared/records.h"
#include "bpf/shared/step.h"

#define PYTHON_INLINE static inline __attribute__((always_inline))

/* In a script id: the outermost frame of one native call of the evaluator. */
#define INTERPRETED_ENTRY 1ULL
/* As the last id: the frames beyond could not be read. */
#define INTERPRETED_CUT 2ULL

enum {
	MAX_PYTHON_THREADS = 1024,
	FIRST_SHIM_OWNER = 3, /* frames with such an owner stand for native code */
	OBJECT_TYPE_OFFSET = 8,
	STRING_LENGTH_OFFSET = 16,
	STRING_STATE_OFFSET = 32,
	PYTHON_NAME_BYTES = 256,
	PYTHON_FILE_BYTES = 512,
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

/* Sent before the first stack that has the id. Both are the start of a string object. */
struct python_code_record {
	__u32 type;
	__u32 minor;
	__u64 id;
	__u8 name[PYTHON_NAME_BYTES], file[PYTHON_FILE_BYTES];
};

struct python_frame {
	__u64 previous, name, file;
	__u64 id; /* 0 for a shim */
};

PYTHON_INLINE __u64 python_word(__u64 address, read_word_fn *read, void *memory)
{
	__u64 word = 0;
	return read(memory, address, &word) ? word : 0;
}

PYTHON_INLINE bool python_waits_for_gil(const struct python *python, __u64 futex)
{
	const __u64 gil_bytes = 208;
	return futex - (python->runtime + python->layout.runtime_gil) < gil_bytes;
}

PYTHON_INLINE __u64 python_first_thread(const struct python *python, read_word_fn *read,
					void *memory)
{
	__u64 interpreter =
		python_word(python->runtime + python->layout.runtime_main, read, memory);
	return interpreter
		       ? python_word(interpreter + python->layout.interpreter_threads, read, memory)
		       : 0;
}

/* 0 unless the state is this thread's. One with no frame yet may have its creator's ids. */
PYTHON_INLINE __u64 python_frame_of(const struct python *python, __u64 state,
				    const struct stack_head *head, read_word_fn *read, void *memory)
{
	const struct python_layout *layout = &python->layout;
	bool is_own = (head->thread_pointer && python_word(state + layout->thread_id, read,
							   memory) == head->thread_pointer) ||
		      (layout->thread_native_id && python_word(state + layout->thread_native_id,
							       read, memory) == head->inner_tid);
	__u64 frame = is_own ? python_word(state + layout->thread_frame, read, memory) : 0;

	return frame && layout->has_holder ? python_word(frame + layout->holder_frame, read, memory)
					   : frame;
}

/* Fails for memory that cannot be read, or that is no frame. */
PYTHON_INLINE bool python_read_frame(const struct python *python, __u64 address,
				     struct python_frame *frame_ret, read_word_fn *read,
				     void *memory)
{
	const struct python_layout *layout = &python->layout;

	frame_ret->id = 0;
	if (!read(memory, address + layout->frame_previous, &frame_ret->previous))
		return false;
	if (layout->frame_owner &&
	    (__u8)python_word(address + layout->frame_owner, read, memory) >= FIRST_SHIM_OWNER)
		return true;

	/* From 3.14 on, the low bits say how the reference is counted. */
	__u64 code = python_word(address + layout->frame_code, read, memory) & ~7ULL;
	if (python_word(code + OBJECT_TYPE_OFFSET, read, memory) != python->code_type)
		return false;
	frame_ret->name = python_word(code + layout->code_name, read, memory);
	frame_ret->file = python_word(code + layout->code_file, read, memory);

	/* Any one of these can be used again for other code. */
	const __u64 parts[] = { code, frame_ret->name, frame_ret->file,
				(__u32)python_word(code + layout->code_line, read, memory),
				python_word(frame_ret->name + STRING_LENGTH_OFFSET + 8, read,
					    memory) };
	for (unsigned i = 0; i < sizeof(parts) / sizeof(*parts); i++)
		frame_ret->id =
			(frame_ret->id ^ frame_ret->id >> 29 ^ parts[i]) * 0x9e3779b97f4a7c15ULL;
	frame_ret->id = (frame_ret->id | 4) & ~(INTERPRETED_ENTRY | INTERPRETED_CUT);
	if (!layout->frame_owner &&
	    (!layout->frame_is_entry ||
	     (__u8)python_word(address + layout->frame_is_entry, read, memory)))
		frame_ret->id |= INTERPRETED_ENTRY;
	return true;
}

/* The last place is kept for INTERPRETED_CUT. Returns whether there is room for more. */
PYTHON_INLINE bool python_add_frame(struct stack_head *head, const struct python_frame *frame)
{
	if (frame->id)
		head->interpreted[head->interpreted_count++ % MAX_INTERPRETED_FRAMES] = frame->id;
	else if (head->interpreted_count)
		head->interpreted[(head->interpreted_count - 1U) % MAX_INTERPRETED_FRAMES] |=
			INTERPRETED_ENTRY;
	return head->interpreted_count < MAX_INTERPRETED_FRAMES - 1;
}

/* How much of a string object to read: no more than it has, as the next page may be absent. */
PYTHON_INLINE __u64 python_string_bytes(const struct python *python, __u64 string, __u64 most,
					read_word_fn *read, void *memory)
{
	__u64 state = python_word(string + STRING_STATE_OFFSET, read, memory);
	__u64 bytes =
		(state & 0x40 ? python->layout.ascii_data : python->layout.compact_data) +
		(__u32)python_word(string + STRING_LENGTH_OFFSET, read, memory) * (state >> 2 & 7);
	return bytes < most ? bytes : most;
}

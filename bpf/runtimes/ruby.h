/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * CRuby's frames. A thread-local variable points to the running fiber's execution context, which
 * has an array of control frames, from the innermost up to the end of its stack.
 *
 * A stripped Ruby does not say where that variable is. But Ruby has only a few thread-local words,
 * so the walk tries each, and takes the one that points to something shaped like a context.
 */
#pragma once

#include "bpf/shared/interpreted.h"

enum {
	RUBY_THREAD_VECTOR = 8, /* from the thread pointer to the list of thread-local blocks */
	RUBY_MAX_STACK_WORDS = 1 << 28,

	RUBY_TYPE_MASK = 0x1f,
	RUBY_TYPE_STRING = 5,
	RUBY_TYPE_ARRAY = 7,
	RUBY_IMEMO_MASK = 0xf01f,
	RUBY_IMEMO_METHOD = 0x601a,
	RUBY_IMEMO_ISEQ = 0x701a,
	RUBY_STORAGE_FLAG = 1 << 13, /* a string's bytes are elsewhere; an array's items are not */

	RUBY_FRAME_KIND_MASK = 0x7fff0001,
	RUBY_FRAME_C_METHOD = 0x55550001,
	RUBY_FRAME_CALLED_FROM_NATIVE = 0x20,
	RUBY_FRAME_NATIVE = 0x80,

	RUBY_METHOD_ID = 32,
	RUBY_BODY_PATH = 64,
	RUBY_BODY_LABEL = 80,
	RUBY_LINE_ENTRY_BYTES = 12,

	RUBY_IDS_PER_CHUNK = 512,
	RUBY_FIRST_COUNTED_ID = 0x200, /* operators are their own serial numbers, all below this */
};

enum ruby_text {
	RUBY_LABEL,
	RUBY_PATH, /* a method written in C has none */
};

enum ruby_word {
	RUBY_LINE,
	RUBY_IN_KERNEL, /* these modules have a `sleep` and a `wait`, as some classes do */
	RUBY_IN_PROCESS,
};

enum ruby_stage {
	RUBY_AT_START,
	RUBY_AT_VARIABLE, /* walk->outer is the end of the thread-local block */
	RUBY_AT_LEAF,	  /* from here on, it is the end of the stack */
	RUBY_AT_CALLER,
};

struct ruby_layout {
	__u32 version; /* 31 for 3.1 */
	__u32 frame_bytes;
	__u32 body_lines;
};

struct ruby_config {
	struct ruby_layout layout;
	__u64 block_entry, block_bytes; /* Ruby's place in the list of blocks, and its size */
	__u64 method_names;		/* the address of a pointer to an array of arrays */
	__u64 kernel_module, process_module;
};

/* The first words of any object, of a context, of a control frame, of an iseq's body, and of
 * its table of lines. */
struct ruby_object {
	__u64 flags, class, words[3];
};

struct ruby_context {
	__u64 stack, words, frame;
};

struct ruby_frame {
	__u64 pc, sp, iseq, self, environment;
};

struct ruby_code {
	__u32 type, size;
	__u64 instructions;
};

struct ruby_lines {
	__u64 entries, positions;
	__u32 count;
	__u64 index;
};

/* 0 for what is no array. */
WALK_INLINE __u64 ruby_item(struct frame_walk *walk, __u64 address, __u64 index)
{
	const struct ruby_object *array = WALK_READ(walk, struct ruby_object, address);

	if ((array->flags & RUBY_TYPE_MASK) != RUBY_TYPE_ARRAY)
		return 0;
	return walk_word(walk, (array->flags & RUBY_STORAGE_FLAG ? address + 16 : array->words[2]) +
				       8 * index);
}

WALK_INLINE bool ruby_add_string(struct frame_walk *walk, const struct ruby_config *ruby,
				 enum ruby_text index, __u64 address)
{
	const struct ruby_object *string = WALK_READ(walk, struct ruby_object, address);

	if ((string->flags & RUBY_TYPE_MASK) != RUBY_TYPE_STRING)
		return false;

	__u64 bytes = address + 24, size = string->words[0];

	if (string->flags & RUBY_STORAGE_FLAG) {
		bytes = string->words[1];
	} else if (ruby->layout.version == 31) {
		bytes = address + 16;
		size = string->flags >> 14 & 31;
	}
	return walk_add_text(walk, index, bytes, size);
}

/* Each chunk of the table has a string and a symbol for each of its ids. */
WALK_INLINE __u64 ruby_name_of_id(struct frame_walk *walk, const struct ruby_config *ruby, __u64 id)
{
	__u64 serial = id < RUBY_FIRST_COUNTED_ID ? id : id >> 4;
	__u64 chunk =
		ruby_item(walk, walk_word(walk, ruby->method_names), serial / RUBY_IDS_PER_CHUNK);

	return ruby_item(walk, chunk, serial % RUBY_IDS_PER_CHUNK * 2);
}

/*
 * How many of the table's entries begin at or before an instruction. The index has that number for
 * the first 54 instructions, in 7 bits each and 9 to a word. Then come blocks of 10 words for 512
 * instructions: the number before the block, the numbers before its 2nd to 8th word of bits in 9
 * bits each, and those words, with a bit for each instruction that begins an entry.
 */
WALK_INLINE __u64 ruby_entries_up_to(const struct frame_walk *walk, __u64 index, __u64 position)
{
	const __u64 direct = 54;

	if (position < direct)
		return walk_word(walk, index + position / 9 * 8) >> position % 9 * 7 & 0x7f;
	position -= direct;

	__u64 block = index + direct / 9 * 8 + position / 512 * 80, word = position % 512 / 64;
	__u64 bits = walk_word(walk, block + 16 + word * 8) << (63 - position % 64);
	__u64 within = word ? walk_word(walk, block + 8) >> (word - 1) * 9 & 0x1ff : 0;

	return (__u32)walk_word(walk, block) + within + __builtin_popcountll(bits);
}

/* 0 where it is not known. */
WALK_INLINE __u64 ruby_line(struct frame_walk *walk, const struct ruby_config *ruby, __u64 body,
			    __u64 pc)
{
	const struct ruby_code *code = WALK_READ(walk, struct ruby_code, body);
	/* The pc is past the instruction that runs. */
	__u64 position = (pc - code->instructions) / 8 - 1;

	if (position >= code->size)
		return 0;

	const struct ruby_lines *lines =
		WALK_READ(walk, struct ruby_lines, body + ruby->layout.body_lines);
	__u64 entry = lines->count > 1 ? ruby_entries_up_to(walk, lines->index, position) - 1 : 0;

	return entry < lines->count
		       ? (__u32)walk_word(walk, lines->entries + entry * RUBY_LINE_ENTRY_BYTES)
		       : 0;
}

/* Returns its name, or 0. */
WALK_INLINE __u64 ruby_add_c_method(struct frame_walk *walk, const struct ruby_config *ruby,
				    const struct ruby_frame *frame)
{
	const struct ruby_object *method =
		WALK_READ(walk, struct ruby_object, walk_word(walk, frame->environment - 16));

	if ((method->flags & RUBY_IMEMO_MASK) != RUBY_IMEMO_METHOD)
		return 0;

	__u64 definition = method->words[0], owner = method->words[2];

	walk_add_word(walk, RUBY_IN_KERNEL,
		      owner == ruby->kernel_module || frame->self == ruby->kernel_module);
	walk_add_word(walk, RUBY_IN_PROCESS, frame->self == ruby->process_module);
	return ruby_name_of_id(walk, ruby, walk_word(walk, definition + RUBY_METHOD_ID));
}

/* Returns its label, or 0. */
WALK_INLINE __u64 ruby_add_iseq(struct frame_walk *walk, const struct ruby_config *ruby,
				const struct ruby_frame *frame)
{
	const struct ruby_object *iseq = WALK_READ(walk, struct ruby_object, frame->iseq);

	if ((iseq->flags & RUBY_IMEMO_MASK) != RUBY_IMEMO_ISEQ)
		return 0;

	__u64 body = iseq->words[0], path = walk_word(walk, body + RUBY_BODY_PATH);

	walk_add_word(walk, RUBY_LINE, ruby_line(walk, ruby, body, frame->pc));
	/* The path is alone, or in a pair with its absolute form. */
	return ruby_add_string(walk, ruby, RUBY_PATH, ruby_item(walk, path, 0) ?: path)
		       ? walk_word(walk, body + RUBY_BODY_LABEL)
		       : 0;
}

WALK_INLINE enum found ruby_read_frame(struct frame_walk *walk, const struct ruby_config *ruby)
{
	bool is_leaf = walk->stage == RUBY_AT_LEAF;
	struct ruby_frame frame;
	__u64 flags, label;

	if (!walk_read(walk, walk->next, &frame, sizeof(frame)) ||
	    !walk_read(walk, frame.environment, &flags, sizeof(flags)))
		return FOUND_GARBAGE;
	walk->next += ruby->layout.frame_bytes;
	walk->stage = RUBY_AT_CALLER;
	walk_begin_frame(walk);
	if ((flags & RUBY_FRAME_KIND_MASK) == RUBY_FRAME_C_METHOD) {
		label = ruby_add_c_method(walk, ruby, &frame);
	} else if (flags & RUBY_FRAME_NATIVE || !frame.pc || walk->next >= walk->outer) {
		return FOUND_NOTHING; /* a block written in C, or the dummy that begins a stack */
	} else {
		label = ruby_add_iseq(walk, ruby, &frame);
		walk->frame.is_entry = flags & RUBY_FRAME_CALLED_FROM_NATIVE;
		/* Ruby code that calls nothing waits only for its turn. But a method whose path is
		 * <internal:...> calls C without a frame. */
		if (is_leaf && label && walk->futex && (char)walk->text_tail[0] != '<')
			walk->waits_for_interpreter = true;
	}
	return ruby_add_string(walk, ruby, RUBY_LABEL, label) ? FOUND_FRAME : FOUND_GARBAGE;
}

/* Moves to the innermost frame, if the variable points to a context. */
WALK_INLINE bool ruby_enter_context(struct frame_walk *walk, const struct ruby_config *ruby,
				    __u64 variable)
{
	const struct ruby_context *context =
		WALK_READ(walk, struct ruby_context, walk_word(walk, variable));
	__u64 end = context->stack + 8 * context->words;

	if (context->words > RUBY_MAX_STACK_WORDS || context->frame <= context->stack ||
	    context->frame >= end || (end - context->frame) % ruby->layout.frame_bytes)
		return false;
	walk->thread = variable;
	walk->next = context->frame;
	walk->outer = end;
	walk->stage = RUBY_AT_LEAF;
	return true;
}

WALK_INLINE enum found ruby_step(struct frame_walk *walk)
{
	const struct ruby_config *ruby = RUNTIME_CONFIG(struct ruby_config, &walk->config);

	if (walk->stage == RUBY_AT_START) {
		__u64 vector = walk_word(walk, walk->thread_pointer + RUBY_THREAD_VECTOR);

		walk->next = walk_word(walk, vector + ruby->block_entry);
		walk->outer = walk->next + ruby->block_bytes;
		walk->stage = RUBY_AT_VARIABLE;
		/* What the last walk found is no use if its thread's id has passed to another. */
		if (walk->thread - walk->next < ruby->block_bytes)
			walk->next = walk->thread;
		return walk->next ? FOUND_NOTHING : FOUND_END;
	}
	if (walk->next >= walk->outer)
		return FOUND_END;
	if (walk->stage != RUBY_AT_VARIABLE)
		return ruby_read_frame(walk, ruby);
	if (!ruby_enter_context(walk, ruby, walk->next))
		walk->next += 8;
	return FOUND_NOTHING;
}

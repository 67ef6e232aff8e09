/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * PHP's frames. A build without threads has the innermost one in executor_globals. A frame leads
 * to its caller, to its function, and to the instruction that it is at, which has a line.
 */
#pragma once

#include "bpf/shared/interpreted.h"

enum {
	PHP_TYPE_MASK = 0xf,
	PHP_TYPE_STRING = 6,
	PHP_CLASS_NAME = 8,
	PHP_INSTRUCTION_LINE = 24,
	PHP_CALLED_FROM_NATIVE = 1 << 17,
};

enum php_function_type {
	PHP_BUILT_IN = 1,
	PHP_USER = 2,
	PHP_EVAL = 4,
};

enum php_text {
	PHP_NAME,
	PHP_CLASS,
	PHP_FILE, /* a built-in function has none */
};

enum php_word {
	PHP_LINE,
};

struct php_config {
	__u64 current_frame; /* the address of that pointer */
	__u64 function_source;
};

/* The starts of zend_execute_data, zend_function and zend_string. */
struct php_frame {
	__u64 instruction, call, return_value, function, object;
	__u32 flags, argument_count;
	__u64 caller;
};

struct php_function {
	__u8 type;
	__u64 name, class;
};

struct php_string {
	__u32 references, type;
	__u64 hash, length;
};

/* At function_source in a function that is not built in. */
struct php_source {
	__u64 file;
	__u32 first_line, last_line;
};

WALK_INLINE bool php_add_string(struct frame_walk *walk, enum php_text index, __u64 address)
{
	const struct php_string *string = WALK_READ(walk, struct php_string, address);

	return (string->type & PHP_TYPE_MASK) == PHP_TYPE_STRING &&
	       walk_add_text(walk, index, address + sizeof(*string), string->length);
}

WALK_INLINE bool php_add_source(struct frame_walk *walk, __u64 address, __u64 instruction)
{
	const struct php_source *source = WALK_READ(walk, struct php_source, address);
	__u32 line = walk_word(walk, instruction + PHP_INSTRUCTION_LINE);

	/* A frame that has made no call yet still has the instruction of an earlier one. */
	walk_add_word(walk, PHP_LINE,
		      line >= source->first_line && line <= source->last_line ? line : 0);
	return php_add_string(walk, PHP_FILE, source->file);
}

WALK_INLINE enum found php_step(struct frame_walk *walk)
{
	const struct php_config *php = RUNTIME_CONFIG(struct php_config, &walk->config);
	struct php_function function;
	struct php_frame frame;

	if (!walk->stage++)
		walk->next = walk_word(walk, php->current_frame);
	if (!walk->next)
		return FOUND_END;
	if (!walk_read(walk, walk->next, &frame, sizeof(frame)))
		return FOUND_GARBAGE;
	walk->next = frame.caller;
	if (!frame.function)
		return FOUND_NOTHING;
	if (!walk_read(walk, frame.function, &function, sizeof(function)))
		return FOUND_GARBAGE;
	/* Such a frame begins a fiber. */
	if (function.type == PHP_BUILT_IN && !function.name)
		return FOUND_NOTHING;

	walk_begin_frame(walk);
	if ((function.name && !php_add_string(walk, PHP_NAME, function.name)) ||
	    (function.name && function.class &&
	     !php_add_string(walk, PHP_CLASS, walk_word(walk, function.class + PHP_CLASS_NAME))))
		return FOUND_GARBAGE;
	if (function.type == PHP_BUILT_IN)
		return FOUND_FRAME;
	walk->frame.is_entry = frame.flags & PHP_CALLED_FROM_NATIVE;
	return (function.type == PHP_USER || function.type == PHP_EVAL) &&
			       php_add_source(walk, frame.function + php->function_source,
					      frame.instruction)
		       ? FOUND_FRAME
		       : FOUND_GARBAGE;
}

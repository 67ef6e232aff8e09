/* CPython: finding it in a process, and naming its frames. */
#pragma once

#include "bpf/shared/python_frames.h"
#include "collect/unwind/code_map.h"
#include "core/util/text.h"

enum python_finding {
	PYTHON_ABSENT,
	PYTHON_UNKNOWN, /* a version or a build whose layout we lack */
	PYTHON_FOUND,
};

/* `file_ret` is set unless it is absent, and belongs to the code map. */
enum python_finding python_find(struct code_map *code, uint32_t pid, struct python *python_ret,
				const char **file_ret);

typedef void python_code_fn(void *context, const struct python_code_record *record);

/* Adds the frames of a thread that is blocked. The caller checks afterwards that it has not run. */
void python_read_frames(const struct python *python, struct stack_head *head, python_code_fn *take,
			void *context);

/* "flush (log.py)". A library's file keeps its package's folders. Fails for what is no string. */
bool python_add_name(struct text *text, const struct python_code_record *record);

/* Whether a native function is the one that runs Python frames. */
bool python_is_evaluator(const char *function);

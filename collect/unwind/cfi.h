/* Call frame information: reduced to a rule where that is possible, or else evaluated in full. */
#pragma once

#include <elfutils/libdw.h>

#include "bpf/shared/step.h"
#include "core/util/base.h"

struct registers {
	uint64_t values[REGISTER_COUNT];
	uint64_t known;
	bool at_instruction;
};

struct memory_reader {
	read_word_fn *read;
	void *memory;
};

/* For code without unwind information. */
struct rule frame_pointer_rule(void);
struct rule cfi_reduce(Dwarf_Frame *frame);

/* Like step_to_caller(), but for any frame, and it recovers every register that it can. */
enum step_result cfi_step(Dwarf_Frame *frame, struct registers *registers,
			  const struct memory_reader *reader);

struct expression_context {
	const struct registers *registers;
	const struct memory_reader *reader;
	uint64_t cfa;
};

/* Runs the part of DWARF's expression language that unwind tables use. */
enum step_result expression_evaluate(const Dwarf_Op *operations, size_t count,
				     const struct expression_context *context, uint64_t *value_ret);

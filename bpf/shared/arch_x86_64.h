/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Facts about x86-64 that both unwinders need. */
#pragma once

/* DWARF register numbers. */
enum {
	REGISTER_FP = 6,
	REGISTER_SP = 7,
	REGISTER_PC = 16,
	REGISTER_COUNT = 17,
};

enum {
	ALL_REGISTERS = (1 << REGISTER_COUNT) - 1,
	WALK_REGISTERS = 1 << REGISTER_FP | 1 << REGISTER_SP | 1 << REGISTER_PC,
	CALLEE_SAVED_REGISTERS = 1 << 3 | 1 << REGISTER_FP | 0xf << 12,
};

/* A frame that keeps a frame pointer: the caller's stack pointer, and slots relative to that. */
enum {
	FRAME_CFA_OFFSET = 16,
	FRAME_RETURN_OFFSET = -8,
	FRAME_FP_OFFSET = -16,
};

/* The interrupted registers, from the stack pointer of the signal trampoline. */
enum {
	SIGNAL_FP_OFFSET = 120,
	SIGNAL_SP_OFFSET = 160,
	SIGNAL_PC_OFFSET = 168,
};

enum {
	SYSCALL_INSTRUCTION_SIZE = 2,
	HAS_LINK_REGISTER = 0,
	REGISTER_LINK = REGISTER_PC,
	SIGNAL_LINK_OFFSET = SIGNAL_PC_OFFSET,
	SAVED_WORDS_DIRECTION =
		-1, /* from the return address to the registers that were saved with it */
};

#define CODE_ADDRESS_MASK (~0ULL)

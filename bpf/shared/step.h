/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* One step from a frame to its caller. The kernel and user space run this same code. */
#pragma once

#include "bpf/shared/arch.h"
#include "bpf/shared/records.h"

enum rule_kind {
	RULE_FROM_SP,
	RULE_FROM_FP,
	RULE_SWITCH, /* from the frame pointer, to a caller on another stack */
	RULE_SIGNAL,
	RULE_ROOT,
	RULE_STOP,    /* the caller cannot be found */
	RULE_COMPLEX, /* needs more registers or an expression; never given to the kernel */
};

struct rule {
	__u32 location;
	__s32 cfa_offset;		/* from the register to the caller's stack pointer */
	__s32 return_offset, fp_offset; /* from there; 0 for one that is still in its register */
	__s8 sp_offset;	 /* from the frame pointer to a saved copy of the caller's stack pointer; or
			    0 */
	bool in_runtime; /* the code may run a function of the program's: see bpf/shared/jit.h */
	__u8 kind;
	__u8 saved_words; /* callee-saved registers, next to the return address */
};

struct cursor {
	__u64 pc, sp, fp;
	__u64 link; /* the link register, or 0 once a call has been stepped out of */
	bool at_instruction;
};

enum step_result {
	STEP_MOVED,
	STEP_ROOT,
	STEP_UNREADABLE,
	STEP_STUCK,
};

typedef bool read_word_fn(void *memory, __u64 address, __u64 *word_ret);

/* A return address can lie past the end of its function, so look just before it. */
static inline __u64 cursor_code_address(const struct cursor *cursor)
{
	return cursor->pc - !cursor->at_instruction;
}

/* Moves the cursor only when it returns STEP_MOVED. Always inlined: BPF has no indirect calls. */
static inline __attribute__((always_inline)) enum step_result
step_to_caller(struct cursor *cursor, const struct rule *rule, read_word_fn *read, void *memory)
{
	struct cursor caller = { .fp = cursor->fp };

	if (rule->kind == RULE_ROOT)
		return STEP_ROOT;
	if (rule->kind == RULE_SIGNAL) {
		caller.at_instruction = true;
		if (!read(memory, cursor->sp + SIGNAL_FP_OFFSET, &caller.fp) ||
		    (HAS_LINK_REGISTER &&
		     !read(memory, cursor->sp + SIGNAL_LINK_OFFSET, &caller.link)) ||
		    !read(memory, cursor->sp + SIGNAL_SP_OFFSET, &caller.sp) ||
		    !read(memory, cursor->sp + SIGNAL_PC_OFFSET, &caller.pc))
			return STEP_UNREADABLE;
	} else if (rule->kind <= RULE_SWITCH) {
		caller.sp =
			(rule->kind == RULE_FROM_SP ? cursor->sp : cursor->fp) + rule->cfa_offset;
		bool in_link = HAS_LINK_REGISTER && !rule->return_offset;
		if (caller.sp < cursor->sp + !in_link && rule->kind != RULE_SWITCH)
			return STEP_STUCK;
		if (in_link)
			caller.pc = cursor->link;
		else if (!read(memory, caller.sp + rule->return_offset, &caller.pc))
			return STEP_UNREADABLE;
		/* In an epilogue the rule may still name a slot that was popped already. */
		if (rule->fp_offset &&
		    (caller.sp + rule->fp_offset >= cursor->sp || rule->kind == RULE_SWITCH) &&
		    !read(memory, caller.sp + rule->fp_offset, &caller.fp))
			return STEP_UNREADABLE;
		if (rule->sp_offset && !read(memory, cursor->fp + rule->sp_offset, &caller.sp))
			return STEP_UNREADABLE;
		if (rule->sp_offset && caller.sp <= cursor->fp)
			return STEP_STUCK;
	} else {
		return STEP_STUCK;
	}
	caller.pc &= CODE_ADDRESS_MASK;
	if (!caller.pc)
		return STEP_STUCK;
	*cursor = caller;
	return STEP_MOVED;
}

enum {
	FRAME_HASH_WORDS = 7,
};

/* Where the words for frame_hash() begin, or 0 for a frame that has saved nothing. */
static inline __u64 frame_hash_address(__u64 caller_sp, const struct rule *rule)
{
	if (!rule->return_offset || rule->sp_offset)
		return 0;
	return caller_sp + rule->return_offset -
	       (SAVED_WORDS_DIRECTION < 0 ? (FRAME_HASH_WORDS - 1) * sizeof(__u64) : 0);
}

/*
 * A stack also holds the program's data, such as a request in a buffer. Unwinding needs only
 * addresses and small numbers, whose top byte is 0 or 0xff, so any other word becomes 0.
 */
static inline __u64 without_data(__u64 word)
{
	__u64 top_bits = (word + (1ULL << 56)) >> 57;

	__asm__ volatile("" : "+r"(top_bits)); /* a branch would tax the verifier */
	return word & (__s64)(top_bits - 1) >> 63;
}

/*
 * Tells one call of a function from the next. Its return address and the registers that it saved
 * stay the same until it returns, and hold its callers' pointers and counters.
 */
static inline __u16 frame_hash(const __u64 words[FRAME_HASH_WORDS], const struct rule *rule)
{
	__u64 hash = 0;
	for (int i = 0; i < FRAME_HASH_WORDS; i++) {
		__u64 is_saved = (__s64)(i - rule->saved_words - 1) >>
				 63; /* a branch would tax the verifier */
		__u64 word = words[SAVED_WORDS_DIRECTION < 0 ? FRAME_HASH_WORDS - 1 - i : i];

		/* User space has only copies without the data, and must come to the same hash. */
		hash = (hash ^ (without_data(word) & is_saved)) * 0x9e3779b97f4a7c15ULL;
	}
	return hash >> 48;
}

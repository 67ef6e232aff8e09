/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The kernel's side of bpf/shared/jit.h. */
#pragma once

#include "bpf/shared/jit.h"
#include "bpf/state.h"

enum {
	/* A snapshot covers the innermost 256 KiB of a stack. */
	SNAPSHOT_WORDS_PER_BATCH = 128,
	SNAPSHOT_BATCHES = 256,
};

struct jit_scratch {
	struct cursor cursor;
	struct jit_snapshot_record record;
	__u64 scan_at, scan_end;
};

static __always_inline struct jit_scratch *jit_scratch_of(struct scratch *scratch)
{
	return RUNTIME_CONFIG(struct jit_scratch, &scratch->runtime);
}

/* Whether user space has found one in the stack's process. */
static __always_inline bool has_jit(const struct scratch *scratch)
{
	__u64 runtime = scratch->runtime.walk.config.runtime;

	return runtime == RUNTIME_JAVA || runtime == RUNTIME_NODE;
}

static __always_inline const struct jit_layout *jit_layout_of(struct scratch *scratch)
{
	return RUNTIME_CONFIG(struct jit_layout, &scratch->runtime.walk.config);
}

/* From the JIT scratch's cursor to its record's frame. Returns an enum jit_result. */
__noinline int identify_jit_frame(__u32 slot)
{
	struct scratch *scratch = scratch_at(slot);

	if (!scratch)
		return JIT_NONE;

	struct jit_scratch *jit = jit_scratch_of(scratch);

	return jit_identify(jit_layout_of(scratch), &jit->cursor,
			    (struct jit_memory){ read_user_word, read_user_word },
			    &jit->record.frame);
}

/* The rule for the frame at the walk's cursor, or NULL. The key is that of its address. */
static __always_inline const struct rule *find_rule(struct scratch *scratch, __u32 slot,
						    struct code_key *key)
{
	const struct rule *rule = bpf_map_lookup_elem(&rules, key);
	bool in_runtime = rule && rule->in_runtime;

	if (!in_runtime && !(key->origin & ORIGIN_ANONYMOUS))
		return rule;
	/* Rules for a runtime's file serve every process, even one that user space has yet to see.
	 */
	if (!has_jit(scratch))
		return in_runtime ? NULL : rule;
	jit_scratch_of(scratch)->cursor = scratch->cursor;

	enum jit_result result = identify_jit_frame(slot);

	if (result != JIT_FOUND)
		return result == JIT_NONE ? rule : NULL;
	*key = jit_frame_key(jit_layout_of(scratch), &jit_scratch_of(scratch)->record.frame);
	return bpf_map_lookup_elem(&rules, key);
}

static __always_inline void send_jit_frame(struct jit_scratch *jit, __u32 slot)
{
	if (identify_jit_frame(slot) == JIT_FOUND)
		send_record(&jit->record, sizeof(jit->record), false);
}

/* Tries the next two words as a saved frame pointer and a return address. */
__noinline int snapshot_word(__u32 slot)
{
	struct scratch *scratch = scratch_at(slot);

	if (!scratch)
		return false;

	struct jit_scratch *jit = jit_scratch_of(scratch);
	__u64 words[2];

	if (jit->scan_at >= jit->scan_end)
		return false;
	bpf_probe_read_user(words, sizeof(words), (void *)jit->scan_at);
	jit->cursor = (struct cursor){ words[1], jit->scan_at + sizeof(words), words[0] };
	jit->scan_at += sizeof(*words);
	/* Compiled Java keeps no frame pointer. */
	if (scratch->runtime.walk.config.runtime == RUNTIME_JAVA ||
	    (words[0] > jit->scan_at && words[0] < jit->scan_end))
		send_jit_frame(jit, slot);
	return true;
}

__noinline int snapshot_batch(__u32 slot)
{
	for (int i = 0; i < SNAPSHOT_WORDS_PER_BATCH; i++)
		if (!snapshot_word(slot))
			return false;
	return true;
}

/* For the stack that is being handed over, from its registers up to an address. */
__noinline int send_jit_snapshot(__u32 slot, __u64 top)
{
	struct scratch *scratch = scratch_at(slot);

	if (!scratch || !has_jit(scratch))
		return 0;

	const struct stack_head *head = &scratch->stack.head;
	struct jit_scratch *jit = jit_scratch_of(scratch);

	jit->record =
		(struct jit_snapshot_record){ RECORD_PAGE, slot, head->id, JIT_SNAPSHOT_ADDRESS };
	jit->cursor = (struct cursor){ head->registers[REGISTER_PC], head->registers[REGISTER_SP],
				       head->registers[REGISTER_FP], 0, head->at_instruction };
	jit->scan_at = jit->cursor.sp;
	jit->scan_end = top;
	send_jit_frame(jit, slot);
	for (int i = 0; i < SNAPSHOT_BATCHES && snapshot_batch(slot); i++)
		;
	return 0;
}

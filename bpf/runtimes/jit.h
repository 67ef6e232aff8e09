/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The kernel's side of bpf/shared/jit.h. */
#pragma once

#include "bpf/shared/jit.h"
#include "bpf/state.h"

struct jit_scratch {
	struct cursor cursor;
	struct jit_snapshot_record record;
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

/* Adds the frame at a cursor to the snapshot of the stack that is being handed over. */
static __always_inline void send_jit_frame(struct scratch *scratch, __u32 slot,
					   struct cursor cursor)
{
	struct jit_scratch *jit = jit_scratch_of(scratch);

	jit->cursor = cursor;
	if (identify_jit_frame(slot) != JIT_FOUND)
		return;
	jit->record.type = RECORD_PAGE;
	jit->record.slot = slot;
	jit->record.id = scratch->stack.head.id;
	jit->record.address = JIT_SNAPSHOT_ADDRESS;
	send_record(&jit->record, sizeof(jit->record), false);
}

/* Spares most words a closer look. Compiled Java keeps no frame pointer. */
static __always_inline bool may_be_jit_frame(const struct scratch *scratch,
					     const struct cursor *cursor, __u64 stack_top)
{
	__u64 runtime = scratch->runtime.walk.config.runtime;

	return runtime == RUNTIME_JAVA ||
	       (runtime == RUNTIME_NODE && cursor->fp >= cursor->sp && cursor->fp < stack_top);
}

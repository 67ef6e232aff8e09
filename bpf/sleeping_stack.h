/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The kernel frames of a thread that is not running.
 *
 * bpf_get_task_stack() leaves out every function that is marked __sched, and those are the ones
 * that tell a lock from a disk. So we walk the inner frames ourselves, as the kernel would: by its
 * ORC tables if it has them, else by frame pointers.
 *
 *     walked   __schedule schedule mutex_lock ksys_write ?
 *     listed                                  ksys_write do_syscall_64
 *
 * A walked frame is kept only if the walk goes on to reach the next frame that the kernel listed.
 * One that goes astray, as in a module, therefore adds nothing.
 */
#pragma once

#include "bpf/state.h"

enum {
	MAX_WALKED_KERNEL_FRAMES = 32,
	ORC_SEARCH_STEPS = 24,
	ORC_REGISTER_FP = 4,
};

/* The register numbers and the types have changed between versions, but for the one above and 0. */
struct orc_step {
	__s16 sp_offset, fp_offset;
	__u8 sp_register : 4, fp_register : 4;
	__u8 type;
};

/* Each address is an offset from its own place. The steps are in the same order. */
struct {
	__u64 addresses, addresses_end, steps;
} orc_tables = {};

/* Linux 5.15 lacks the helper. Its distributions mostly build with frame pointers. */
enum bpf_func_id___wanted {
	BPF_FUNC_kallsyms_lookup_name___wanted
};

SEC("syscall")
int find_orc_tables(void *context)
{
	char addresses[] = "__start_orc_unwind_ip", addresses_end[] = "__stop_orc_unwind_ip",
	     steps[] = "__start_orc_unwind";

	if (!bpf_core_enum_value_exists(enum bpf_func_id___wanted,
					BPF_FUNC_kallsyms_lookup_name___wanted))
		return 0;
	bpf_kallsyms_lookup_name(addresses, sizeof(addresses), 0, &orc_tables.addresses);
	bpf_kallsyms_lookup_name(addresses_end, sizeof(addresses_end), 0,
				 &orc_tables.addresses_end);
	bpf_kallsyms_lookup_name(steps, sizeof(steps), 0, &orc_tables.steps);
	return 0;
}

/* The index if that step begins at or before the address, else the one to stay with. */
__noinline __u64 advance_in_orc(__u64 address, __u64 index, __u64 otherwise)
{
	__u64 place = orc_tables.addresses + index * sizeof(__s32);
	__s32 offset = 0;

	if (place >= orc_tables.addresses_end ||
	    bpf_probe_read_kernel(&offset, sizeof(offset), (void *)place))
		return otherwise;
	return place + offset <= address ? index : otherwise;
}

static __always_inline bool step_by_orc(struct kernel_walk *walk)
{
	struct cursor *cursor = &walk->cursor;
	struct orc_step step;
	__u64 index = 0;

	for (int bit = ORC_SEARCH_STEPS - 1; bit >= 0; bit--)
		index = advance_in_orc(cursor->pc - 1, index + (1ULL << bit), index);
	/* The last step only ends the table. */
	if (!index ||
	    orc_tables.addresses + (index + 1) * sizeof(__s32) >= orc_tables.addresses_end ||
	    bpf_probe_read_kernel(&step, sizeof(step),
				  (void *)(orc_tables.steps + index * sizeof(step))))
		return false;
	/* The first frame is the scheduler's, and shows which type a plain call has. */
	if (walk->walked == 1)
		walk->type_of_call = step.type;
	if (!step.sp_register || step.type != walk->type_of_call)
		return false;
	cursor->sp =
		(step.sp_register == ORC_REGISTER_FP ? cursor->fp : cursor->sp) + step.sp_offset;
	if (step.fp_register)
		cursor->fp = read_kernel_word(cursor->sp + step.fp_offset);
	cursor->pc = read_kernel_word(cursor->sp - sizeof(__u64));
	return true;
}

/* Adds the frame at the cursor, and moves to its caller. Returns whether to go on. */
__noinline int walk_kernel_frame(__u32 slot)
{
	struct scratch *scratch = scratch_at(slot);

	if (!scratch)
		return false;

	struct kernel_walk *walk = &scratch->kernel_walk;
	struct cursor *cursor = &walk->cursor;
	__u64 matched = walk->matched;

	barrier_var(matched);
	if (!cursor->pc || matched >= MAX_WALKED_KERNEL_FRAMES || matched >= walk->listed_count)
		return false;
	cursor->pc |= ~CODE_ADDRESS_MASK;
	scratch->stack.head.kernel[walk->walked++ % MAX_WALKED_KERNEL_FRAMES] = cursor->pc;
	if (cursor->pc == walk->listed[matched]) {
		walk->matched++;
		walk->confirmed = walk->walked;
	}
	if (orc_tables.steps)
		return step_by_orc(walk);
	cursor->pc = read_kernel_word(cursor->fp + sizeof(__u64));
	cursor->fp = read_kernel_word(cursor->fp);
	return true;
}

/* Fills in the kernel frames of the slot's stack, from its kernel_walk. */
__noinline int restore_scheduler_frames(__u32 slot)
{
	struct scratch *scratch = scratch_at(slot);

	if (!scratch)
		return 0;

	struct kernel_walk *walk = &scratch->kernel_walk;
	struct stack_head *head = &scratch->stack.head;

	walk->walked = walk->matched = walk->confirmed = 0;
	for (int i = 0; i < MAX_WALKED_KERNEL_FRAMES && walk_kernel_frame(slot); i++)
		;

	const __u64 room = MAX_KERNEL_FRAMES - MAX_WALKED_KERNEL_FRAMES;
	__u64 confirmed = walk->confirmed, matched = walk->matched;
	__u64 rest = walk->listed_count - matched;

	barrier_var(confirmed);
	barrier_var(matched);
	if (confirmed > MAX_WALKED_KERNEL_FRAMES || matched > MAX_WALKED_KERNEL_FRAMES)
		return 0;
	bpf_probe_read_kernel(head->kernel + confirmed, room * sizeof(__u64),
			      walk->listed + matched);
	head->kernel_count = confirmed + (rest < room ? rest : room);
	return 0;
}

/* For the stack that was just begun in the slot. */
static __always_inline void add_sleeping_kernel_frames(struct scratch *scratch, __u32 slot,
						       struct task_struct *task)
{
	struct kernel_walk *walk = &scratch->kernel_walk;

	walk->listed_count =
		frame_count(bpf_get_task_stack(task, walk->listed, sizeof(walk->listed), 0));
	read_switched_registers(task, &walk->cursor);
	restore_scheduler_frames(slot);
}

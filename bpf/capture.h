/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Taking a stack: its kernel frames, its interpreted frames and its native frames. */
#pragma once

#include "bpf/runtimes/interpreters.h"
#include "bpf/sampling.h"
#include "bpf/shared/futex.h"
#include "bpf/walk.h"

/* The thread is NULL for a task that is not traced. */
static __always_inline bool has_user_stack(struct task_struct *task, const struct thread *thread)
{
	if (!task->mm || task->flags & RUNS_NO_USER_CODE)
		return false;
	/* Within exec, the saved registers belong to the program that has gone. */
	return thread ? task->self_exec_id == thread->exec_id && !thread->newborn
		      : !BPF_CORE_READ_BITFIELD_PROBED(task, in_execve);
}

/* Fills in all of a stack's record but its id and its frames. */
static __always_inline void begin_stack(struct scratch *scratch, __u32 slot,
					struct task_struct *task, const struct thread *thread)
{
	struct stack_head *head = &scratch->stack.head;

	select_address_space(scratch, task);
	head->type = RECORD_STACK;
	head->slot = slot;
	head->pid = thread ? thread->pid : scratch->pid;
	head->tid = thread ? thread->tid : thread_id(task);
	__builtin_memset(head->comm, 0, sizeof(head->comm));
	if (thread)
		read_thread_name(head->comm, task, thread);
	else
		read_program_name(head->comm, sizeof(head->comm), task);
	head->kernel_count = head->user_count = head->interpreted_count = 0;
	head->interpreted_hash = 0;
	head->interpreter = RUNTIME_NONE;
	head->thread_pointer = task_thread_pointer(task);
	head->inner_tid = thread ? thread->inner_tid : 0;
	head->at_instruction = true;
	head->known_registers = ALL_REGISTERS;
	scratch->call.number = ~0ULL;
	if (!has_user_stack(task, thread))
		head->end = STACK_NO_USER;
	else if (head->pid &&
		 read_user_registers(task, &scratch->saved, head->registers, &scratch->call))
		head->end = STACK_UNFINISHED;
	else
		head->end = STACK_CUT;
	head->futex_use = futex_use(&scratch->call);
}

/* Sends a finished stack the first time that it is seen. */
__noinline int announce_stack(__u32 slot)
{
	struct scratch *scratch = scratch_at(slot);

	if (!scratch)
		return false;

	struct stack_head *head = &scratch->stack.head;
	const __u64 *comm = (const void *)head->comm;
	__u64 hash = hash_add(hash_add(scratch->hash, comm[0]), comm[1]);

	hash = hash_add(hash, head->end << 8 | head->futex_use);
	for (__u32 i = 0; i < MAX_KERNEL_FRAMES && i < head->kernel_count; i++)
		hash = hash_add(hash, head->kernel[i]);
	hash = hash_add(hash, head->interpreted_hash);
	head->id = hash & ~STACK_PENDING;
	if (was_sent(head->id))
		return true;
	if (!send_stack(&scratch->stack, false))
		return false;
	mark_sent(head->id);
	return true;
}

/* Ends a stack at the entry of an interrupt, which is not the doing of the task beneath it. */
__noinline int cut_at_interrupt(__u32 slot)
{
	struct scratch *scratch = scratch_at(slot);

	if (!scratch)
		return 0;

	struct stack_head *head = &scratch->stack.head;

	for (__u32 i = 0; i < MAX_KERNEL_FRAMES && i < head->kernel_count; i++) {
		if (head->kernel[i] - settings.interrupt_code_start <
		    settings.interrupt_code_end - settings.interrupt_code_start) {
			head->kernel_count = i + 1;
			head->end = STACK_INTERRUPT;
			head->futex_use = FUTEX_USE_UNKNOWN;
			head->tid = 0;
			__builtin_memset(head->comm, 0, sizeof(head->comm));
			break;
		}
	}
	return 0;
}

/*
 * A kprobe fires before its function has a frame, so a kernel that unwinds by frame pointers skips
 * the caller. The caller takes the place of the probed function, which is never shown.
 */
static __always_inline void restore_probed_caller(struct stack_head *head, const void *registers)
{
	__u64 caller = return_address_at_entry(registers);

	if (caller && caller != head->kernel[1])
		head->kernel[0] = caller;
}

enum capture_kind {
	CAPTURE_WHOLE,
	CAPTURE_IN_KPROBE,
	CAPTURE_WAKER,
	CAPTURE_USER_SIDE,
};

/* Takes the running task's stack. Returns its id, or 0 if it was lost. */
static __always_inline __u64 take_stack(void *context, __u32 slot, struct thread *thread,
					enum capture_kind kind)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct scratch *scratch = scratch_at(slot);

	if (!scratch)
		return 0;

	struct stack_head *head = &scratch->stack.head;

	begin_stack(scratch, slot, task, thread);
	if (kind != CAPTURE_USER_SIDE)
		head->kernel_count =
			frame_count(bpf_get_stack(context, head->kernel, sizeof(head->kernel), 0));
	if (kind == CAPTURE_IN_KPROBE)
		restore_probed_caller(head, context);
	if (kind == CAPTURE_WAKER)
		cut_at_interrupt(slot);
	scratch->hash = 1;
	if (head->end == STACK_UNFINISHED) {
		scratch->cursor.pc = head->registers[REGISTER_PC];
		scratch->cursor.sp = head->registers[REGISTER_SP];
		scratch->cursor.fp = head->registers[REGISTER_FP];
		scratch->cursor.link = head->registers[REGISTER_LINK];
		scratch->cursor.at_instruction = true;
		if (select_runtime(scratch))
			add_interpreted_frames(slot);
		head->end = walk_stack(slot);
	}
	if (head->end == STACK_UNFINISHED)
		return hand_over_stack(scratch, slot, task, thread);
	return announce_stack(slot) ? head->id : 0;
}

/* Counts a capture that began at the given time. Without a sampler, it costs no budget. */
static __always_inline void account_capture(struct sampler *charged, __u64 stack, __u64 began)
{
	__u64 cost = bpf_ktime_get_ns() - began;

	COUNT(captures, 1);
	COUNT(capture_ns, cost);
	if (charged)
		charge_capture(charged, cost, !stack || stack & STACK_PENDING, began + cost);
}

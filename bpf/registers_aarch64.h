/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Where an arm64 kernel keeps a task's user registers. */
#pragma once

#include "bpf/kernel.h"
#include "bpf/shared/records.h"
#include "bpf/shared/step.h"

/* The start of struct pt_regs, which is in DWARF's order. */
struct saved_registers {
	__u64 numbered[REGISTER_COUNT];
	__u64 state, first_argument;
	__s32 syscall;
};

enum {
	STATE_32_BIT = 0x10,
};

/* Fails for 32-bit code, whose frames we cannot step through. `saved` is room off the BPF stack. */
static __always_inline bool read_user_registers(struct task_struct *task,
						struct saved_registers *saved, __u64 *registers_ret,
						struct syscall *syscall_ret)
{
	if (bpf_probe_read_kernel(saved, sizeof(*saved), (void *)bpf_task_pt_regs(task)) ||
	    saved->state & STATE_32_BIT)
		return false;
	__builtin_memcpy(registers_ret, saved->numbered, sizeof(saved->numbered));
	*syscall_ret = (struct syscall){ (__s64)saved->syscall, saved->first_argument,
					 saved->numbered[1], saved->numbered[2] };
	return true;
}

static __always_inline void read_syscall(struct task_struct *task, struct syscall *syscall_ret)
{
	const struct saved_registers *saved = (void *)bpf_task_pt_regs(task);
	struct {
		__u64 state, first_argument;
		__s32 syscall;
	} rest;

	bpf_probe_read_kernel(&rest, sizeof(rest), &saved->state);
	bpf_probe_read_kernel(&syscall_ret->second, 2 * sizeof(__u64), &saved->numbered[1]);
	syscall_ret->number = rest.state & STATE_32_BIT ? -1 : rest.syscall;
	syscall_ret->first = rest.first_argument;
}

/* Where in the kernel a task left its CPU. */
static __always_inline void read_switched_registers(struct task_struct *task,
						    struct cursor *cursor_ret)
{
	cursor_ret->pc = task->thread.cpu_context.pc;
	cursor_ret->fp = task->thread.cpu_context.fp;
}

/* For the registers at a kernel function's first instruction. */
static __always_inline __u64 return_address_at_entry(const struct saved_registers *registers)
{
	return registers->numbered[REGISTER_LINK] | ~CODE_ADDRESS_MASK;
}

static __always_inline __u64 task_thread_pointer(struct task_struct *task)
{
	return task->thread.uw.tp_value;
}

/* For pointers that the verifier knows, through which a load is far cheaper than a helper. */
struct pt_regs___syscall {
	__u64 regs[31], pstate, orig_x0;
	__s32 syscallno;
} __attribute__((preserve_access_index));

/* All ones for a call from 32-bit code, which numbers them differently. */
static __always_inline __u64 syscall_number(const struct pt_regs___syscall *registers)
{
	return registers->pstate & STATE_32_BIT ? -1 : registers->syscallno;
}

static __always_inline struct syscall syscall_of(const struct pt_regs___syscall *registers)
{
	return (struct syscall){ registers->syscallno, registers->orig_x0, registers->regs[1],
				 registers->regs[2] };
}

static __always_inline __u64 fourth_argument(const struct pt_regs___syscall *registers)
{
	return registers->regs[3];
}

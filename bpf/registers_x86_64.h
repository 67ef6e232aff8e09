/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Where an x86-64 kernel keeps a task's user registers. */
#pragma once

#include "bpf/kernel.h"
#include "bpf/shared/records.h"
#include "bpf/shared/step.h"

/* The layout of struct pt_regs, which ptrace has made ABI. */
struct saved_registers {
	__u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	__u64 syscall, ip, cs, flags, sp;
};

enum {
	USER_CODE_SEGMENT_64 = 0x33,
};

/* Fails for 32-bit code, whose frames we cannot step through. `saved` is room off the BPF stack. */
static __always_inline bool read_user_registers(struct task_struct *task,
						struct saved_registers *saved, __u64 *registers_ret,
						struct syscall *syscall_ret)
{

	if (bpf_probe_read_kernel(saved, sizeof(*saved), (void *)bpf_task_pt_regs(task)) ||
	    (__u16)saved->cs != USER_CODE_SEGMENT_64)
		return false;
	registers_ret[0] = saved->ax;
	registers_ret[1] = saved->dx;
	registers_ret[2] = saved->cx;
	registers_ret[3] = saved->bx;
	registers_ret[4] = saved->si;
	registers_ret[5] = saved->di;
	registers_ret[REGISTER_FP] = saved->bp;
	registers_ret[REGISTER_SP] = saved->sp;
	registers_ret[8] = saved->r8;
	registers_ret[9] = saved->r9;
	registers_ret[10] = saved->r10;
	registers_ret[11] = saved->r11;
	registers_ret[12] = saved->r12;
	registers_ret[13] = saved->r13;
	registers_ret[14] = saved->r14;
	registers_ret[15] = saved->r15;
	registers_ret[REGISTER_PC] = saved->ip;
	*syscall_ret = (struct syscall){ saved->syscall, saved->di, saved->si, saved->dx };
	return true;
}

static __always_inline void read_syscall(struct task_struct *task, struct syscall *syscall_ret)
{
	struct {
		__u64 dx, si, di, syscall, ip, cs;
	} saved;

	bpf_probe_read_kernel(&saved, sizeof(saved),
			      (char *)bpf_task_pt_regs(task) +
				      __builtin_offsetof(struct saved_registers, dx));
	*syscall_ret =
		(struct syscall){ (__u16)saved.cs == USER_CODE_SEGMENT_64 ? saved.syscall : ~0ULL,
				  saved.di, saved.si, saved.dx };
}

/* Where in the kernel a task left its CPU. */
static __always_inline void read_switched_registers(struct task_struct *task,
						    struct cursor *cursor_ret)
{
	struct inactive_task_frame *frame = (void *)task->thread.sp;

	cursor_ret->pc = BPF_CORE_READ(frame, ret_addr);
	cursor_ret->fp = BPF_CORE_READ(frame, bp);
	cursor_ret->sp = (__u64)frame + bpf_core_type_size(struct inactive_task_frame);
}

/* For the registers at a kernel function's first instruction. */
static __always_inline __u64 return_address_at_entry(const struct saved_registers *registers)
{
	return read_kernel_word(registers->sp);
}

static __always_inline __u64 task_thread_pointer(struct task_struct *task)
{
	return task->thread.fsbase;
}

/* For pointers that the verifier knows, through which a load is far cheaper than a helper. */
struct pt_regs___syscall {
	unsigned long orig_ax, di, si, dx, r10, cs;
} __attribute__((preserve_access_index));

/* All ones for a call from 32-bit code, which numbers them differently. */
static __always_inline __u64 syscall_number(const struct pt_regs___syscall *registers)
{
	return (__u16)registers->cs == USER_CODE_SEGMENT_64 ? registers->orig_ax : ~0ULL;
}

static __always_inline struct syscall syscall_of(const struct pt_regs___syscall *registers)
{
	return (struct syscall){ registers->orig_ax, registers->di, registers->si, registers->dx };
}

static __always_inline __u64 fourth_argument(const struct pt_regs___syscall *registers)
{
	return registers->r10;
}

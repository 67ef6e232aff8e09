/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* System calls: how long they take, or how many bytes they return. */
#pragma once

#include "bpf/metrics.h"

static __always_inline __u32 metric_of_syscall(__u64 number)
{
	barrier_var(number);
	return number < MAX_SYSCALLS ? settings.syscall_metrics[number] : METRIC_NONE;
}

static __always_inline bool counts_bytes(__u32 metric)
{
	return metric == METRIC_READ_BYTES || metric == METRIC_WRITE_BYTES;
}

static __always_inline __u32 timed_call_part(__u32 metric, const struct syscall *call)
{
	if (metric != METRIC_FUTEX_TIME)
		return call->number;
	bool waits = call->number == __NR_futex ? futex_command_waits(call->second)
						: call->number == SYSCALL_FUTEX_WAITV ||
							  call->number == SYSCALL_FUTEX_WAIT;
	return waits ? PART_FUTEX_WAIT : PART_FUTEX_WAKE;
}

__noinline int descriptor_part(__u32 descriptor)
{
	struct fdtable *table =
		bpf_get_current_task_btf()->files->fdt; /* plain loads, unlike task_file() */
	struct file *file = NULL;
	if (descriptor < table->max_fds)
		bpf_probe_read_kernel(&file, sizeof(file), table->fd + descriptor);
	switch (BPF_CORE_READ(file, f_inode, i_mode) & FILE_TYPE_MASK) {
	case FILE_TYPE_REGULAR:
	case FILE_TYPE_BLOCK:
		return PART_FILE;
	case FILE_TYPE_SOCKET:
		return PART_SOCKET;
	case FILE_TYPE_FIFO:
		return PART_PIPE;
	default:
		return PART_OTHER_FILE;
	}
}

SEC("?tp_btf/sys_enter")
int on_syscall_entry(__u64 *arguments)
{
	__u32 metric = metric_of_syscall(syscall_number((void *)arguments[0]));
	struct thread *thread =
		metric && !counts_bytes(metric) ? target_thread(bpf_get_current_task_btf()) : NULL;
	if (thread)
		thread->call_since_ns = bpf_ktime_get_ns();
	return 0;
}

SEC("?tp_btf/sys_exit")
int on_syscall_exit(__u64 *arguments)
{
	const struct pt_regs___syscall *registers = (void *)arguments[0];
	__u32 metric = metric_of_syscall(syscall_number(registers)), part;
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = metric ? target_thread(task) : NULL;
	if (!thread)
		return 0;

	struct syscall call = syscall_of(registers);
	__u64 now = bpf_ktime_get_ns(), value;
	if (counts_bytes(metric)) {
		bool failed = (__s64)arguments[1] < 0;
		if (!is_recording(now))
			return 0;
		part = descriptor_part(call.first) + (failed ? PART_FAILED : 0);
		value = failed ? 0 : arguments[1];
	} else {
		/* After the end, `finish` competes for this call. */
		value = recorded_time(__sync_lock_test_and_set(&thread->call_since_ns, 0), now);
		if (!value)
			return 0;
		part = timed_call_part(metric, &call);
	}

	struct event_value amount = read_metric(metric, part, value, now);
	struct event_value calls = read_metric(metric + 1, part, 1, now);
	struct capture capture;
	if ((!amount.weight && !calls.weight) || !claim_slot(&capture))
		return 0;
	/* By now the kernel's frames are those of the way out, and say nothing. */
	capture_site(&capture, arguments, thread, CAPTURE_USER_SIDE);
	find_syscall_resource(capture.slot, address_of(task));
	capture.site.resource = capture.scratch->resource.id;
	finish_capture(&capture, &amount, &calls);
	return 0;
}

/* For a thread that waits at the end. The call has the stack and the resource of that wait. */
static __always_inline void close_open_call(struct thread *thread, struct task_struct *task)
{
	struct syscall call;
	read_syscall(task, &call);
	__u32 metric = metric_of_syscall(call.number), part = timed_call_part(metric, &call);
	__u64 ns =
		recorded_time(__sync_lock_test_and_set(&thread->call_since_ns, 0), control.end_ns);
	if (!metric || counts_bytes(metric) || !ns)
		return;

	struct site site = { thread->stack, thread->resource, thread->serial };
	struct event_value event_value = read_metric(metric, part, ns, control.end_ns);
	sum_event_value(&event_value, &site);
	event_value = read_metric(metric + 1, part, 1, control.end_ns);
	sum_event_value(&event_value, &site);
}

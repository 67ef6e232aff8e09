/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What only the live view needs: entries into a loop's poll, and the waits that go on. */
#pragma once

#include "bpf/running.h"
#include "bpf/sleeping_stack.h"

/* A busy loop's poll never sleeps, so no switch tells of it. */
SEC("?tp_btf/sys_enter")
int on_poll(__u64 *arguments)
{
	struct thread *thread =
		blocking_call_kind(syscall_number((void *)arguments[0])) == BLOCKS_IN_EPOLL
			? traced_thread(bpf_get_current_task_btf())
			: NULL;
	if (!thread)
		return 0;
	thread->rests++;
	if (thread->poll_generation != control.generation) {
		thread->poll_generation = control.generation;
		observe_now(arguments, thread, bpf_ktime_get_ns(), true);
	}
	return 0;
}

SEC("?iter/task")
int list_open_waits(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct thread *thread = task ? traced_thread(task) : NULL;
	struct scratch *scratch = scratch_at(settings.iterator_slot);
	if (!thread || !scratch)
		return 0;

	struct open_wait wait;
	__builtin_memset(&wait, 0, sizeof(wait));
	wait.since_ns = thread->since_ns;
	if (!wait.since_ns || !is_for_timeline(recorded_time(wait.since_ns, bpf_ktime_get_ns())) ||
	    task_on_cpu(task))
		return 0;
	wait.pid = thread->pid;
	wait.tid = thread->tid;
	wait.serial = thread->serial;
	wait.state = thread->state;
	wait.has_head = thread->listed_since_ns != wait.since_ns ||
			thread->listed_generation != control.generation;
	if (wait.has_head) {
		read_syscall(task, &scratch->call);
		wait.evidence = gather_evidence(thread, scratch, settings.iterator_slot,
						address_of(task), false);
	}
	if (bpf_seq_write(context->meta->seq, &wait, sizeof(wait)) || !wait.has_head)
		return 0;

	struct stack_head *head = &scratch->stack.head;
	begin_stack(scratch, settings.iterator_slot, task, thread);
	add_sleeping_kernel_frames(scratch, settings.iterator_slot, task);
	if (head->end == STACK_UNFINISHED)
		send_layout(settings.iterator_slot);
	/* If it does not fit, the kernel runs this again for the same task. */
	if (!bpf_seq_write(context->meta->seq, head, sizeof(*head))) {
		thread->listed_since_ns = wait.since_ns;
		thread->listed_generation = control.generation;
	}
	return 0;
}

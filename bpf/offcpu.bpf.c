// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Times every wait of the traced threads, and takes the stacks of those that sampling keeps.
 *
 * A thread is traced if it has task storage. The `adopt` iterator gives that to the targets and
 * opens the waits that they are already in; fork passes it on. A stack is taken when its thread
 * resumes, because by then the wait's length is known. `peek` and `finish` deal with the waits
 * that are still open at the end.
 */
#include "capture.h"
#include "sampling.h"
#include "state.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

enum {
	MAX_ANCESTORS = 256,
	LONG_AGO = 1,
};

static __always_inline struct thread *thread_of(struct task_struct *task)
{
	/* Most tasks, and every idle task, have no storage at all, and a load is cheaper than the
	 * call. */
	return task->bpf_storage ? bpf_task_storage_get(&threads, task, NULL, 0) : NULL;
}

static __always_inline enum thread_state classify_state(__u32 bits)
{
	if (!(bits & ~(TASK_WAKING | TASK_NEW)))
		return STATE_RUNNABLE;
	if (bits & TASK_INTERRUPTIBLE)
		return STATE_SLEEPING;
	if (bits & TASK_UNINTERRUPTIBLE)
		return bits & TASK_NOLOAD ? STATE_IDLE : STATE_UNINTERRUPTIBLE;
	return bits & TASK_STOPPED_OR_TRACED ? STATE_STOPPED : STATE_OTHER;
}

/* Prepares for a wait in the given state. Returns whether that state is recorded. */
static __always_inline bool prepare_wait(struct thread *thread, struct task_struct *task,
					 __u32 bits)
{
	thread->state = classify_state(bits);
	thread->run_delay_ns = task_run_delay(task);
	return (settings.kept_states >> thread->state & 1) || (settings.kept_state_mask & bits);
}

/* Four buckets to each power of two. */
static __always_inline __u8 length_bucket(__u64 ns)
{
	__u32 shift = 0;

	for (__u32 step = 32; step; step /= 2) {
		/* Without a branch, each of which would double the verifier's work. */
		__u64 above = ns >> (shift + step + 2);
		shift += step * ((above | -above) >> 63);
	}
	return shift * 4 + (ns >> shift);
}

/* Without the barrier, Linux 6.1 loses the bound when the index is spilled and loaded again. */
static __always_inline __u64 state_index(const struct thread *thread)
{
	__u64 state = *(const volatile __u8 *)&thread->state;

	barrier_var(state);
	return state < STATE_COUNT ? state : STATE_OTHER;
}

/* Adds a wait to the thread's totals. Returns whether its stack is wanted, for ended_wait. */
static __always_inline bool count_wait(struct thread *thread, __u64 since, __u64 now)
{
	__u64 start = control.start_ns, end = control.end_ns;

	if (now < since) {
		COUNT(backwards_clock, 1);
		return false;
	}
	__u64 from = since > start ? since : start, to = now < end ? now : end, ns = to - from;
	if (to <= from || ns < settings.min_ns || ns > settings.max_ns)
		return false;

	struct state_total *total = &thread->totals[state_index(thread)];
	__u64 weight = ns;
	bool drawn = false;

	total->count++;
	total->ns += ns;
	if (!settings.exact && total->count > FREE_WAITS && now < end) {
		__u64 period = sampling_period(now);

		drawn = ns < period;
		if (drawn) {
			total->lottery_count++;
			total->lottery_ns += ns;
			weight = draw(&thread->lotteries[state_index(thread)], ns, period);
			if (!weight)
				return false;
			total->drawn_ns += weight;
		}
	}
	thread->ended_key = (struct sum_key){ .thread = thread->serial,
					      .state = thread->state,
					      .bucket = length_bucket(ns),
					      .drawn = drawn };
	thread->ended_wait =
		(struct sum){ .count = 1, .ns = ns, .longest_ns = ns, .weight_ns = weight };
	return true;
}

static __always_inline void set_run_queue_time(struct thread *thread, __u64 run_delay)
{
	struct sum *wait = &thread->ended_wait;
	__u64 ns = run_delay - thread->run_delay_ns;

	wait->run_queue_ns = thread->state == STATE_RUNNABLE || ns > wait->ns ? wait->ns : ns;
}

/*
 * Only this thread touches its keys, so no atomics are needed. Time that is not summed here stays
 * in the thread's totals, and user space shows the difference as lost.
 */
static __always_inline void sum_wait(struct thread *thread, __u64 stack)
{
	void *sums = control.sums_side ? (void *)&sums_odd : (void *)&sums_even;
	const struct sum *wait = &thread->ended_wait;

	if (!stack)
		return;
	thread->ended_key.stack = stack;

	struct sum *sum = bpf_map_lookup_elem(sums, &thread->ended_key);
	if (!sum) {
		if (bpf_map_update_elem(sums, &thread->ended_key, wait, BPF_NOEXIST))
			COUNT(sums_full, 1);
		return;
	}
	sum->count++;
	sum->ns += wait->ns;
	sum->weight_ns += wait->weight_ns;
	sum->run_queue_ns += wait->run_queue_ns;
	if (wait->ns > sum->longest_ns)
		sum->longest_ns = wait->ns;
}

static __always_inline __u64 timed_capture(void *context, struct task_struct *task,
					   struct thread *thread, bool charged)
{
	__u64 began = bpf_ktime_get_ns();
	__u64 stack = capture_stack(context, task, thread);
	__u64 cost = bpf_ktime_get_ns() - began;

	COUNT(captures, 1);
	COUNT(capture_ns, cost);
	if (charged)
		charge_capture(cost, !stack || stack & STACK_TICKET, began + cost);
	return stack;
}

static __always_inline struct thread_record *describe_thread(__u32 slot, struct task_struct *task,
							     const struct thread *thread)
{
	struct scratch *scratch = scratch_at(slot);

	if (!scratch)
		return NULL;

	struct thread_record *report = &scratch->report;

	report->type = RECORD_THREAD;
	report->pid = thread->pid;
	report->tid = thread->tid;
	report->serial = thread->serial;
	report->last_in_process = !BPF_CORE_READ(task, signal, live.counter);
	report->alive = !task->exit_state;
	report->open_wait.count = 0;
	bpf_core_read_str(report->comm, sizeof(report->comm), &task->comm);
	bpf_probe_read_kernel(report->totals, sizeof(report->totals), thread->totals);
	return report;
}

static __always_inline void report_exit(struct thread *thread, struct task_struct *task, __u64 now)
{
	if (__sync_val_compare_and_swap(&thread->phase, THREAD_TRACED, THREAD_EXITED) !=
	    THREAD_TRACED)
		return;

	struct thread_record *report = describe_thread(bpf_get_smp_processor_id(), task, thread);

	counters.last_exit_ns = now;
	if (!report || !send_record(report, sizeof(*report), counters.live_threads == 1))
		COUNT(reports_lost, 1);
	COUNT(live_threads, -1);
}

static __always_inline void switch_out(void *context, struct thread *thread,
				       struct task_struct *task, __u32 bits, __u64 now)
{
	thread->newborn = false;
	thread->since_ns = 0;
	if (bits & TASK_DEAD) {
		report_exit(thread, task, now);
		return;
	}
	if (now >= control.end_ns || !prepare_wait(thread, task, bits))
		return;
	if (settings.capture_at_switch_out)
		thread->stack = timed_capture(context, task, thread, false);
	thread->since_ns = now;
}

static __always_inline void switch_in(struct thread *thread, struct task_struct *task, __u64 now)
{
	__u64 since = thread->since_ns;

	/* After the end, `finish` competes for this wait. */
	if (now >= control.end_ns)
		since = __sync_lock_test_and_set(&thread->since_ns, 0);
	else
		thread->since_ns = 0;
	if (!since || !count_wait(thread, since, now))
		return;
	if (settings.capture_at_switch_out) {
		set_run_queue_time(thread, task_run_delay(task) + task_queued_time(task));
		sum_wait(thread, thread->stack);
		return;
	}

	struct scratch *scratch = scratch_at(bpf_get_smp_processor_id());
	if (scratch)
		scratch->capture_due = thread->capture_due = true;
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
	struct task_struct *previous = (void *)arguments[1], *next = (void *)arguments[2];
	struct thread *leaving = thread_of(previous);
	__u64 now = 0;

	if (leaving && leaving->phase == THREAD_TRACED) {
		bool preempted = arguments[0];
		__u32 bits = settings.switch_has_state ? arguments[3] : previous->__state;

		now = bpf_ktime_get_ns();
		switch_out(arguments, leaving, previous, preempted ? 0 : bits, now);
	}

	struct thread *arriving = thread_of(next);

	if (arriving && arriving->phase == THREAD_TRACED)
		switch_in(arriving, next, now ?: bpf_ktime_get_ns());
	return 0;
}

static __always_inline int resume(void *context)
{
	struct scratch *scratch = scratch_at(bpf_get_smp_processor_id());

	if (!scratch || !scratch->capture_due)
		return 0;
	scratch->capture_due = false;

	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = thread_of(task);

	if (!thread || !thread->capture_due)
		return 0;
	thread->capture_due = false;

	/* No period can spare us the free captures, so they must not raise it. */
	bool charged = thread->totals[state_index(thread)].count > FREE_WAITS;

	set_run_queue_time(thread, task_run_delay(task));
	sum_wait(thread, timed_capture(context, task, thread, charged));
	return 0;
}

SEC("?tp_btf/sched_exit_tp")
int on_resume(void *context)
{
	return resume(context);
}

SEC("?kprobe")
int on_resume_kprobe(void *context)
{
	return resume(context);
}

static __always_inline void note_identity(struct thread *thread, struct task_struct *task)
{
	thread->pid = process_id(task);
	thread->tid = task_id_at(task, pid_level);
	thread->exec_id = task->self_exec_id;
}

static __always_inline struct thread *enrol(struct task_struct *task, bool whole_process)
{
	struct thread *thread =
		bpf_task_storage_get(&threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (!thread) {
		COUNT(threads_untraced, 1);
		return NULL;
	}
	/* The fork hook and `adopt` can meet on a new task. */
	if (__sync_val_compare_and_swap(&thread->phase, THREAD_UNBORN, THREAD_BEFORE_EXEC) !=
	    THREAD_UNBORN)
		return NULL;
	thread->serial = __sync_fetch_and_add(&last_serial, 1) + 1;
	thread->whole_process = whole_process;
	note_identity(thread, task);
	return thread;
}

static __always_inline void begin_tracing(struct thread *thread)
{
	COUNT(live_threads, 1);
	thread->phase = THREAD_TRACED;
}

SEC("tp_btf/sched_process_fork")
int on_fork(__u64 *arguments)
{
	struct task_struct *parent = (void *)arguments[0], *child = (void *)arguments[1];
	const struct thread *elder = thread_of(parent);
	bool same_process = parent->tgid == child->tgid;

	if (!elder || elder->phase != THREAD_TRACED || !elder->whole_process ||
	    !(same_process || settings.follow_children))
		return 0;

	__u64 now = bpf_ktime_get_ns();
	struct thread *thread = now < control.end_ns ? enrol(child, true) : NULL;

	if (!thread)
		return 0;
	/* Its first wait is for a CPU. A forked process has a stack by then, a thread has none. */
	thread->newborn = same_process;
	if (prepare_wait(thread, child, 0))
		thread->since_ns = now;
	if (settings.capture_at_switch_out)
		thread->stack = STACK_NEWBORN;
	begin_tracing(thread);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int on_exec(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	struct thread *thread = thread_of(task);

	if (!thread)
		return 0;
	note_identity(thread, task);
	if (settings.wait_for_exec && thread->phase == THREAD_BEFORE_EXEC)
		begin_tracing(thread);
	return 0;
}

/* Whether the process, or with follow_children one of its ancestors, is a target. */
__noinline int in_target_family(__u64 task_address)
{
	struct task_struct *task = (void *)task_address;

	for (int i = 0; i < MAX_ANCESTORS; i++) {
		__u32 pid = process_id(task);

		if (!pid || pid == settings.own_pid)
			return false;
		if (bpf_map_lookup_elem(&targets, &pid))
			return true;
		if (!settings.follow_children)
			return false;
		task = BPF_CORE_READ(task, real_parent);
	}
	return false;
}

/* Runs twice: a task can fork, or fall asleep unseen, while the first pass deals with it. */
SEC("iter/task")
int adopt(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (!task || task->exit_state)
		return 0;
	pid_level = bpf_get_current_task_btf()->thread_pid->level;

	struct thread *thread = thread_of(task);

	if (!thread) {
		__u32 as_thread = task_id_at(task, pid_level) | TARGET_THREAD;
		bool whole_process = in_target_family((__u64)BPF_CORE_READ(task, group_leader));

		if (!whole_process && !bpf_map_lookup_elem(&targets, &as_thread))
			return 0;
		thread = enrol(task, whole_process);
		if (!thread || settings.wait_for_exec)
			return 0;
		begin_tracing(thread);
	}
	if (thread->phase == THREAD_TRACED && !thread->since_ns && !task_on_cpu(task) &&
	    prepare_wait(thread, task, task->__state)) {
		thread->stack = 0;
		__sync_val_compare_and_swap(&thread->since_ns, 0, LONG_AGO);
	}
	return 0;
}

/*
 * Writes the registers and kernel frames of each thread whose open wait has no stack yet. User
 * space reads the stack's memory, then peeks again: the same ticket shows that the thread has not
 * run in between.
 */
SEC("iter/task")
int peek(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct thread *thread = task ? thread_of(task) : NULL;
	struct scratch *scratch = scratch_at(settings.iterator_slot);

	if (!thread || !scratch || thread->phase != THREAD_TRACED || !thread->since_ns)
		return 0;

	struct stack_head *head = &scratch->stack.head;
	bool first_look = !thread->stack;

	if (first_look)
		thread->stack = thread->peeked = new_ticket();
	else if (thread->stack != thread->peeked)
		return 0;
	begin_stack(scratch, settings.iterator_slot, task, thread);
	head->id = thread->peeked;
	set_kernel_frames(head, bpf_get_task_stack(task, head->kernel, sizeof(head->kernel), 0));
	if (first_look && head->end == STACK_UNFINISHED)
		send_layout(settings.iterator_slot);
	bpf_seq_write(context->meta->seq, head, sizeof(*head));
	return 0;
}

/* Closes the open waits and writes the totals. Runs again for a task whose record did not fit. */
SEC("iter/task")
int finish(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct thread *thread = task ? thread_of(task) : NULL;

	if (!thread)
		return 0;
	if (__sync_val_compare_and_swap(&thread->phase, THREAD_TRACED, THREAD_CLOSED) ==
	    THREAD_TRACED) {
		__u64 since = __sync_lock_test_and_set(&thread->since_ns, 0);

		/* `adopt` can take a thread that is just being switched in for a waiting one. */
		if (since == LONG_AGO && task_on_cpu(task))
			since = 0;
		thread->cut_short = since && count_wait(thread, since, control.end_ns);
		if (thread->cut_short)
			set_run_queue_time(thread, thread->run_delay_ns);
		COUNT(live_threads, -1);
	}
	if (thread->phase != THREAD_CLOSED)
		return 0;

	struct thread_record *report = describe_thread(settings.iterator_slot, task, thread);

	if (!report)
		return 0;
	if (thread->cut_short) {
		report->open_key = thread->ended_key;
		report->open_key.stack = thread->stack;
		report->open_wait = thread->ended_wait;
	}
	bpf_seq_write(context->meta->seq, report, sizeof(*report));
	return 0;
}

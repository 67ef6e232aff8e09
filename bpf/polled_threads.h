/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Threads as a poll sees them: see bpf/shared/windows.h. The scheduler keeps when a thread last got
 * a CPU and how long it ran, which tells when its wait began. Its counts of switches tell whether
 * that wait goes on.
 */
#pragma once

#include "bpf/waits.h"

enum {
	/* A thread that did either of these between two polls is busy. */
	BUSY_SWITCHES = 8,
	BUSY_CPU_NS = POLL_PERIOD_NS / 5,
	/* There are fewer of these than threads in each second, so no budget applies. */
	ALWAYS_MARKED_NS = 1000000000,
	/* A thread that was queued this long after it left its CPU had slept. */
	LEAST_SLEEP_NS = 20000,
	/* How far the two clocks can drift apart between polls. */
	CLOCK_DRIFT_NS = 20000,
	/* The verifier goes through each turn of a loop, so two short ones load sooner. */
	TABLE_ROW = 32,
};

static const __u64 longest_window_for_wait_ns = 5000000000;

/* Our clock less the scheduler's. */
static __s64 clock_offset_ns;
static __u64 clock_offset_read_ns;

/* The poller has just got its CPU, or else some time ago, so the least difference is the true one.
 */
static __always_inline void compare_clocks(__u64 now)
{
	struct schedule own;

	read_schedule(&own, bpf_get_current_task_btf());

	__s64 offset = (__s64)(now - own.last_arrival);
	bool is_stale = now - clock_offset_read_ns > ALWAYS_MARKED_NS;

	if (is_stale || offset < clock_offset_ns + CLOCK_DRIFT_NS)
		clock_offset_ns = offset;
	else
		clock_offset_ns += CLOCK_DRIFT_NS;
	clock_offset_read_ns = now;
}

static __always_inline __u64 within(__u64 ns, __u64 earliest_ns, __u64 latest_ns)
{
	return -later(-later((__s64)ns, (__s64)earliest_ns), -(__s64)latest_ns);
}

static __always_inline __u64 last_arrival_ns(const struct schedule *schedule)
{
	return schedule->last_arrival + clock_offset_ns;
}

/* The kernel's counters, less what our totals and the open wait explain of them. */
static __always_inline void read_unexplained(struct unexplained *unexplained_ret,
					     const struct thread *thread,
					     const struct schedule *schedule, __u64 now)
{
	__u64 from = thread->since_ns ? later((__s64)thread->since_ns, (__s64)thread->cut_ns) : 0;

	unexplained_ret->ns =
		recorded_time(LONG_AGO, now) - schedule->cpu_ns - recorded_time(from, now);
	unexplained_ret->count = schedule->switches - (thread->since_ns != 0);
	unexplained_ret->sleeps = schedule->sleeps;
	unexplained_ret->run_delay_ns = schedule->run_delay_ns;
	for (int state = 0; state < STATE_RUNNING; state++) {
		unexplained_ret->ns -= thread->totals[state].ns;
		unexplained_ret->count -= thread->totals[state].count;
	}
}

static __always_inline void note_poll(struct thread *thread, const struct schedule *schedule,
				      __u64 now)
{
	thread->polled.ns = now;
	thread->polled.switches = schedule->switches;
	thread->polled.writes = schedule->writes;
	thread->polled.cpu_ns = schedule->cpu_ns;
}

static __always_inline void begin_gap(struct thread *thread, const struct schedule *schedule,
				      __u64 now)
{
	thread->in_gap = true;
	/* It may answer or read any request meanwhile. */
	thread->holds_request &= thread->marked_since_ns == thread->since_ns;
	note_poll(thread, schedule, now);
	read_unexplained(&thread->polled.before_gap, thread, schedule, now);
}

static __always_inline void end_gap(struct thread *thread, const struct schedule *schedule,
				    __u64 now)
{
	const struct unexplained *before = &thread->polled.before_gap;
	struct unexplained after;

	read_unexplained(&after, thread, schedule, now);

	__s64 ns = after.ns - before->ns, count = after.count - before->count;

	/* A running thread's CPU time is a tick old, and lacks what a hypervisor took. */
	if (after.sleeps == before->sleeps)
		ns = within(ns, 0, after.run_delay_ns - before->run_delay_ns);
	if (count > 0) {
		thread->gaps.ns += ns;
		thread->gaps.count += count;
		thread->gaps.sleeps += after.sleeps - before->sleeps;
	}
	thread->has_cpu = thread->resume_due = thread->capture_due = false;
	thread->waker.serial = 0;
	thread->in_gap = false;
}

/* Only the last arrival is kept. Earlier turns, and waits of the usual length, came before that. */
static __always_inline __u64 first_arrival_ns(const struct thread *thread,
					      const struct schedule *schedule, __u64 now)
{
	const struct state_total *sleeps = &thread->totals[STATE_SLEEPING];
	__u64 arrivals = schedule->switches - thread->polled.switches + schedule->on_cpu;
	__u64 cpu_ns = schedule->cpu_ns - thread->polled.cpu_ns;
	__u64 earlier_ns = time_between(schedule->last_turn_ns, cpu_ns);

	if (arrivals > 1 && sleeps->in_gaps_count)
		earlier_ns += (arrivals - 1) * (sleeps->in_gaps_ns / sleeps->in_gaps_count);
	return within(last_arrival_ns(schedule) - earlier_ns, thread->polled.ns, now);
}

static __always_inline void note_unseen_queueing(struct thread *thread,
						 const struct schedule *schedule)
{
	struct sum *wait = &thread->ended_wait;

	if (thread->state == STATE_RUNNABLE) {
		wait->run_queue_ns = wait->ns;
		if (was_throttled(thread, read_throttling((void *)thread->polled.task)))
			thread->ended_key.flags |= SUM_THROTTLED;
	} else if (schedule->switches - thread->polled.switches <= 1) {
		/* After more waits than this one, the run queue's time is of them all. */
		wait->run_queue_ns =
			within(schedule->run_delay_ns - thread->run_delay_ns, 0, wait->ns);
	}
}

/* Linux 6.1 takes no key from a function's argument, so these are copies. */
__noinline int sum_unseen_wait(const struct thread *thread)
{
	if (!thread)
		return 0;

	struct sum_key key = thread->ended_key;
	struct sum sum = thread->ended_wait;

	key.stack = thread->stack;
	key.resource = thread->resource;
	key.evidence = thread->place.evidence;
	add_to_sum(&key, &sum);
	return 0;
}

static __always_inline void end_unseen_wait(struct thread *thread, const struct schedule *schedule,
					    __u64 now)
{
	__u64 since = __sync_lock_test_and_set(&thread->since_ns, 0);
	__u64 ended_ns = first_arrival_ns(thread, schedule, now);

	thread->newborn = false;
	if (since != thread->marked_since_ns || since != thread->peeked_since_ns) {
		poll_results.long_waits_missed += recorded_time(since, ended_ns) >= NEVER_MISSED_NS;
		thread->never_ran = false;
		return;
	}
	if (count_wait(thread, since, ended_ns)) {
		note_unseen_queueing(thread, schedule);
		remember_wait(thread, since, ended_ns, true);
		describe_recent_wait(thread);
		sum_unseen_wait(thread);
	}
	thread->never_ran = false;
}

static __always_inline void open_unseen_wait(struct thread *thread, const struct schedule *schedule,
					     __u64 now)
{
	__u64 left_ns = last_arrival_ns(schedule) + schedule->last_turn_ns;
	__u32 bits = schedule->state;

	/* The kernel does not keep the kind of a sleep that has been woken. */
	if (!bits && schedule->last_queued + clock_offset_ns > left_ns + LEAST_SLEEP_NS)
		bits = TASK_PARKED;
	if (!set_wait_state(thread, bits, schedule->run_delay_ns))
		return;
	if (thread->state == STATE_RUNNABLE)
		thread->throttling = read_throttling((void *)thread->polled.task);
	thread->stack = thread->resource = thread->mutex = 0;
	thread->left_cpu = NO_CPU;
	thread->polled.since_ns = within(left_ns, thread->polled.ns, now);
	__sync_val_compare_and_swap(&thread->since_ns, 0, thread->polled.since_ns);
}

/* For a thread that is in a gap. */
static __always_inline void catch_up(struct thread *thread, const struct schedule *schedule,
				     __u64 now)
{
	bool has_run = schedule->on_cpu || schedule->switches != thread->polled.switches;

	if (!has_run)
		return;
	thread->holds_request = false;
	thread->stalled_ns = 0;
	if (thread->since_ns)
		end_unseen_wait(thread, schedule, now);
}

static __always_inline void mark_if_long(struct thread *thread, __u64 now)
{
	__u64 since = thread->since_ns, age_ns = time_between(since, now);

	if (!since || since == thread->marked_since_ns || age_ns < MARKED_FROM_NS)
		return;

	bool was_busy = thread->polled.busy_ns + 2 * POLL_PERIOD_NS > since && since != LONG_AGO;

	if (!was_busy && !control.windows.marks_left && age_ns < ALWAYS_MARKED_NS)
		return;
	if (control.windows.marks_left)
		control.windows.marks_left--;
	thread->marked_since_ns = since;
	thread->polled.marked_in = control.windows.poll_number;

	/* Some servers start a thread for each request. */
	bool is_new_worker =
		since < thread->polled.born_ns + NEVER_MISSED_NS && caller_of(thread->pid);

	thread->polled.is_stall =
		was_busy || (since != LONG_AGO && (thread->has_answered || is_new_worker));

	__u64 place = poll_results.stacks_due++;

	barrier_var(place);
	if (place < MAX_LISTED_STACKS_DUE)
		poll_results.tids_due[place] = thread->tid;
}

/* Once the evidence of a marked wait is known. */
static __always_inline void note_if_stall(struct thread *thread)
{
	__u32 evidence = thread->place.evidence;

	thread->polled.is_stall &= !(evidence & SEEN_ON_NEW_WORK) || evidence & SEEN_ON_REPLY;
	if (!thread->polled.is_stall)
		return;
	thread->stalled_ns = thread->marked_since_ns;
	poll_results.open_stalls++;
}

/* If a poll has marked a request on the socket that it last read, it is taken to hold that. */
static __always_inline void take_up_marked_request(struct thread *thread)
{
	const struct connection *request = connection_at(thread->last_read);

	if (!request || !request->marked_ns || !request->turns.is_served ||
	    request->reader != thread->serial || !is_owed_answer(&request->turns))
		return;
	thread->holds_request = true;
	remember_request(&thread->requests, thread->last_read, exchange_id(request));
}

static __always_inline void count_activity(struct thread *thread, const struct schedule *schedule,
					   __u64 now)
{
	__u64 switches = schedule->switches - thread->polled.switches;

	if (switches >= BUSY_SWITCHES || schedule->cpu_ns - thread->polled.cpu_ns >= BUSY_CPU_NS)
		thread->polled.busy_ns = now;
	add_activity(&poll_results.all_switches, switches);
	poll_results.recent_switches += switches;

	/*
	 * Only a window shows that a thread uses sockets. One that lives for a single request would
	 * count in the samples and never in the gaps, so it must have been seen to outlive a
	 * window.
	 */
	bool ends_window = control.windows.in_gap && !thread->in_gap;
	bool was_exact = control.windows.polled_counting == COUNTED_EXACTLY;

	if (thread->polled.times_with_sockets < 2) {
		thread->polled.times_with_sockets +=
			(ends_window || was_exact) && (thread->last_read || thread->last_call);
		return;
	}
	add_activity(&poll_results.writes, schedule->writes - thread->polled.writes);
	add_activity(&poll_results.switches, switches);
}

static __always_inline const struct schedule *read_thread(struct thread *thread, __u64 task)
{
	thread->polled.task = task;
	read_schedule(&thread->polled.schedule, (void *)task);
	return &thread->polled.schedule;
}

__noinline int poll_thread(struct thread *thread, __u64 task)
{
	if (!thread || thread->phase != THREAD_TRACED)
		return 0;

	const struct schedule *schedule = read_thread(thread, task);
	__u64 now = bpf_ktime_get_ns();

	count_activity(thread, schedule, now);
	if (thread->in_gap)
		catch_up(thread, schedule, now);
	if (!thread->since_ns && !schedule->on_cpu && (thread->in_gap || !thread->has_cpu))
		open_unseen_wait(thread, schedule, now);
	if (thread->since_ns && thread->since_ns == thread->marked_since_ns &&
	    thread->polled.is_stall && now - thread->since_ns < longest_window_for_wait_ns)
		poll_results.open_stalls++;
	if (thread->polled.busy_ns + NEVER_MISSED_NS > now || thread->has_answered)
		take_up_marked_request(thread);
	if (control.windows.is_over_budget)
		mark_if_long(thread, now);
	note_poll(thread, schedule, now);
	if (thread->in_gap && !control.windows.in_gap)
		end_gap(thread, schedule, now);
	else if (!thread->in_gap && control.windows.in_gap)
		begin_gap(thread, schedule, now);
	return 0;
}

__noinline int poll_row_of_table(__u32 first)
{
	for (__u64 i = 0; i < TABLE_ROW; i++) {
		__u64 place = first + i;

		barrier_var(place);

		__u64 task = tasks_in_table[place % THREAD_TABLE_SIZE];

		if (task)
			poll_thread(table_entry(place), task);
	}
	return 0;
}

SEC("?syscall")
int poll_threads(void *context)
{
	for (__u32 first = 0; first < THREAD_TABLE_SIZE; first += TABLE_ROW)
		poll_row_of_table(first);
	return 0;
}

/* Only with more threads than the table has room for, since it visits every task of the machine. */
SEC("?iter/task")
int poll_other_threads(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct thread *thread = task ? traced_thread(task) : NULL;

	if (thread && !thread->moved_to)
		poll_thread(thread, address_of(task));
	return 0;
}

/* For a thread that is new to us. */
__noinline int join_windows(struct thread *thread, __u64 task)
{
	if (!thread)
		return 0;

	const struct schedule *schedule = read_thread(thread, task);
	__u64 now = bpf_ktime_get_ns();

	note_poll(thread, schedule, now);
	if (control.windows.in_gap)
		begin_gap(thread, schedule, now);
	return 0;
}

/* For one that exits. */
__noinline int leave_gap(struct thread *thread, __u64 task)
{
	if (!thread || !thread->in_gap)
		return 0;

	const struct schedule *schedule = read_thread(thread, task);
	__u64 now = bpf_ktime_get_ns();

	catch_up(thread, schedule, now);
	end_gap(thread, schedule, now);
	return 0;
}

/* The kernel begins a turn's CPU time at the wake-up, which for us is still within the wait. */
static __always_inline void note_overlap_of_clocks(struct thread *thread, struct task_struct *task,
						   __u64 now)
{
	thread->gaps.overlap_ns +=
		(__s64)(task->se.sum_exec_runtime + thread->cpu_clock_origin_ns - now);
	thread->gaps.turns++;
}

/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Who held the glibc mutex that a thread waited for, and where that owner waited meanwhile.
 *
 * By the time that a waiter resumes, the mutex is free and tells nothing. So each process has a
 * short list of the mutexes that were last waited for. A thread whose stack is taken looks at
 * those, and leaves its stack under each one that it owns, for the waiters to pick up.
 */
#pragma once

#include "bpf/resources.h"

struct watch_list {
	__u64 addresses[WATCHED_MUTEXES];
	__u32 added;
};

struct holding {
	__u64 stack;
	__u64 ended_ns, ns;
};

MAP(watch_lists, BPF_MAP_TYPE_LRU_HASH, __u32, struct watch_list, 1024); /* by process */
MAP(holdings, BPF_MAP_TYPE_LRU_HASH, __u64, struct holding, 4096);	 /* by resource */

/* In the running task's memory. */
static __always_inline __u32 read_mutex_owner(__u64 address)
{
	struct mutex_words mutex;

	return bpf_probe_read_user(&mutex, sizeof(mutex), (void *)address) ? 0
									   : mutex_owner(&mutex);
}

__noinline int watch_mutex(__u32 pid, __u64 address)
{
	struct watch_list *list = bpf_map_lookup_elem(&watch_lists, &pid);

	if (!list) {
		struct watch_list fresh = { { address }, 1 };

		return (int)bpf_map_update_elem(&watch_lists, &pid, &fresh, BPF_ANY);
	}
	for (int i = 0; i < WATCHED_MUTEXES; i++)
		if (list->addresses[i] == address)
			return 0;
	list->addresses[list->added++ % WATCHED_MUTEXES] = address;
	return 0;
}

/* Returns the address of the mutex that a sleeping task is in a call for, or 0. */
static __always_inline __u64 watch_awaited_mutex(const struct thread *thread,
						 const struct syscall *call)
{
	if (futex_use(call) != FUTEX_USE_LOCK)
		return 0;
	watch_mutex(thread->pid, call->first);
	return call->first;
}

/* For the running task, right after its stack was taken in this slot. */
static __always_inline void find_held_mutexes(struct thread *thread, const struct scratch *scratch)
{
	const struct watch_list *list = bpf_map_lookup_elem(&watch_lists, &thread->pid);

	for (int i = 0; i < WATCHED_MUTEXES; i++) {
		__u64 address = list ? list->addresses[i] : 0;

		thread->held[i] = address && read_mutex_owner(address) == thread->inner_tid
					  ? futex_id(scratch, address)
					  : 0;
	}
}

/* Of several waits in one holding, the longest tells the most, but less as it ages. */
__noinline int leave_holding(__u64 mutex, __u64 stack, __u64 ended_ns, __u64 ns)
{
	const struct holding *known = bpf_map_lookup_elem(&holdings, &mutex);
	struct holding holding = { stack, ended_ns, ns };

	if (!known || ns + (ended_ns - known->ended_ns) >= known->ns)
		bpf_map_update_elem(&holdings, &mutex, &holding, BPF_ANY);
	return 0;
}

/* Call at the end of a wait that has a stack. Returns the owner for that wait's key. */
static __always_inline __u64 exchange_holdings(const struct thread *thread)
{
	__u64 ns = thread->ended_wait.ns;

	for (int i = 0; i < WATCHED_MUTEXES; i++)
		if (thread->held[i])
			leave_holding(thread->held[i], thread->stack, thread->ended_ns, ns);
	if (!thread->mutex)
		return 0;

	const struct holding *holding = bpf_map_lookup_elem(&holdings, &thread->resource);

	return holding && holding->ended_ns > thread->ended_ns - ns ? holding->stack
								    : thread->owner_tid;
}

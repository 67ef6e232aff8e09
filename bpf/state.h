/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The maps and globals of the kernel programs. */
#pragma once

#include "kernel.h"
#include "shared.h"
#include "step.h"

const volatile struct tracing_settings settings = {};
volatile struct control control = {};
struct sampler sampler = {};
struct counters counters = {};

__u32 pid_level = 0; /* the depth of the loader's PID namespace */
__u32 last_serial = 0;
__u64 last_ticket = 0;

enum thread_phase {
	THREAD_UNBORN,
	THREAD_BEFORE_EXEC,
	THREAD_TRACED,
	THREAD_EXITED,
	THREAD_CLOSED,
};

/* Sampling works through each thread's time in a state in strides of one period. */
struct lottery {
	__s64 position, winning_point;
};

struct thread {
	__u64 since_ns; /* when the current wait began, or 0 */
	__u64 run_delay_ns;
	__u32 phase;
	__u8 state;
	bool whole_process; /* its new threads and children are traced too */
	bool newborn;	    /* has not run user code yet */
	bool capture_due;
	bool cut_short; /* ended_wait was open at the end */
	__u32 serial;
	__u32 pid, tid; /* a task that was reaped has no ids left by its last switch */
	__u64 exec_id;
	__u64 stack; /* of the current wait, where that is known before it ends */
	__u64 peeked;
	struct sum_key ended_key;
	struct sum ended_wait;
	struct state_total totals[STATE_COUNT];
	struct lottery lotteries[STATE_COUNT];
};

enum {
	RECENT_MAPPINGS = 4,
	MAPLE_NODE_WORDS = 32,
};

/* Too large for the BPF stack. Each CPU has a slot, and so do the iterators. */
struct scratch {
	bool capture_due; /* lets the resume hook leave without looking the thread up */
	__u64 mm, anonymous_origin, vdso;
	__u32 pid, parent_pid;
	__u64 hash;

	struct cursor cursor;
	struct code_mapping recent[RECENT_MAPPINGS];
	__u32 recent_count;

	__u64 node[MAPLE_NODE_WORDS];
	__u64 node_address, node_last, next_address;
	struct code_mapping found;
	__u64 found_file;
	__u64 path_dentry, path_mount;

	struct stack_record stack;
	struct thread_record report;
	struct layout_record layout;
	struct file_record file;
};

struct sent_layout {
	__u64 summary, hash, checked_ns;
};

#define HASH_MAP(name, map_type, key_type, value_type, entries) \
	struct {                                                \
		__uint(type, map_type);                         \
		__uint(max_entries, entries);                   \
		__type(key, key_type);                          \
		__type(value, value_type);                      \
	} name SEC(".maps")

HASH_MAP(targets, BPF_MAP_TYPE_HASH, __u32, __u8, 1); /* sized by the loader */
HASH_MAP(rules, BPF_MAP_TYPE_HASH, struct code_key, struct rule, 65536);
HASH_MAP(sums_even, BPF_MAP_TYPE_HASH, struct sum_key, struct sum, 32768);
HASH_MAP(sums_odd, BPF_MAP_TYPE_HASH, struct sum_key, struct sum, 32768);
/* What user space has been told. Forgetting an entry only repeats a record. */
HASH_MAP(sent_ids, BPF_MAP_TYPE_LRU_HASH, __u64, __u8, 32768);
HASH_MAP(sent_layouts, BPF_MAP_TYPE_LRU_HASH, __u32, struct sent_layout, 4096);

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread);
} threads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1); /* sized by the loader */
	__type(key, __u32);
	__type(value, struct scratch);
} scratches SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 8 << 20);
} records SEC(".maps");

#define COUNT(counter, amount) __sync_fetch_and_add(&counters.counter, amount)

static __always_inline struct scratch *scratch_at(__u32 slot)
{
	return bpf_map_lookup_elem(&scratches, &slot);
}

static __always_inline __u64 hash_add(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 29;
}

static __always_inline bool send_record(void *record, __u64 size, bool urgent)
{
	if (!bpf_ringbuf_output(&records, record, size,
				urgent ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP))
		return true;
	COUNT(ring_full, 1);
	return false;
}

static __always_inline bool was_sent(__u64 id)
{
	return bpf_map_lookup_elem(&sent_ids, &id);
}

static __always_inline void mark_sent(__u64 id)
{
	__u8 present = 1;

	bpf_map_update_elem(&sent_ids, &id, &present, BPF_ANY);
}

static __always_inline __u64 new_ticket(void)
{
	return STACK_TICKET | __sync_fetch_and_add(&last_ticket, 1);
}

static __always_inline __u32 process_id(struct task_struct *task)
{
	return task_id_at(BPF_CORE_READ(task, group_leader), pid_level);
}

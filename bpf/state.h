/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The maps and globals of the kernel programs. */
#pragma once

#include "bpf/branches.h"
#include "bpf/kernel.h"

#include "bpf/runtimes/scratch.h"
#include "bpf/shared/records.h"
#include "bpf/shared/step.h"
#include "bpf/shared/turn_state.h"

#ifdef IS_AARCH64
#include "bpf/registers_aarch64.h"
#else
#include "bpf/registers_x86_64.h"
#endif

const volatile struct tracing_settings settings = {};
volatile struct control control = {};
struct sampler wait_sampler = {}, protected_sampler = {}, cpu_sampler = {};
struct thread_counts thread_counts = {};
struct poll_results poll_results = {};

/* The loader's PID namespace, and its depth. */
__u64 pid_namespace = 0;
__u32 pid_level = 0;
__u32 last_serial = 0;
__u64 last_pending_id = 0;

enum thread_phase {
	THREAD_UNBORN,
	THREAD_BEFORE_EXEC,
	THREAD_TRACED,
	THREAD_EXITED,
	THREAD_CLOSED,
};

/* A wait whose waker is wanted is sampled at the wake-up, on a guess of its length. */
struct waking {
	__u64 stack;
	__u64 period_ns, guess_ns, weight_ns; /* a period of 0: it was not open to sampling */
	__u32 tid;
};

enum {
	LONG_AGO = 1, /* as the start of what was under way before we looked */
};

enum {
	REMEMBERED_REQUESTS = 8,
	RECENT_WAITS = 8,
	MAX_LOOKED_AT = 32, /* of the descriptors of one poll */
};

struct request_id {
	__u64 socket; /* 0 for none */
	__u64 number;
};

/* Some of them. */
struct open_requests {
	struct request_id newest, ids[REMEMBERED_REQUESTS];
	__u32 replaced;
};

/* See bpf/request_waits.h. */
struct served_request {
	bool has_pending, has_claimed;
	struct slow_request_record record;
};

/* What tells one wait from another. The hashes are 0 where they are not known. */
struct wait_place {
	__u32 frames, resource;
	__u16 evidence;
	__u8 state;
	bool is_futex, is_sleep, is_epoll, is_join;
	bool is_on_peer;
	bool is_lock_call; /* on a file or a semaphore, which any process can hold */
};

/* What another thread did, for `ns` up to `until_ns`, while a thread waited for it. */
struct holder {
	__u64 id, ns, until_ns;
	__u8 kind; /* an enum holder_kind */
};

/* The process and the client's connection for which a holder worked. */
struct held_by {
	__u64 session;	    /* the socket's inode, or 0 */
	__u64 client_stack; /* where the client waited meanwhile, or 0 */
	__u32 pid;	    /* 0 if nothing is known */
	__u8 client_kind;   /* an enum holder_kind */
	bool waited_for_client;
};

struct recent_wait {
	__u64 began_ns, ended_ns;
	__u64 queued_ns;	/* for a CPU, after that end */
	__u64 stack, weight_ns; /* a stack of 0 was not sampled */
	struct wait_place place;
	struct holder holder;
	struct held_by held_by;
	bool is_marked; /* user space has been told that it held a request up */
};

struct wait_history {
	__u32 serial, count;
	__u64 session; /* the inode of the socket on which the thread last read a request */
	struct recent_wait waits[RECENT_WAITS];
};

/* The traced thread that ended a wait. */
struct waker {
	__u64 history;	       /* its address */
	__u64 call, operation; /* its system call, and that one's second argument */
	__u64 woke_ns;	       /* when anything last woke the thread */
	char name[COMM_SIZE];
	__u32 serial; /* 0 if there was none */
	__u32 pid;
	bool is_followed;
	bool is_outsider; /* it is not traced, and so has only its call, its name and its pid */
};

struct holder_search {
	struct wait_history history;
	struct wait_place place;
	__u64 from_ns, to_ns, waited_ns, queued_ns, longest_ns, stack;
	struct holder earlier; /* of the waker's own wait for the same thing */
	bool found_other_than_futex, found_same_wait;
	/* See bpf/sessions.h. */
	struct held_by of_client, of_other_wait;
	__u64 seen_ns, for_client_ns, longest_for_client_ns, longest_other_ns, for_others_ns;
	struct sum_key key;
};

struct awaited {
	__u64 file;
	__u32 evidence, node_count;
	__u64 nodes[MAX_LOOKED_AT];
};

/* See bpf/polled_threads.h. */
struct unexplained {
	__s64 ns, count;
	__u64 sleeps, run_delay_ns;
};

struct polled_thread {
	__u64 ns, switches, writes, cpu_ns; /* at the last poll */
	__u64 task;
	struct schedule schedule; /* at this one */
	__u64 busy_ns;		  /* the last poll that found it busy */
	__u64 born_ns;		  /* or 0 if it was adopted */
	__u64 since_ns;		  /* of the last wait that a poll opened */
	struct unexplained before_gap;
	__u16 sample_evidence;	 /* of its last sample on the CPU in a window */
	__u8 times_with_sockets; /* see count_activity() */
	__u32 marked_in;	 /* the number of the poll that marked its wait */
	bool is_stall;		 /* its marked wait may hold somebody up */
};

/* What every switch touches comes first. */
struct thread {
	__u64 task_tag; /* in thread_table: whose entry it is, or 0 */
	__u64 since_ns; /* when the current wait began, or 0 */
	__u64 run_delay_ns;
	__u64 running_since_ns; /* with settings.wall */
	__u64 resumed_ns;	/* after its last sleep */
	__u64 cut_ns; /* its waits count from here: it joined late, or an interval began */
	/* As it last got a CPU: the time less its CPU time, and how often it had slept. */
	__u64 cpu_clock_origin_ns;
	__u32 sleeps;
	__u32 phase, serial;
	__u32 owner_tid; /* of the mutex that it waits for, when the wait began */
	__u16 left_cpu;
	__u8 state;
	__u8 interval;
	bool whole_process; /* its new threads and children are traced too */
	bool is_followed;   /* it is no target, but a target waits for it */
	bool newborn;	    /* has not run user code yet */
	bool never_ran;
	bool in_gap; /* the hooks leave it to the polls */
	bool capture_due;
	bool has_cpu;	    /* the last switch that was seen gave it one */
	bool resume_due;    /* the resume hook has yet to run after that switch */
	bool cut_short;	    /* ended_wait was open at the end */
	bool holds_request; /* it has read one, and is not known to be done with it */
	bool answers_for_others;
	bool is_protected; /* see bpf/waits.h */
	__u64 busy_ns;	   /* when it last dealt with a request or a contended lock */
	__u64 ours_ns;	   /* if it is followed: the same, of a request for a target */
	bool holds_ours;
	struct throttling throttling;
	struct waker waker;
	struct state_total totals[STATE_COUNT];
	struct sampler_cursor sampler_cursors[STATE_COUNT];
	struct wait_history history;

	__u32 moved_to;		   /* the id by which it is in thread_table, or 0 */
	__u32 pid, tid, inner_tid; /* a task that was reaped has no ids left by its last switch */
	__u64 exec_id;
	/* Of the current wait, where they are known before it ends. */
	__u64 stack, resource, mutex;
	__u64 peeked, peeked_since_ns;
	__u64 last_miss; /* a hash of where its stack last went to user space */
	struct waking waking;
	__u64 last_queue_ns;
	__u64 ended_ns;
	struct sum_key ended_key;
	struct sum ended_wait;
	char preemptor[2 * COMM_SIZE];
	char program[COMM_SIZE] __attribute__((aligned(8))); /* of a followed thread */

	struct wait_place place; /* of the current wait */
	struct open_requests requests;
	__u64 last_read, last_call, last_answered; /* sockets */
	__u64 rested_ns;			   /* when it last waited for work */
	__u64 cpu_at_start_ns;
	bool polls_for_work, has_answered, watches_many;
	__u16 served_ports[SERVED_PORTS]; /* as in struct thread_record */
	__u64 last_answered_id;
	struct served_request served;
	/* Of its last read or send. The BPF stack has no room for them. */
	struct part part;
	struct outcome outcome;

	__u64 joined_ns; /* when it was adopted, or 0 */

	/* See bpf/intervals.h. */
	__u64 cut_wait_ns;
	__u8 was_cut_in, peeked_interval;

	struct polled_thread polled;
	struct gap_totals gaps;
	__u64 marked_since_ns; /* the start of its last wait that a poll marked */
	__u64 stalled_ns;      /* the same, if that was a stall and it has not answered since */
	__u32 ended_weight;    /* for how many waits the last one stands, or 0 for itself alone */

	/* For the live view. */
	__u32 rests, poll_generation, listed_generation;
	__u64 listed_since_ns;

	/* When each timed event began, or 0. */
	__u64 call_since_ns, fault_since_ns, pair_since_ns[MAX_PAIRS];
};

enum {
	RECENT_MAPPINGS = 4,
	MAPLE_NODE_WORDS = 32,
	RING_BYTES = 8 << 20,
	THREAD_TABLE_SIZE = 1024,
};

/* See bpf/sleeping_stack.h. */
struct kernel_walk {
	struct cursor cursor;
	__u32 walked, confirmed, listed_count, matched;
	__u8 type_of_call;
	__u64 listed[MAX_KERNEL_FRAMES];
};

/* Too large for the BPF stack, of which Linux 6.1 allows 512 bytes for a whole chain of calls. */
struct scratch {
	__u32 claimed; /* an event slot is in use */
	__u64 mm, anonymous_origin, vdso;
	struct saved_registers saved;
	struct syscall call;
	__u64 frame_hash_words[FRAME_HASH_WORDS];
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

	struct runtime_scratch runtime;
	struct kernel_walk kernel_walk;

	struct awaited awaited;
	struct holder_search holder;

	struct stack_record stack;
	struct thread_record report;
	struct descriptor_record descriptor;
	struct resource_record resource;
	struct observation observation;
	struct layout_record layout;
	struct file_record file;
};

struct sent_layout {
	__u64 summary, hash, checked_ns;
};

#define MAP(name, map_type, key_type, value_type, entries) \
	struct {                                           \
		__uint(type, map_type);                    \
		__uint(max_entries, entries);              \
		__type(key, key_type);                     \
		__type(value, value_type);                 \
	} name SEC(".maps")

MAP(targets, BPF_MAP_TYPE_HASH, __u32, __u8, 1); /* sized by the loader */
MAP(rules, BPF_MAP_TYPE_HASH, struct code_key, struct rule, 65536);
MAP(sums_even, BPF_MAP_TYPE_HASH, struct sum_key, struct sum, 32768);
MAP(sums_odd, BPF_MAP_TYPE_HASH, struct sum_key, struct sum, 32768);
/* What user space has been told. Forgetting an entry only repeats a record. */
MAP(sent_ids, BPF_MAP_TYPE_LRU_HASH, __u64, __u8, 32768);
MAP(sent_layouts, BPF_MAP_TYPE_LRU_HASH, __u32, struct sent_layout, 4096);

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread);
} threads SEC(".maps");

/*
 * Reaching task storage takes a call, five times a switch, and calls are dear where the kernel
 * guards its returns. So a thread moves to the entry for its id in this array, if that is free.
 */
static struct thread thread_table[THREAD_TABLE_SIZE] __attribute__((aligned(64))) = {};
/* The addresses of their tasks, so that a poll need not go through all of the machine's. */
static __u64 tasks_in_table[THREAD_TABLE_SIZE] = {};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1); /* sized by the loader */
	__type(key, __u32);
	__type(value, struct scratch);
} scratches SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, RING_BYTES);
} records SEC(".maps");

MAP(cpu_counters, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct counters, 1);

#define COUNT(counter, amount)                                                         \
	do {                                                                           \
		__u32 only = 0;                                                        \
		struct counters *counters = bpf_map_lookup_elem(&cpu_counters, &only); \
		if (counters)                                                          \
			__sync_fetch_and_add(&counters->counter, amount);              \
	} while (0)

static __always_inline struct scratch *scratch_at(__u32 slot)
{
	return bpf_map_lookup_elem(&scratches, &slot);
}

static __always_inline bool read_user_word(void *unused, __u64 address, __u64 *word_ret)
{
	return !bpf_probe_read_user(word_ret, sizeof(*word_ret), (void *)address);
}

static __always_inline __u64 hash_add(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 29;
}

static __always_inline bool send_record(void *record, __u64 size, bool urgent)
{
	urgent |= bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) > RING_BYTES / 4;
	if (bpf_ringbuf_output(&records, record, size,
			       urgent ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP)) {
		COUNT(ring_full, 1);
		return false;
	}
	COUNT(records, 1);
	return true;
}

static __always_inline void send_lead(enum lead_kind kind, __u32 pid, __u32 endpoint, __u64 session)
{
	struct lead_record lead = { RECORD_LEAD, kind, pid, endpoint, session };

	send_record(&lead, sizeof(lead), true);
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

static __always_inline __u64 new_pending_id(void)
{
	return STACK_PENDING | __sync_fetch_and_add(&last_pending_id, 1);
}

/* The number that the loader knows a PID by, or 0 if it lies outside the loader's namespace. */
__noinline int visible_id(__u64 pid)
{
	__u64 namespace = 0;
	__u32 id = pid_number_at((void *)pid, pid_level, &namespace);

	return namespace == pid_namespace ? id : 0;
}

static __always_inline __u32 thread_id(struct task_struct *task)
{
	return visible_id((__u64)BPF_CORE_READ(task, thread_pid));
}

static __always_inline __u32 process_id(struct task_struct *task)
{
	return thread_id(BPF_CORE_READ(task, group_leader));
}

/* For a task that is no target. The name that it gave itself can be its command line. */
static __always_inline void read_program_name(char *name_ret, __u32 size, struct task_struct *task)
{
	const void *program = BPF_CORE_READ(task, mm, exe_file, f_path.dentry, d_name.name);

	if (task->flags & PF_KTHREAD)
		bpf_core_read_str(name_ret, size, &task->comm);
	else if (program)
		bpf_probe_read_kernel_str(name_ret, size, program);
	else
		__builtin_memcpy(name_ret, "[exiting]", sizeof("[exiting]"));
}

/* A followed process was not chosen by the user, so the title that it gave itself stays out. */
static __always_inline void read_thread_name(char *name_ret, struct task_struct *task,
					     const struct thread *thread)
{
	__u64 own[2] = {}, leaders[2] = {};

	bpf_core_read_str(name_ret, COMM_SIZE, &task->comm);
	if (USUALLY(!thread->is_followed))
		return;
	bpf_core_read_str(own, COMM_SIZE, &task->comm);
	BPF_CORE_READ_STR_INTO(&leaders, task, group_leader, comm);
	if (own[0] == leaders[0] && own[1] == leaders[1])
		bpf_probe_read_kernel(name_ret, COMM_SIZE, thread->program);
}

static __always_inline struct thread *table_entry(__u64 id)
{
	barrier_var(id);
	return &thread_table[id % THREAD_TABLE_SIZE];
}

/* Ids and stacks are reused, and exec can pass a start time on, but no two tasks share both. */
static __always_inline __u64 task_tag(struct task_struct *task)
{
	return task->start_time + (__u64)task->stack;
}

/* NULL unless the task is traced, or soon will be. */
static __always_inline struct thread *thread_of(struct task_struct *task)
{
	if (RARELY(!task->bpf_storage))
		return NULL;

	struct thread *entry = table_entry((__u32)task->pid);

	if (USUALLY(entry->task_tag == task_tag(task)))
		return entry;

	struct thread *stored = bpf_task_storage_get(&threads, task, NULL, 0);

	if (!stored || !stored->moved_to)
		return stored;
	/* It has died, or exec has given it its leader's id. */
	entry = table_entry(stored->moved_to);
	return entry->serial == stored->serial ? entry : NULL;
}

static __always_inline struct thread *traced_thread(struct task_struct *task)
{
	struct thread *thread = thread_of(task);

	if (RARELY(!thread || thread->phase != THREAD_TRACED))
		thread = NULL;
	/* Else a caller tests the phase for the pointer, and Linux 6.1 does not see the link. */
	barrier_var(thread);
	return thread;
}

/* NULL for a thread that is in a gap, too. */
static __always_inline struct thread *hooked_thread(struct task_struct *task)
{
	struct thread *thread = thread_of(task);

	if (RARELY(!thread || thread->phase != THREAD_TRACED || thread->in_gap))
		thread = NULL;
	barrier_var(thread);
	return thread;
}

/* NULL for a thread that is only followed, too. */
static __always_inline struct thread *target_thread(struct task_struct *task)
{
	struct thread *thread = traced_thread(task);

	if (!thread || thread->is_followed)
		thread = NULL;
	barrier_var(thread);
	return thread;
}

static __always_inline bool is_recording(__u64 now)
{
	return now >= control.start_ns && now < control.end_ns;
}

static __always_inline void add_activity(struct activity *activity, __u64 amount)
{
	if (control.windows.polled_counting != COUNTED_EXACTLY)
		activity->all += amount;
	if (control.windows.polled_counting == COUNTED_AS_SAMPLE)
		activity->in_samples += amount;
}

/* The part of an interval that lies within the recording. */
static __always_inline __u64 recorded_time(__u64 since, __u64 now)
{
	__u64 from = since > control.start_ns ? since : control.start_ns;
	__u64 to = now < control.end_ns ? now : control.end_ns;
	return since && to > from ? to - from : 0;
}

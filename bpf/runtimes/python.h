/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The running thread's Python frames. They lie on the heap, and change as soon as it runs on. */
#pragma once

#include "bpf/shared/futex.h"
#include "bpf/state.h"

enum {
	PYTHON_BATCH = 32,
};

MAP(pythons, BPF_MAP_TYPE_LRU_HASH, __u32, struct python, 1024); /* by process, from user space */
MAP(python_states, BPF_MAP_TYPE_LRU_HASH, __u32, __u64, 1024);	 /* by thread, as last found */

static __always_inline bool read_user_word(void *unused, __u64 address, __u64 *word_ret)
{
	return !bpf_probe_read_user(word_ret, sizeof(*word_ret), (void *)address);
}

/* Moves on to the next thread state, unless this one has the thread's frame. Returns whether to go
 * on. */
__noinline int try_python_thread(__u32 slot)
{
	struct scratch *scratch = scratch_at(slot);
	if (!scratch || !scratch->python_state)
		return false;
	scratch->python_frame = python_frame_of(&scratch->python, scratch->python_state,
						&scratch->stack.head, read_user_word, NULL);
	if (scratch->python_frame)
		return false;
	scratch->python_state = python_word(
		scratch->python_state + scratch->python.layout.thread_next, read_user_word, NULL);
	return true;
}

__noinline int try_python_threads(__u32 slot)
{
	for (int i = 0; i < PYTHON_BATCH; i++)
		if (!try_python_thread(slot))
			return false;
	return true;
}

static __always_inline bool copy_python_string(const struct python *python, __u64 string,
					       __u8 *bytes_ret, const __u64 most)
{
	__u64 size = python_string_bytes(python, string, most, read_user_word, NULL);
	barrier_var(size);
	return size <= most && !bpf_probe_read_user(bytes_ret, size, (void *)string);
}

__noinline int announce_python_code(__u32 slot, __u64 id, __u64 name, __u64 file)
{
	struct scratch *scratch = scratch_at(slot);
	if (!scratch || was_sent(id))
		return 0;

	struct python_code_record *record = &scratch->python_code;
	record->type = RECORD_PYTHON_CODE;
	record->minor = scratch->python.layout.minor;
	record->id = id;
	if (copy_python_string(&scratch->python, name, record->name, sizeof(record->name)) &&
	    copy_python_string(&scratch->python, file, record->file, sizeof(record->file)) &&
	    send_record(record, sizeof(*record), false))
		mark_sent(id);
	return 0;
}

/* Returns whether to go on. python_frame is 0 once the outermost has been added. */
__noinline int add_python_frame(__u32 slot)
{
	struct scratch *scratch = scratch_at(slot);
	struct python_frame frame = {};
	if (!scratch || !scratch->python_frame ||
	    !python_read_frame(&scratch->python, scratch->python_frame, &frame, read_user_word,
			       NULL))
		return false;
	if (frame.id)
		announce_python_code(slot, frame.id & ~INTERPRETED_ENTRY, frame.name, frame.file);
	scratch->python_frame = frame.previous;
	return python_add_frame(&scratch->stack.head, &frame);
}

__noinline int add_python_frames(__u32 slot)
{
	struct scratch *scratch = scratch_at(slot);
	if (!scratch)
		return 0;
	struct stack_head *head = &scratch->stack.head;
	const struct python *python = bpf_map_lookup_elem(&pythons, &head->pid);
	if (!python)
		return 0;

	scratch->python = *python;
	head->is_python = true;
	if (scratch->call.number == __NR_futex && python_waits_for_gil(python, scratch->call.first))
		head->futex_use = FUTEX_USE_GIL;

	const __u64 *known = bpf_map_lookup_elem(&python_states, &head->tid);
	scratch->python_frame = 0;
	scratch->python_state = known ? *known : 0;
	try_python_thread(slot);
	if (!scratch->python_frame) {
		scratch->python_state = python_first_thread(python, read_user_word, NULL);
		for (int i = 0; i < MAX_PYTHON_THREADS / PYTHON_BATCH && try_python_threads(slot);
		     i++)
			;
		if (scratch->python_frame)
			bpf_map_update_elem(&python_states, &head->tid, &scratch->python_state,
					    BPF_ANY);
	}
	/* Shims take a turn and no place. */
	for (int i = 0; i < 2 * MAX_INTERPRETED_FRAMES && add_python_frame(slot); i++)
		;
	if (scratch->python_frame)
		head->interpreted[head->interpreted_count++ % MAX_INTERPRETED_FRAMES] =
			INTERPRETED_CUT;
	return 0;
}

/* A forked process has its parent's interpreter at the same addresses. */
static __always_inline void inherit_python(__u32 parent_pid, __u32 pid)
{
	const struct python *python =
		control.has_python ? bpf_map_lookup_elem(&pythons, &parent_pid) : NULL;
	if (python)
		bpf_map_update_elem(&pythons, &pid, python, BPF_ANY);
	else if (control.has_python)
		bpf_map_delete_elem(&pythons, &pid);
}

/* User space looks for an interpreter in it: at once if it is likely to have one, else soon. */
static __always_inline void announce_process(__u32 pid, struct task_struct *task)
{
	struct process_record record = { RECORD_PROCESS, pid };
	if (control.has_python)
		bpf_map_delete_elem(&pythons, &pid);
	send_record(&record, sizeof(record), task->comm[0] == 'p' && task->comm[1] == 'y');
}

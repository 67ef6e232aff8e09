/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The running thread's interpreted frames, which change as soon as it runs on. */
#pragma once

#include "bpf/runtimes/processes.h"
#include "bpf/shared/futex.h"

#include "bpf/runtimes/php.h"
#include "bpf/runtimes/python.h"
#include "bpf/runtimes/ruby.h"

/* The kernel's list of interpreters. Returns an enum found. */
__noinline int step_interpreter(__u32 slot)
{
	struct scratch *scratch = scratch_at(slot);

	if (!scratch)
		return FOUND_END;

	struct frame_walk *walk = &scratch->runtime.walk;

	switch (walk->config.runtime) {
	case RUNTIME_PYTHON:
		return python_step(walk);
	case RUNTIME_PHP:
		return php_step(walk);
	case RUNTIME_RUBY:
		return ruby_step(walk);
	default:
		return FOUND_END;
	}
}

enum {
	WALK_BATCH = 64,
};

MAP(interpreter_threads, BPF_MAP_TYPE_LRU_HASH, __u32, __u64, 4096); /* walk->thread, by thread */

__noinline int announce_frame(__u32 slot)
{
	struct scratch *scratch = scratch_at(slot);

	if (scratch && !was_sent(scratch->runtime.walk.frame.id) &&
	    walk_describe_frame(&scratch->runtime.walk, &scratch->runtime.code))
		send_code(scratch);
	return 0;
}

/* This and the next return whether to go on. */
__noinline int take_walk_step(__u32 slot)
{
	struct scratch *scratch = scratch_at(slot);
	enum found found = step_interpreter(slot);

	if (found == FOUND_FRAME)
		announce_frame(slot);
	return scratch && walk_add_found(&scratch->runtime.walk, found, &scratch->stack);
}

__noinline int take_walk_steps(__u32 slot)
{
	for (int i = 0; i < WALK_BATCH; i++)
		if (!take_walk_step(slot))
			return false;
	return true;
}

/* Call after select_runtime(). Does nothing for a runtime that is no interpreter. */
__noinline int add_interpreted_frames(__u32 slot)
{
	struct scratch *scratch = scratch_at(slot);

	if (!scratch || scratch->runtime.walk.config.runtime > LAST_INTERPRETER)
		return 0;

	struct stack_head *head = &scratch->stack.head;
	struct frame_walk *walk = &scratch->runtime.walk;
	const __u64 *known = bpf_map_lookup_elem(&interpreter_threads, &head->tid);
	__u64 last_thread = known ? *known : 0;

	walk->thread_pointer = head->thread_pointer;
	walk->inner_tid = head->inner_tid;
	walk->futex = scratch->call.number == __NR_futex ? scratch->call.first : 0;
	walk->thread = last_thread;
	walk->stage = walk->next = walk->outer = 0;
	walk->waits_for_interpreter = false;
	for (int i = 0; i < MAX_WALK_STEPS / WALK_BATCH && take_walk_steps(slot); i++)
		;
	walk_finish(walk, head);
	if (walk->thread != last_thread)
		bpf_map_update_elem(&interpreter_threads, &head->tid, &walk->thread, BPF_ANY);
	return 0;
}

/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Walking a native stack. The walk uses only rules that user space has learned. Where it lacks one,
 * the stack's memory goes to user space, which finishes this very stack and stores the rules it
 * used.
 */
#pragma once

#include "bpf/mappings.h"
#include "bpf/runtimes/jit.h"

enum {
	MAX_COPIED_PAGES = 128,
	ROOT_PAGES = 4,
	/* For stacks whose end we cannot tell, such as those of coroutines. */
	BLIND_COPIED_PAGES = 16,
	MAX_STACK_BYTES = 64 << 20,
	/* A miss this near the leaf is redone from the leaf, where all registers are known. */
	REDO_BYTES = 32 << 10,
	STEPS_PER_BATCH = 32,
	WORDS_PER_BATCH = 256,
	WALK_ON = -1,
};

#define USER_ADDRESS_END (1ULL << 48)

/* Returns WALK_ON, or how the stack ends. */
__noinline int walk_frame(__u32 slot)
{
	struct scratch *scratch = scratch_at(slot);

	if (!scratch)
		return STACK_CUT;

	__u64 address = cursor_code_address(&scratch->cursor);
	if (!find_mapping(slot, address))
		return STACK_UNFINISHED;

	const struct code_mapping *mapping = &scratch->found;
	struct code_key key = { mapping->origin, address - mapping->start + mapping->offset };
	const struct rule *rule = find_rule(scratch, slot, &key);
	if (!rule)
		return STACK_UNFINISHED;

	enum step_result result = step_to_caller(&scratch->cursor, rule, read_user_word, NULL);
	if (result == STEP_UNREADABLE)
		return STACK_UNFINISHED;
	/* A new thread begins in its parent's call of clone, which user space can tell. */
	if (result == STEP_STUCK && rule->kind == RULE_FROM_SP && !scratch->stack.head.user_count)
		return STACK_UNFINISHED;
	if (settings.live) {
		__u64 *words = scratch->frame_hash_words;
		/* A read that fails leaves zeros. */
		bpf_probe_read_user(words, sizeof(scratch->frame_hash_words),
				    result == STEP_MOVED
					    ? (void *)frame_hash_address(scratch->cursor.sp, rule)
					    : NULL);
		scratch->observation
			.frame_hashes[scratch->stack.head.user_count % MAX_FRAME_HASHES] =
			frame_hash(words, rule);
	}
	scratch->stack.user[scratch->stack.head.user_count++ % MAX_USER_FRAMES] = rule->location;
	scratch->hash = hash_add(scratch->hash, rule->location);
	if (result == STEP_MOVED)
		return WALK_ON;
	return result == STEP_ROOT ? STACK_ROOT : STACK_CUT;
}

__noinline int walk_batch(__u32 slot)
{
	int end = WALK_ON;

	for (int i = 0; i < STEPS_PER_BATCH && end == WALK_ON; i++)
		end = walk_frame(slot);
	return end;
}

/* Inline, since each call takes 32 of the 512 bytes of stack that Linux 6.1 allows. */
static __always_inline int walk_stack(__u32 slot)
{
	int end = WALK_ON;

	for (int i = 0; i < MAX_USER_FRAMES / STEPS_PER_BATCH && end == WALK_ON; i++)
		end = walk_batch(slot);
	return end == WALK_ON ? STACK_CUT : end;
}

static __always_inline void blank_data(__u64 *words)
{
	for (int i = 0; i < PAGE_BYTES / sizeof(*words); i++)
		words[i] = without_data(words[i]);
}

/* A read cannot fault a page in and fails as a whole, so pages are copied one by one. */
__noinline int send_page(__u32 slot, __u64 id, __u64 address)
{
	struct page_record *page = bpf_ringbuf_reserve(&records, sizeof(*page), 0);

	if (!page) {
		COUNT(ring_full, 1);
		return false;
	}
	page->type = RECORD_PAGE;
	page->slot = slot;
	page->id = id;
	page->address = address;
	if (bpf_probe_read_user(page->bytes, sizeof(page->bytes), (void *)address)) {
		bpf_ringbuf_discard(page, BPF_RB_NO_WAKEUP);
		return true;
	}
	blank_data((__u64 *)page->bytes);
	bpf_ringbuf_submit(page, BPF_RB_NO_WAKEUP);
	return true;
}

__noinline int send_pages(__u32 slot, __u64 id, __u64 from, __u64 to)
{
	from &= ~(PAGE_BYTES - 1ULL);
	for (__u64 i = 0; i < MAX_COPIED_PAGES && from + i * PAGE_BYTES < to; i++)
		if (!send_page(slot, id, from + i * PAGE_BYTES))
			return false;
	return true;
}

/* Takes the cursor as a frame, though it may be none. */
__noinline int describe_frame(__u32 slot, __u64 top, __u32 lists_areas)
{
	struct scratch *scratch = scratch_at(slot);

	if (!scratch)
		return 0;

	const struct cursor *cursor = &scratch->cursor;

	if (lists_areas && cursor->pc >= PAGE_BYTES && cursor->pc < USER_ADDRESS_END &&
	    (cursor->pc < scratch->stack.head.waiting_sp || cursor->pc > top))
		list_area_at(scratch, slot, cursor_code_address(cursor));
	if (may_be_jit_frame(scratch, cursor, top))
		send_jit_frame(scratch, slot, *cursor);
	return 0;
}

/* Moves the cursor up by a word at a time, and takes the two below it as its fp and its pc. */
__noinline int describe_batch(__u32 slot, __u64 top, __u32 lists_areas)
{
	struct scratch *scratch = scratch_at(slot);

	for (int i = 0; scratch && i < WORDS_PER_BATCH; i++) {
		__u64 words[2], sp = scratch->cursor.sp + sizeof(*words);

		if (sp > top)
			return false;
		bpf_probe_read_user(words, sizeof(words), (void *)(sp - sizeof(words)));
		scratch->cursor = (struct cursor){ words[1] & CODE_ADDRESS_MASK, sp, words[0] };
		describe_frame(slot, top, lists_areas);
	}
	return true;
}

/*
 * Tells user space what it cannot learn a moment later: the snapshot of bpf/shared/jit.h, and in
 * the place of a layout that is too large to list each time, the code that the stack points into.
 */
__noinline int describe_stack(__u32 slot, __u64 top, __u32 lists_areas)
{
	struct scratch *scratch = scratch_at(slot);

	if (!scratch)
		return 0;

	const struct stack_head *head = &scratch->stack.head;

	begin_layout(scratch);
	scratch->cursor =
		(struct cursor){ head->registers[REGISTER_PC], head->registers[REGISTER_SP],
				 head->registers[REGISTER_FP], 0, head->at_instruction };
	describe_frame(slot, top, lists_areas);
	if (HAS_LINK_REGISTER && lists_areas)
		list_area_at(scratch, slot, head->registers[REGISTER_LINK] & CODE_ADDRESS_MASK);
	for (__u64 i = 0; i < MAX_COPIED_PAGES * PAGE_BYTES / (WORDS_PER_BATCH * sizeof(__u64)) &&
			  describe_batch(slot, top, lists_areas);
	     i++)
		;
	return lists_areas && send_listed_areas(scratch);
}

/* glibc and musl put a thread's control block right above its stack. */
static __always_inline __u64 stack_top(struct task_struct *task, __u64 sp)
{
	__u64 main_top = BPF_CORE_READ(task, mm, start_stack),
	      thread_top = task_thread_pointer(task);

	if (main_top - sp < MAX_STACK_BYTES)
		return main_top;
	if (thread_top - sp < MAX_STACK_BYTES)
		return thread_top;
	return sp + (__u64)BLIND_COPIED_PAGES * PAGE_BYTES;
}

struct task_struct___signal_stack {
	unsigned long sas_ss_sp, sas_ss_size;
} __attribute__((preserve_access_index));

/* The outer end of the thread's own stack, where the copy from sp does not reach it. */
static __always_inline bool send_outer_pages(__u32 slot, __u64 id, struct task_struct *task,
					     __u64 sp, __u64 top)
{
	struct task_struct___signal_stack *signals = (void *)task;
	__u64 pages = 0;

	if (sp - BPF_CORE_READ(signals, sas_ss_sp) < BPF_CORE_READ(signals, sas_ss_size)) {
		/* A handler runs on a stack of its own, and the code that it interrupted does not.
		 */
		top = task->pid == task->tgid ? BPF_CORE_READ(task, mm, start_stack)
					      : task_thread_pointer(task);
		pages = BLIND_COPIED_PAGES;
	} else if (top - sp > (__u64)MAX_COPIED_PAGES * PAGE_BYTES) {
		/* A thread may begin by setting much aside on its stack, as Ruby's do. */
		pages = ROOT_PAGES;
	}
	return !pages || send_pages(slot, id, top - pages * PAGE_BYTES, top);
}

static __always_inline bool send_stack(struct stack_record *stack, bool urgent)
{
	__u64 size = sizeof(stack->head) + stack->head.user_count * sizeof(stack->user[0]);

	if (stack->head.interpreted_count)
		size = sizeof(stack->head) + sizeof(stack->user) +
		       stack->head.interpreted_count * sizeof(stack->interpreted[0]);
	barrier_var(size);
	return size <= sizeof(*stack) && send_record(stack, size, urgent);
}

/*
 * Waking the reader can preempt the thread at once, and under PREEMPT_RT it always does. If that
 * wait's stack woke the reader too, the thread would never get further. Notes the place as well,
 * in the thread, since several can take turns at this on one CPU.
 */
static __always_inline bool is_stuck_in_place(const struct stack_head *head, struct thread *thread)
{
	if (!thread)
		return false;

	__u64 place = hash_add(head->waiting_sp, head->waiting_pc);
	bool is_stuck = thread->state == STATE_RUNNABLE && place == thread->last_miss;

	thread->last_miss = place;
	return is_stuck;
}

static __always_inline __u64 hand_over_stack(struct scratch *scratch, __u32 slot,
					     struct task_struct *task, struct thread *thread)
{
	struct stack_head *head = &scratch->stack.head;
	const struct cursor *cursor = &scratch->cursor;

	COUNT(misses, 1);
	head->waiting_sp = head->registers[REGISTER_SP];
	head->waiting_pc = head->registers[REGISTER_PC];
	if (cursor->sp - head->registers[REGISTER_SP] <= REDO_BYTES) {
		head->user_count = 0;
	} else {
		head->registers[REGISTER_LINK] = cursor->link;
		head->registers[REGISTER_PC] = cursor->pc;
		head->registers[REGISTER_SP] = cursor->sp;
		head->registers[REGISTER_FP] = cursor->fp;
		head->known_registers = WALK_REGISTERS | 1ULL << REGISTER_LINK;
		head->at_instruction = cursor->at_instruction;
	}
	head->id = new_pending_id();

	__u64 sp = head->registers[REGISTER_SP], top = stack_top(task, sp);
	bool lists_areas = has_many_areas(scratch);

	if (!lists_areas)
		send_layout(slot);
	if (lists_areas || has_jit(scratch))
		describe_stack(slot, top, lists_areas);

	bool sent = send_pages(slot, head->id, sp, top) &&
		    send_outer_pages(slot, head->id, task, sp, top) &&
		    send_stack(&scratch->stack, !is_stuck_in_place(head, thread));

	return sent ? head->id : 0;
}

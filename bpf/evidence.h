/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The evidence of a wait: whether a request was open, and what the thread waited on. For poll,
 * select and epoll, that is each descriptor that they were given, up to a limit.
 */
#pragma once

#include "bpf/io_ring.h"
#include "bpf/memory_limit.h"
#include "bpf/shared/blocking_calls.h"

__noinline int look_through_poll(__u32 slot, __u64 task, __u64 array, __u32 count)
{
	for (__u32 i = 0; i < MAX_LOOKED_AT && i < count; i++) {
		struct {
			__s32 descriptor;
			__u16 wanted, ready;
		} entry;

		if (bpf_probe_read_user(&entry, sizeof(entry), (void *)(array + i * sizeof(entry))))
			break;
		add_awaited_descriptor(slot, task, entry.descriptor,
				       entry.wanted & (POLL_IN | POLL_OUT));
	}
	return 0;
}

/* One word of a set. The call has not yet replaced the sets by its results. */
__noinline int look_through_select_word(__u32 slot, __u64 task, __u64 word, __u32 first,
					__u32 wanted)
{
	for (__u32 i = 0; i < MAX_LOOKED_AT / 2 && word; i++, word &= word - 1) {
		/* The index of the lowest bit, by counting the ones below it. */
		__u64 ones = (word & -word) - 1;

		ones -= ones >> 1 & 0x5555555555555555;
		ones = (ones & 0x3333333333333333) + (ones >> 2 & 0x3333333333333333);
		ones = ((ones + (ones >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
		add_awaited_descriptor(slot, task, first + ones, wanted);
	}
	return 0;
}

__noinline int look_through_select(__u32 slot, __u64 task, __u64 set, __u32 count, __u32 wanted)
{
	for (__u32 first = 0; set && first < MAX_SELECTED && first < count; first += 64) {
		__u64 word = 0;

		bpf_probe_read_user(&word, sizeof(word), (void *)(set + first / 8));
		if (count - first < 64)
			word &= (1ULL << (count - first)) - 1;
		look_through_select_word(slot, task, word, first, wanted);
	}
	return 0;
}

static __always_inline void queue_epoll_node(struct awaited *awaited, struct rb_node *node)
{
	__u64 index = awaited->node_count;

	barrier_var(index);
	if (node && index < MAX_LOOKED_AT)
		awaited->nodes[index] = (__u64)node;
	awaited->node_count += node != NULL;
}

/* Returns whether there is such a node. An edge-triggered entry asks for room whether or not it
 * needs any. */
__noinline int look_at_epoll_node(__u32 slot, __u64 index)
{
	struct scratch *scratch = scratch_at(slot);

	if (!scratch || index >= MAX_LOOKED_AT || index >= scratch->awaited.node_count)
		return false;

	struct epitem *item = (void *)scratch->awaited.nodes[index];
	__u32 events = BPF_CORE_READ(item, event.events);

	queue_epoll_node(&scratch->awaited, BPF_CORE_READ((struct rb_node *)item, rb_left));
	queue_epoll_node(&scratch->awaited, BPF_CORE_READ((struct rb_node *)item, rb_right));
	add_awaited_file(
		slot, (__u64)BPF_CORE_READ(item, ffd.file),
		IN_EPOLL |
			(events & (events & EPOLL_EDGE_TRIGGERED ? POLL_IN : POLL_IN | POLL_OUT)));
	return true;
}

__noinline int look_through_epoll(__u32 slot, __u64 task, __u32 descriptor)
{
	struct scratch *scratch = scratch_at(slot);
	struct file *file = task_file((void *)task, descriptor);
	struct eventpoll *epoll = BPF_CORE_READ(file, private_data);

	if (!scratch)
		return 0;
	queue_epoll_node(&scratch->awaited, BPF_CORE_READ(epoll, rbr.rb_root.rb_node));
	for (__u32 i = 0; i < MAX_LOOKED_AT && look_at_epoll_node(slot, i); i++)
		;
	return 0;
}

/* Fills scratch.awaited from the slot's system call. Only the running task's memory can be read. */
__noinline int find_awaited(__u32 slot, __u64 task, __u32 is_running)
{
	struct scratch *scratch = scratch_at(slot);

	if (!scratch)
		return 0;

	const struct syscall *call = &scratch->call;

	scratch->awaited.evidence = scratch->awaited.file = scratch->awaited.node_count = 0;
	switch (blocking_call_kind(call->number)) {
	case BLOCKS_READING:
		return add_awaited_descriptor(slot, task, call->first, POLL_IN);
	case BLOCKS_WRITING:
		return add_awaited_descriptor(slot, task, call->first, POLL_OUT);
	case BLOCKS_CONNECTING:
		scratch->awaited.file = (__u64)task_file((void *)task, call->first);
		scratch->awaited.evidence = SEEN_ON_REPLY;
		return 0;
	case BLOCKS_IN_POLL:
		return is_running && look_through_poll(slot, task, call->first, call->second);
	case BLOCKS_IN_SELECT:
		return is_running &&
		       (look_through_select(slot, task, call->second, call->first, POLL_IN) |
			look_through_select(slot, task, call->third, call->first, POLL_OUT));
	case BLOCKS_IN_EPOLL:
		return look_through_epoll(slot, task, call->first);
	case BLOCKS_IN_RING:
		return look_through_ring(slot, task, call->first, call->second);
	case BLOCKS_FOR_SIGNAL:
		scratch->awaited.evidence = SEEN_ON_EVENTS;
		return 0;
	default:
		return 0;
	}
}

/* Whether the socket that the task last read, or its standard input, has more. */
__noinline int has_unread_input(__u64 task, __u64 socket)
{
	struct file *file = task_file((void *)task, 0);
	struct pipe_inode_info *pipe = BPF_CORE_READ(file, private_data);

	if (socket && known_connection(socket, socket_inode(socket)) && socket_queue_length(socket))
		return true;
	switch (BPF_CORE_READ(file, f_inode, i_mode) & FILE_TYPE_MASK) {
	case FILE_TYPE_FIFO:
		return BPF_CORE_READ(pipe, head) != BPF_CORE_READ(pipe, tail);
	case FILE_TYPE_REGULAR:
		return BPF_CORE_READ(file, f_pos) &&
		       BPF_CORE_READ(file, f_pos) < BPF_CORE_READ(file, f_inode, i_size);
	default:
		return false;
	}
}

/* An epoll too large to look through is an event loop's, and the thread's own call is in it. */
__noinline int add_beyond_limit(__u32 slot, __u64 last_call)
{
	struct scratch *scratch = scratch_at(slot);

	if (!scratch || scratch->awaited.node_count <= MAX_LOOKED_AT || !last_call ||
	    !known_connection(last_call, socket_inode(last_call)))
		return 0;
	return add_awaited_file(slot, (__u64)SOCKET_FIELD(last_call, sk_socket, file),
				IN_EPOLL | POLL_IN);
}

/* Who waits for the thread now. */
static __always_inline __u32 request_evidence(struct thread *thread)
{
	__u32 evidence = thread->answers_for_others ? SEEN_WORKER : 0;

	if (holds_open_request(thread))
		evidence |= SEEN_REQUEST | SEEN_REQUESTS_OPEN;
	else if (process_has_open_request(thread->pid))
		evidence |= SEEN_REQUESTS_OPEN;
	if (USUALLY(!thread->is_followed))
		return evidence;

	bool is_ours =
		evidence & SEEN_REQUEST
			? has_our_request(&thread->requests, thread->pid)
			: has_our_request(&requests_of_process(thread->pid)->open, thread->pid);

	/* An answer that comes in parts goes on when its request is no longer open. */
	if (!is_ours && !(evidence & SEEN_REQUEST) && !thread->watches_many) {
		const struct connection *answered = connection_at(thread->last_answered);

		is_ours = answered && answered->is_ours;
	}
	return is_ours ? evidence : evidence | SEEN_OTHER_CLIENT;
}

/* From the system call in the slot. Leaves the file that was most waited on in scratch.awaited. */
static __always_inline __u32 gather_evidence(struct thread *thread, struct scratch *scratch,
					     __u32 slot, __u64 task, bool is_running)
{
	__u32 evidence = request_evidence(thread);

	scratch->awaited.file = 0;
	if (thread->state == STATE_UNINTERRUPTIBLE && may_read_file(scratch->call.number) &&
	    is_at_memory_limit(task))
		evidence |= SEEN_MEMORY_LIMIT;
	if (thread->state != STATE_SLEEPING && thread->state != STATE_OTHER)
		return evidence;
	find_awaited(slot, task, is_running);
	add_beyond_limit(slot, thread->last_call);
	if (!(scratch->awaited.evidence & SEEN_ON_ANYTHING) &&
	    has_unread_input(task, thread->last_read))
		evidence |= SEEN_UNREAD_INPUT;
	return evidence | scratch->awaited.evidence;
}

/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Reads the first bytes of a message, from the buffer that the running system call was given. They
 * stay in the kernel: no record has them, and user space never reads the table of connections.
 */
#pragma once

#include <asm/unistd.h>

#include "bpf/shared/turn_state.h"
#include "bpf/state.h"

enum {
	MAX_SEGMENTS = 8, /* of one call that are looked at */
};

/* struct iovec */
struct segment {
	__u64 address, length;
};

static __always_inline void read_head(struct head *head_ret, __u64 address, __u64 length)
{
	__builtin_memset(head_ret, 0, sizeof(*head_ret));
	if (length > HEAD_BYTES)
		length = HEAD_BYTES;
	barrier_var(length);
	if (length <= HEAD_BYTES && !bpf_probe_read_user(head_ret->bytes, length, (void *)address))
		head_ret->length = length;
}

/* Returns what is left of the offset, or -1 if the segment cannot be read. */
__noinline long add_segment(struct head *head, __u64 address, __u64 offset, __u32 wanted)
{
	struct segment segment;
	struct head more;

	if (!head || bpf_probe_read_user(&segment, sizeof(segment), (void *)address))
		return -1;
	if (offset >= segment.length)
		return (long)(offset - segment.length);
	read_head(&more, segment.address + offset, segment.length - offset);
	if (!more.length)
		return -1;
	extend_head(head, &more, wanted);
	return 0;
}

VERIFIED_ONCE int peek_part(const struct part *part, __u32 offset, struct head *head_ret)
{
	if (!part || !head_ret)
		return 0;

	__u32 left = part->source && offset < part->bytes ? part->bytes - offset : 0;

	if (left && !part->source_count) {
		read_head(head_ret, part->source + offset, left);
		return 0;
	}

	__u32 wanted = left < HEAD_BYTES ? left : HEAD_BYTES;
	long rest = offset;

	__builtin_memset(head_ret, 0, sizeof(*head_ret));
	for (__u32 i = 0; i < MAX_SEGMENTS && i < part->source_count; i++) {
		if (rest < 0 || head_ret->length >= wanted)
			break;
		rest = add_segment(head_ret, part->source + i * sizeof(struct segment), rest,
				   wanted);
	}
	return 0;
}

/* sendfile, splice and io_uring have no buffer to give, and leave the source empty. */
static __always_inline void find_source(struct part *part,
					const struct pt_regs___syscall *registers)
{
	const __u64 segments_in_msghdr = 16;
	struct syscall call = syscall_of(registers);
	struct segment segments;

	switch (syscall_number(registers)) {
	case __NR_read:
	case __NR_recvfrom:
	case __NR_write:
	case __NR_sendto:
		part->source = call.second;
		break;
	case __NR_readv:
	case __NR_writev:
		part->source = call.second;
		part->source_count = call.third;
		break;
	case __NR_recvmsg:
	case __NR_sendmsg:
		if (bpf_probe_read_user(&segments, sizeof(segments),
					(void *)(call.second + segments_in_msghdr)))
			break;
		part->source = segments.address;
		part->source_count = segments.length;
		break;
	default:
		break;
	}
}

/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What a futex call is for. */
#pragma once

#include <asm/unistd.h>

#include "bpf/shared/blocking_calls.h"
#include "bpf/shared/records.h"

enum {
	FUTEX_COMMAND_MASK = 0x7f,
	FUTEX_PRIVATE = 0x80,
	FUTEX_COMMAND_WAIT = 0,
	FUTEX_COMMAND_LOCK_PI = 6,
	FUTEX_COMMAND_WAIT_BITSET = 9,
	FUTEX_COMMAND_WAIT_REQUEUE_PI = 11,
	FUTEX_COMMAND_LOCK_PI2 = 13,
	FUTEX_CONTENDED = 2,
};

/* The portable way to sleep for less than a second. */
static inline bool polls_nothing(const struct syscall *call)
{
	enum blocking_call kind = blocking_call_kind(call->number);

	return (kind == BLOCKS_IN_POLL && !(__u32)call->second) ||
	       (kind == BLOCKS_IN_SELECT && !(__u32)call->first);
}

/*
 * Without debug symbols, libc's futex callers have no names. But a contended mutex waits on the
 * value 2, and a join waits, process-shared, on the other thread's id.
 */
static inline enum futex_use futex_use(const struct syscall *call)
{
	__u32 command = call->second & FUTEX_COMMAND_MASK, value = call->third;

	if (call->number != __NR_futex)
		return polls_nothing(call) ? FUTEX_USE_NONE_BUT_SLEEP : FUTEX_USE_UNKNOWN;
	if (command == FUTEX_COMMAND_LOCK_PI || command == FUTEX_COMMAND_LOCK_PI2 ||
	    (command == FUTEX_COMMAND_WAIT && value == FUTEX_CONTENDED))
		return FUTEX_USE_LOCK;
	if (command == FUTEX_COMMAND_WAIT_BITSET && !(call->second & FUTEX_PRIVATE) &&
	    value >= FUTEX_CONTENDED && value <= MAX_THREAD_ID)
		return FUTEX_USE_JOIN;
	return FUTEX_USE_UNKNOWN;
}

static inline bool futex_command_waits(__u32 operation)
{
	const __u32 waiting = 1 << FUTEX_COMMAND_WAIT | 1 << FUTEX_COMMAND_LOCK_PI |
			      1 << FUTEX_COMMAND_WAIT_BITSET | 1 << FUTEX_COMMAND_WAIT_REQUEUE_PI |
			      1 << FUTEX_COMMAND_LOCK_PI2;
	__u32 command = operation & FUTEX_COMMAND_MASK;

	return command <= FUTEX_COMMAND_LOCK_PI2 && waiting >> command & 1;
}

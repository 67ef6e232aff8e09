/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What a system call that blocks is waiting for. */
#pragma once

#include <asm/unistd.h>
#include <linux/types.h>
#include <stdbool.h>

enum blocking_call {
	BLOCKS_OTHERWISE,
	BLOCKS_READING, /* these three on the descriptor that is their first argument */
	BLOCKS_WRITING,
	BLOCKS_CONNECTING,
	BLOCKS_IN_POLL,
	BLOCKS_IN_SELECT,
	BLOCKS_IN_EPOLL,
	BLOCKS_IN_RING,
	BLOCKS_FOR_SIGNAL,
	BLOCKS_FOR_TIME,
};

static inline enum blocking_call blocking_call_kind(__u64 number)
{
	switch (number) {
	case __NR_read:
	case __NR_readv:
	case __NR_recvfrom:
	case __NR_recvmsg:
	case __NR_recvmmsg:
	case __NR_accept:
	case __NR_accept4:
		return BLOCKS_READING;
	case __NR_write:
	case __NR_writev:
	case __NR_sendto:
	case __NR_sendmsg:
	case __NR_sendmmsg:
	case __NR_sendfile:
		return BLOCKS_WRITING;
	case __NR_connect:
		return BLOCKS_CONNECTING;
#ifdef __NR_poll
	case __NR_poll:
#endif
	case __NR_ppoll:
		return BLOCKS_IN_POLL;
#ifdef __NR_select
	case __NR_select:
#endif
	case __NR_pselect6:
		return BLOCKS_IN_SELECT;
#ifdef __NR_epoll_wait
	case __NR_epoll_wait:
#endif
	case __NR_epoll_pwait:
	case __NR_epoll_pwait2:
		return BLOCKS_IN_EPOLL;
	case __NR_io_uring_enter:
		return BLOCKS_IN_RING;
#ifdef __NR_pause
	case __NR_pause:
#endif
	case __NR_rt_sigsuspend:
	case __NR_rt_sigtimedwait:
		return BLOCKS_FOR_SIGNAL;
	case __NR_nanosleep:
	case __NR_clock_nanosleep:
		return BLOCKS_FOR_TIME;
	default:
		return BLOCKS_OTHERWISE;
	}
}

static inline bool is_file_lock_call(__u64 number)
{
	return number == __NR_flock || number == __NR_fcntl;
}

static inline bool is_lock_call(__u64 number)
{
	return is_file_lock_call(number) || number == __NR_semop || number == __NR_semtimedop;
}

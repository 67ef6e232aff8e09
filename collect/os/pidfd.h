/* Descriptors of processes. musl has no wrappers for these calls, nor has glibc before 2.36. */
#pragma once

#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

static inline int open_pidfd(pid_t pid)
{
	return (int)syscall(SYS_pidfd_open, pid, 0);
}

static inline int signal_pidfd(int pidfd, int signal)
{
	return (int)syscall(SYS_pidfd_send_signal, pidfd, signal, NULL, 0);
}

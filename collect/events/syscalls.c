#include "collect/events/syscalls.h"

#include <sys/syscall.h>

#include "bpf/shared/metric_kinds.h"
#include "core/util/base.h"

static const struct {
	unsigned number;
	const char *name;
} syscalls[] = {
	{ SYSCALL_FUTEX_WAITV, "futex_waitv" },
	{ SYSCALL_FUTEX_WAKE, "futex_wake" },
	{ SYSCALL_FUTEX_WAIT, "futex_wait" },
	{ SYSCALL_FUTEX_REQUEUE, "futex_requeue" },
#define SYSCALL(name) { __NR_##name, #name },
#include "syscall_list.h"
	{ __NR_fstat, "newfstat" },
	{ __NR_uname, "newuname" },
	{ __NR_sendfile, "sendfile64" },
	{ __NR_umount2, "umount" },
};

const char *syscall_name(unsigned number)
{
	for (size_t i = 0; i < ARRAY_SIZE(syscalls); i++)
		if (syscalls[i].number == number)
			return syscalls[i].name;
	return NULL;
}

int syscall_number(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(syscalls); i++)
		if (!strcmp(syscalls[i].name, name) && syscalls[i].number < MAX_SYSCALLS)
			return (int)syscalls[i].number;
	return -1;
}

#include "collect/runtimes/go_process.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

static bool read_ranges(const struct go_memory *memory, const struct go_range *ranges, size_t count,
			void *bytes_ret)
{
	const struct go_process *process = (const struct go_process *)memory;
	struct iovec local = { bytes_ret }, remote[MAX_GO_RANGES];

	for (size_t i = 0; i < count; i++) {
		remote[i] = (struct iovec){ (void *)ranges[i].address, ranges[i].size };
		local.iov_len += ranges[i].size;
	}
	return process_vm_readv((pid_t)process->pid, &local, 1, remote, count, 0) ==
	       (ssize_t)local.iov_len;
}

static bool is_readable(const struct go_process *process)
{
	char byte;

	return go_read(&process->memory, process->module_section.address, &byte, 1);
}

bool go_process_open(struct go_process *process, uint32_t pid, struct module *module, uint64_t bias,
		     struct error *error)
{
	AUTO_FREE char *path = format_string("/proc/%u/mem", pid);

	*process = (struct go_process){ { read_ranges }, pid, -1, go_module_section(module, bias) };
	process->layout.memory = &process->memory;
	if (!go_table_of_module(module, &process->layout.table) || !process->module_section.size)
		return fail(error,
			    "it was built with a Go before 1.18, or with one that we do not know");
	process->memory_fd = open(path, O_RDONLY | O_CLOEXEC);
	if (!is_readable(process) && (errno == EPERM || errno == ENOSYS))
		return fail(error,
			    "its memory may not be read; run as root, or with CAP_SYS_PTRACE");
	return true;
}

void go_process_close(struct go_process *process)
{
	close_indirect(&process->memory_fd);
}

/*
 * The file stays bound to the address space that it was opened on, and is empty once that goes.
 * Reading by the process's id fails a little earlier, while its threads are exiting.
 */
bool go_process_is_alive(const struct go_process *process)
{
	char byte;

	return pread(process->memory_fd, &byte, 1, (off_t)process->module_section.address) == 1 &&
	       is_readable(process);
}

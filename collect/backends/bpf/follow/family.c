#include "collect/backends/bpf/follow/family.h"

#include <elf.h>
#include <unistd.h>

#include "collect/targets/task.h"
#include "collect/unwind/proc_maps.h"
#include "core/util/paths.h"

enum {
	MAX_MASTERS = 4,
	FORKED_WITHOUT_EXEC = 0x40, /* PF_FORKNOEXEC */
	FLAGS_FIELD = 7,	    /* in /proc/PID/stat, counting from the name */
};

static uint64_t address_of_started_name(pid_t pid)
{
	AUTO_FREE char *path = format_string("/proc/%d/auxv", pid);
	AUTO_FCLOSE FILE *file = fopen(path, "re");

	for (Elf64_auxv_t entry; file && fread(&entry, sizeof(entry), 1, file) && entry.a_type;)
		if (entry.a_type == AT_EXECFN)
			return entry.a_un.a_val;
	return 0;
}

char *read_started_name(pid_t pid)
{
	uint64_t address = address_of_started_name(pid);
	char path[PAGE_BYTES + 1] = "";
	/* It lies at the very top of the stack, so a read must not run past its page. */
	size_t size = PAGE_BYTES - address % PAGE_BYTES;
	bool is_whole =
		address && read_process_memory(pid, address, path, size) && strlen(path) < size;

	/* A program that runs itself again does so by a link that says nothing. */
	if (is_whole && *file_name_of(path) && !starts_with(path, "/proc/") &&
	    !starts_with(path, "/dev/fd/"))
		return copy_string(file_name_of(path));

	AUTO_FREE char *program = read_program_path(pid);

	return program ? copy_string(file_name_of(program)) : NULL;
}

static bool was_forked_without_exec(pid_t pid)
{
	AUTO_FREE char *path = format_string("/proc/%d/stat", pid);
	AUTO_TEXT struct text stat = {};
	const char *field = read_small_file(path, &stat) ? strrchr(text_string(&stat), ')') : NULL;

	for (int i = 0; field && i < FLAGS_FIELD; i++)
		field = strchr(field + 1, ' ');
	return field && strtoul(field, NULL, 10) & FORKED_WITHOUT_EXEC;
}

/* Its other children are whatever else it runs, and no part of a server. */
static bool starts_others(pid_t pid, const struct targets *targets)
{
	list_for_each(target, &targets->pids)
		if (task_descends_from(*target, pid))
			return true;
	return pid == 1 || task_descends_from(getpid(), pid);
}

/* A daemon was forked too, but its parent runs another program. */
static pid_t master_of(pid_t pid, const char *program, const struct targets *targets)
{
	struct task_status status;

	if (!was_forked_without_exec(pid) || !read_task_status(pid, &status) ||
	    starts_others(status.parent, targets))
		return 0;

	AUTO_FREE char *parents = read_program_path(status.parent);

	return parents && !strcmp(parents, program) ? status.parent : 0;
}

bool find_family(pid_t pid, bool whole_server, const struct targets *targets,
		 struct family *family_ret)
{
	AUTO_FREE char *program = read_program_path(pid);
	AUTO_FREE char *name = read_started_name(pid);
	pid_t master;

	if (!program || !name || pid == getpid() ||
	    (pid == 1 && slice_matches(slice_of(name), "init systemd")))
		return false;
	for (int i = 0;
	     whole_server && i < MAX_MASTERS && (master = master_of(pid, program, targets)); i++)
		pid = master;
	*family_ret = (struct family){ pid, !starts_others(pid, targets) };
	snprintf(family_ret->program, sizeof(family_ret->program), "%s", name);
	return true;
}

#include "collect/targets.h"

#include <errno.h>
#include <poll.h>
#include <sys/pidfd.h>
#include <unistd.h>

enum {
	MAX_DESCRIBED = 3,
};

struct task_status {
	char name[64];
	pid_t process;
	bool exited;
};

static bool read_status(pid_t id, struct task_status *status_ret)
{
	AUTO_FREE char *path = format_string("/proc/%d/status", id);
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	char line[256];

	*status_ret = (struct task_status){};
	while (file && !status_ret->process && fgets(line, sizeof(line), file)) {
		if (starts_with(line, "Name:\t"))
			snprintf(status_ret->name, sizeof(status_ret->name), "%.*s",
				 (int)strcspn(line + 6, "\n"), line + 6);
		else if (starts_with(line, "State:\t"))
			status_ret->exited = line[7] == 'Z' || line[7] == 'X';
		else if (starts_with(line, "Tgid:"))
			status_ret->process = (pid_t)strtol(line + 5, NULL, 10);
	}
	return status_ret->process;
}

static bool has_exited(int handle)
{
	return poll(&(struct pollfd){ handle, POLLIN, 0 }, 1, 0) > 0;
}

bool targets_watch(struct targets *targets, pid_t pid, struct error *error)
{
	int handle = pidfd_open(pid, 0);

	if (handle < 0)
		return fail(error, "cannot watch process %d: %s", pid, strerror(errno));
	list_add(&targets->handles, handle);
	return !has_exited(handle) ||
	       fail(error, "process %d has exited already; give the PID of a running one", pid);
}

static bool open_target(struct targets *targets, pid_t id, bool is_thread, size_t index,
			struct error *error)
{
	struct task_status status;

	if (!read_status(id, &status))
		return fail(error, "no such %s: %d; find its id with `%s`",
			    is_thread ? "thread" : "process", id,
			    is_thread ? "ps -eLo tid,comm" : "pgrep NAME");
	if (status.process == getpid())
		return fail(error, "%d is offcpu-flame itself; give the id of another program", id);
	if (is_thread && status.exited)
		return fail(error, "thread %d has exited already; give the id of a running one",
			    id);
	if (!is_thread && status.process != id)
		return fail(error,
			    "%d is a thread; use -t %d for it alone, or -p %d for its process", id,
			    id, status.process);
	if (index < MAX_DESCRIBED)
		text_printf(&targets->description, "%s%s (%s %d)", index ? ", " : "", status.name,
			    is_thread ? "TID" : "PID", id);
	return is_thread || targets_watch(targets, id, error);
}

bool targets_open(struct targets *targets, const struct collect_options *options,
		  struct error *error)
{
	size_t count = 0;

	/* The arguments stay out: they may hold secrets. */
	if (options->command)
		text_add_string(&targets->description, basename(options->command[0]));
	list_for_each(pid, &options->pids)
		if (!open_target(targets, *pid, false, count++, error))
			return false;
	list_for_each(tid, &options->tids)
		if (!open_target(targets, *tid, true, count++, error))
			return false;
	if (count > MAX_DESCRIBED)
		text_printf(&targets->description, " and %zu more", count - MAX_DESCRIBED);
	targets->has_threads = options->tids.count;
	return true;
}

void targets_free(struct targets *targets)
{
	list_for_each(handle, &targets->handles)
		close(*handle);
	free(targets->handles.at);
	text_free(&targets->description);
}

int targets_next_handle(struct targets *targets)
{
	while (targets->handles.count && has_exited(*list_last(&targets->handles)))
		close(targets->handles.at[--targets->handles.count]);
	return targets->handles.count ? *list_last(&targets->handles) : -1;
}

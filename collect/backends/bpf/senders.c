#include "collect/backends/bpf/senders.h"

#include "collect/unwind/mappings.h"
#include "collect/unwind/proc_maps.h"

enum {
	MAX_PROCESSES = 16,
	FIRST_DESCRIPTORS = 32, /* an event loop is made early */
};

static bool has_event_loop(pid_t pid)
{
	for (int descriptor = 0; descriptor < FIRST_DESCRIPTORS; descriptor++) {
		AUTO_FREE char *link = format_string("/proc/%d/fd/%d", pid, descriptor);
		AUTO_FREE char *target = path_behind(link);

		if (!strcmp(target, "anon_inode:[eventpoll]"))
			return true;
	}
	return false;
}

/* Where a runtime's own source lists every task, its tasks tell more. */
static void note_runtime(void *has_runtime, struct module *module, uint64_t bias)
{
	if (runtime_of(module) && !runtime_of(module)->has_only_tasks)
		*(bool *)has_runtime = true;
}

bool wants_senders(const struct backend_input *input)
{
	const struct ids *pids = &input->targets->pids;
	bool has_runtime = false;

	if (input->options->command || input->options->live || input->options->kernel_only)
		return false;
	for (size_t i = 0; i < MIN(pids->count, MAX_PROCESSES) && !has_runtime; i++)
		if (has_event_loop(pids->at[i]))
			code_map_each_file(&input->raw->unwinder.code, pids->at[i], note_runtime,
					   &has_runtime);
	return has_runtime;
}

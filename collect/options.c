/* What the command line needs of the collector, even in a build that leaves that out. */
#include "collect/collect.h"

const char *const hook_names[HOOK_COUNT] = { "automatic", "resume-tp", "kprobe", "switch-out" };
const char *const backend_names[BACKEND_COUNT] = { "automatic", "bpf", "perf", "proc" };

void collect_options_free(struct collect_options *options)
{
	free(options->pids.at);
	free(options->tids.at);
	free(options->names.at);
	free(options->event_lists.at);
	free(options->events.at);
}

/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Which processes hold a language's runtime. User space finds that out, and fills the map. */
#pragma once

#include "bpf/state.h"

MAP(runtime_configs, BPF_MAP_TYPE_LRU_HASH, __u32, struct runtime_config, 4096); /* by process */

static __always_inline const struct runtime_config *runtime_config_of(__u32 pid)
{
	return control.has_runtimes ? bpf_map_lookup_elem(&runtime_configs, &pid) : NULL;
}

/* Puts the config of the stack's process into the scratch slot. Returns the runtime's id. */
static __always_inline enum runtime_id select_runtime(struct scratch *scratch)
{
	const struct runtime_config *config = runtime_config_of(scratch->stack.head.pid);
	struct runtime_config *selected = &scratch->runtime.walk.config;

	selected->runtime = RUNTIME_NONE;
	if (config)
		bpf_probe_read_kernel(selected, sizeof(*selected), config);
	return selected->runtime;
}

/* Sends the slot's code record, whose runtime, id, words and texts are filled in. */
static __always_inline void send_code(struct scratch *scratch)
{
	struct code_record *record = &scratch->runtime.code;

	record->type = RECORD_CODE;
	record->pid = scratch->stack.head.pid;
	if (send_record(record, sizeof(*record), false))
		mark_sent(record->id);
}

/* A forked process has its parent's runtime at the same addresses. */
static __always_inline void inherit_runtime(__u32 parent_pid, __u32 pid)
{
	const struct runtime_config *config = runtime_config_of(parent_pid);

	if (config)
		bpf_map_update_elem(&runtime_configs, &pid, config, BPF_ANY);
	else if (control.has_runtimes)
		bpf_map_delete_elem(&runtime_configs, &pid);
}

/* User space looks for a runtime in it: at once if it is likely to have one, else soon. */
static __always_inline void announce_process(__u32 pid, struct task_struct *task)
{
	struct process_record record = { RECORD_PROCESS, pid };

	if (control.has_runtimes)
		bpf_map_delete_elem(&runtime_configs, &pid);
	send_record(&record, sizeof(record), is_interpreter_name(task->comm[0], task->comm[1]));
}

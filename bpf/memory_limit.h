/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* In a cgroup whose memory is full, each page that is read pushes another out of the cache. */
#pragma once

#include "bpf/state.h"

enum {
	MAX_LIMIT_DEPTH = 6,
	/* Reclaim frees pages in batches, so a full cgroup stays a little below its limit. */
	FULL_PERCENT = 95,
};

__noinline int is_at_memory_limit(__u64 task)
{
	struct css_set *set = BPF_CORE_READ((struct task_struct *)task, cgroups);
	struct mem_cgroup *group = NULL;

	if (!bpf_core_enum_value_exists(enum cgroup_subsys_id, memory_cgrp_id) ||
	    !bpf_core_field_exists(group->memory.high))
		return false;
	/* A controller's state is the first member of its own struct. */
	bpf_probe_read_kernel(&group, sizeof(void *),
			      (char *)set + bpf_core_field_offset(set->subsys) +
				      bpf_core_enum_value(enum cgroup_subsys_id, memory_cgrp_id) *
					      sizeof(void *));

	struct page_counter *counter =
		(void *)((char *)group + bpf_core_field_offset(group->memory));

	for (int depth = 0; group && counter && depth < MAX_LIMIT_DEPTH; depth++) {
		__u64 pages = (__u64)BPF_CORE_READ(counter, usage.counter) * 100 / FULL_PERCENT;
		__u64 high = BPF_CORE_READ(counter, high);

		if (pages >= BPF_CORE_READ(counter, max) || (high && pages >= high))
			return true;
		counter = BPF_CORE_READ(counter, parent);
	}
	return false;
}

/* Outside a system call, a thread waits for the disk in a page fault. */
static __always_inline bool may_read_file(__u64 call)
{
	return call == __NR_read || call == __NR_pread64 || call == __NR_readv ||
	       call == __NR_preadv || call == __NR_sendfile || (__s64)call < 0;
}

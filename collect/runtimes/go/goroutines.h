/* The goroutines of a running process. */
#pragma once

#include "collect/runtimes/go/layout.h"
#include "collect/tasks/source.h"

extern const struct task_source goroutines;

/* The part of its `open` that needs no file. The table's bytes must outlive the process. */
enum opening goroutines_open(struct task_process *process, struct go_table table,
			     struct remote_range module_section);
/* For tests. Valid once it is open. */
const struct go_layout *goroutines_layout(const struct task_process *process);

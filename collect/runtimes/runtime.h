/*
 * What a language's runtime adds to a recording. All hooks but `is_in` are optional.
 *
 * The life cycle:
 *  1. A traced process is new to us, or has a new program. `is_in` is asked of each file of code
 *     that it maps, once for each file.
 *  2. `attach` learns the addresses and offsets in that process. If it sets process->config, the
 *     kernel programs get that, and hand it on to forked children.
 *  3. Stacks are taken. An `interpreter` has a list of frames of its own: the kernel gives each an
 *     id, and the first time sends a code record, which becomes a name, a file and a line. The
 * frames of a `jit` are on the native stack. Those of a thread that still waits are read in user
 * space.
 *  4. `tick` runs now and then, for a runtime that samples from outside. Its `task_sources` are
 *     sampled by collect/tasks/.
 *  5. `finish` runs at the end, while the processes still live.
 *
 * Whatever a runtime cannot do, it says through runtimes_note().
 */
#pragma once

#include "bpf/shared/interpreted.h"
#include "bpf/shared/step.h"
#include "collect/symbols/module.h"
#include "core/util/text.h"

struct interpreter;
struct jit_runtime;
struct runtimes;
struct task_source;

enum {
	MAX_TASK_SOURCES = 2,
};

/* A traced process that holds a runtime. It stays at its address while it lives. */
struct runtime_process {
	uint32_t pid;
	const struct runtime *runtime;
	struct module *module; /* the file that holds it */
	uint64_t bias;	       /* from that file's addresses to the process's */
	bool attached;
	struct runtime_config config; /* RUNTIME_NONE keeps it from the kernel */
	void *state;		      /* the runtime's own */
};

typedef void function_fn(void *context, const char *name, uint64_t start, uint64_t size);

struct runtime {
	const char *name;
	/* Whether this file is the runtime, or has it linked in. */
	bool (*is_in)(struct module *module);

	/* For an address in that file which has no unwind tables. The rule is by frame pointer
	 * until it is changed. */
	void (*find_rule)(struct module *module, uint64_t address, struct rule *rule);
	/* The names must live as long as the module's Elf. */
	void (*list_functions)(struct module *module, function_fn *take, void *context);

	const struct jit_runtime *jit; /* see jit.h */

	/* Returns false if the runtime has yet to start up, and is then called again later. */
	bool (*attach)(struct runtimes *runtimes, struct runtime_process *process);

	const struct interpreter *interpreter;			  /* see interpreter.h */
	const struct task_source *task_sources[MAX_TASK_SOURCES]; /* see collect/tasks/source.h */
	bool has_only_tasks; /* all its work is done in them, and none in callbacks */

	/* These run only once a process has been attached. The first returns when it is due again,
	 * or UINT64_MAX; it may also be called earlier. */
	uint64_t (*tick)(struct runtimes *runtimes, uint64_t now_ns);
	void (*finish)(struct runtimes *runtimes, uint64_t end_ns);
	void (*free_state)(void *state); /* runtimes->states[id] */
};

extern const struct runtime go_runtime, java_runtime, node_runtime;

/* By id. An entry may be NULL. */
extern const struct runtime *const all_runtimes[RUNTIME_COUNT];

/* NULL for a file that holds none. */
const struct runtime *runtime_of(struct module *module);
enum runtime_id runtime_id_of(const struct runtime *runtime);

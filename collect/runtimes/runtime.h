/* What a language's runtime adds to unwinding and naming. All of a runtime's functions but the
 * first are optional. */
#pragma once

#include "bpf/shared/step.h"
#include "collect/symbols/module.h"
#include "core/util/text.h"

struct jit_code;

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

	/* For generated code. The first learns what it needs while the process lives. */
	void (*meet)(struct jit_code *code, struct module *module, uint64_t bias);
	void (*find_jit_rule)(struct jit_code *code, uint64_t address, struct rule *rule);
	bool (*add_tag_name)(struct text *text, const struct jit_code *code, uint64_t tag);
	void (*add_jit_name)(struct text *text, struct slice in_map);
	bool (*ask_for_map)(struct jit_code *code, struct error *error);
	const char *map_advice;
};

extern const struct runtime go_runtime, java_runtime, node_runtime;

/* NULL for a file that holds none. */
const struct runtime *runtime_of(struct module *module);

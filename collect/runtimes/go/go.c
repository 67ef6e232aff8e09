/*
 * Go, from 1.18 on. Its function table gives the names and frame sizes for threads' stacks.
 * Parked goroutines have no thread, so they are sampled from outside: see goroutines.c.
 */
#include "bpf/shared/arch.h"
#include "collect/runtimes/go/goroutines.h"
#include "collect/runtimes/go/table.h"
#include "collect/runtimes/runtime.h"

/* These leave the goroutine's stack for good, or start a thread's own. */
static const char leaving_functions[] =
	"runtime.mcall runtime.morestack runtime.clone runtime.rt0_go";

static bool open_table(struct module *module, struct go_table *table_ret)
{
	return go_table_of_module(module, table_ret) && table_ret->header.text_start;
}

static void list_functions(struct module *module, function_fn *take, void *context)
{
	struct go_table table;

	if (!open_table(module, &table))
		return;
	for (uint64_t i = 0; i < table.header.function_count; i++) {
		struct go_function function = go_function_at_index(&table, i);

		take(context, function.name, function.start, function.end - function.start);
	}
}

/* A function that calls nothing keeps no frame pointer, so that would skip its caller. */
static struct rule go_frame_rule(int32_t size)
{
	if (HAS_LINK_REGISTER)
		return (struct rule){ .kind = RULE_FROM_SP,
				      .cfa_offset = size,
				      .return_offset = -size };
	return (struct rule){ .kind = RULE_FROM_SP,
			      .cfa_offset = size - FRAME_RETURN_OFFSET,
			      .return_offset = FRAME_RETURN_OFFSET,
			      .fp_offset = size ? FRAME_FP_OFFSET : 0 };
}

static void find_rule(struct module *module, uint64_t address, struct rule *rule)
{
	struct go_table table;
	struct go_function function;

	if (!open_table(module, &table) || !go_function_at_address(&table, address, &function))
		return;

	int32_t size = go_frame_size(&function, address);

	if (function.is_root || slice_matches(slice_of(function.name), leaving_functions))
		*rule = (struct rule){ .kind = RULE_ROOT };
	else if (function.writes_sp) /* on arm64, no frame pointer leads to the stack pointer */
		rule->kind = HAS_LINK_REGISTER ? RULE_COMPLEX : RULE_SWITCH;
	else if (size >= 0 && size < INT32_MAX / 2)
		*rule = go_frame_rule(size);
}

const struct runtime go_runtime = {
	.name = "Go",
	.is_in = module_is_go,
	.find_rule = find_rule,
	.list_functions = list_functions,
	.task_sources = { &goroutines },
	.has_only_tasks = true,
};

#include "collect/runtimes/runtime.h"

const struct runtime *runtime_of(struct module *module)
{
	static const struct runtime *const runtimes[] = { &go_runtime, &java_runtime,
							  &node_runtime };

	for (size_t i = 0;
	     !module->runtime_is_known && module_elf(module) && i < ARRAY_SIZE(runtimes); i++)
		if (runtimes[i]->is_in(module))
			module->runtime = runtimes[i];
	module->runtime_is_known = module_elf(module);
	return module->runtime;
}

#include "collect/unwind/epilogue.h"

enum {
	TRAMPOLINE_BYTES = 8,
};

/* Of the code without tables, only the kernel's signal trampoline is known here. */
bool epilogue_rule(struct module *module, uint64_t next, bool after_call, struct rule *rule_ret)
{
	uint64_t trampoline =
		strcmp(module->name, "[vdso]") ? 0 : module_export(module, "__kernel_rt_sigreturn");

	if (!trampoline || next - trampoline > TRAMPOLINE_BYTES)
		return false;
	*rule_ret = (struct rule){ .kind = RULE_SIGNAL };
	return true;
}

bool epilogue_lacks_decoder(void)
{
	return false;
}

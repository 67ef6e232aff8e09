#include "collect/unwind/learn_rule.h"

#include "collect/runtimes/runtime.h"
#include "collect/unwind/cfi.h"
#include "collect/unwind/epilogue.h"

enum {
	/* The dynamic loader's entry code has no unwind information, and is no longer than this. */
	ENTRY_CODE_BYTES = 96,
	LANDING_PAD_BYTES = 4, /* endbr64, or bti */
};

/* An entry point says that it has no caller only after its landing pad. */
static bool is_before_root(struct module *module, uint64_t address)
{
	if (address != module->entry)
		return false;

	AUTO_FREE Dwarf_Frame *next = module_frame(module, address + LANDING_PAD_BYTES);

	return next && cfi_reduce(next).kind == RULE_ROOT;
}

/* makecontext() makes the start of a function a return address, which no call precedes. */
static bool is_before_context_start(struct module *module, uint64_t address)
{
	AUTO_FREE Dwarf_Frame *next = module_frame(module, address + 1);

	return next && starts_with(module->name, "libc.");
}

void learn_rule(struct location *location, bool at_instruction)
{
	struct module *module = location->module;
	AUTO_FREE Dwarf_Frame *frame = module_frame(module, location->address);

	/* glibc's clone ends its unwind information right before the system call. */
	if (!frame && at_instruction && starts_with(module->name, "libc")) {
		uint64_t before = location->address - SYSCALL_INSTRUCTION_SIZE - 1;

		frame = module_frame(module, before);
		location->returns_from_clone = frame;
		if (frame)
			location->address = before;
	}

	bool in_loaders_start = !frame && module->entry && starts_with(module->name, "ld-") &&
				location->address - module->entry < ENTRY_CODE_BYTES;

	bool starts_context =
		!frame && !at_instruction && is_before_context_start(module, location->address);

	location->address += starts_context;
	if (in_loaders_start || starts_context || is_before_root(module, location->address))
		location->rule = (struct rule){ .kind = RULE_ROOT };
	else if (frame)
		location->rule = cfi_reduce(frame);
	else if (runtime_of(module) && runtime_of(module)->find_rule)
		runtime_of(module)->find_rule(module, location->address, &location->rule);
	else if (!epilogue_rule(module, location->address + !at_instruction, !at_instruction,
				&location->rule)) {
		location->rule = frame_pointer_rule();
		location->lacks_tables = true;
	}
}

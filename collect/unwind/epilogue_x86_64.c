#include <Zydis/Zydis.h>

#include "collect/unwind/epilogue.h"
#include "core/util/hashmap.h"

enum {
	MAX_INSTRUCTIONS = 4000,
	WORD = 8,
	NO_CALL = INT32_MIN,
};

/* One way through the function. Offsets count from the register that the rule will start at. */
struct route {
	uint64_t address;
	enum rule_kind base;
	int64_t sp, sp_at_call;
	int64_t fp_slot;
	bool restores_fp, changes_fp;
};

enum progress {
	GO_ON,
	RETURNED,
	DEAD_END,
};

struct instruction {
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool decode(struct module *module, uint64_t address, struct instruction *instruction_ret)
{
	uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(
		&decoder, bytes, module_read_code(module, address, bytes, sizeof(bytes)),
		&instruction_ret->decoded, instruction_ret->operands));
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister wanted)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value) ==
		       wanted;
}

static bool writes(const struct instruction *instruction, ZydisRegister wanted)
{
	for (size_t i = 0; i < instruction->decoded.operand_count; i++)
		if (instruction->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
		    is_register(&instruction->operands[i], wanted))
			return true;
	return false;
}

static enum progress rebase_on_fp(struct route *route, int64_t offset)
{
	route->base = RULE_FROM_FP;
	route->sp = offset;
	route->sp_at_call = NO_CALL;
	return route->changes_fp ? DEAD_END : GO_ON;
}

static void pop(struct route *route, bool into_fp)
{
	if (into_fp) {
		route->fp_slot = route->sp;
		route->restores_fp = true;
	}
	route->sp += WORD;
}

static enum progress move_stack_pointer(struct route *route, const struct instruction *instruction)
{
	const ZydisDecodedOperand *source = &instruction->operands[1];
	ZydisMnemonic mnemonic = instruction->decoded.mnemonic;

	if ((mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) &&
	    source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		route->sp +=
			mnemonic == ZYDIS_MNEMONIC_ADD ? source->imm.value.s : -source->imm.value.s;
		return GO_ON;
	}
	if (mnemonic == ZYDIS_MNEMONIC_MOV && is_register(source, ZYDIS_REGISTER_RBP))
		return rebase_on_fp(route, 0);
	if (mnemonic == ZYDIS_MNEMONIC_LEA && source->mem.base == ZYDIS_REGISTER_RBP &&
	    !source->mem.index)
		return rebase_on_fp(route, source->mem.disp.value);
	return DEAD_END;
}

static enum progress follow(struct route *route, const struct instruction *instruction)
{
	switch (instruction->decoded.mnemonic) {
	case ZYDIS_MNEMONIC_RET:
		/* With nothing popped since a call, that call never returns, and this is the next
		 * function. */
		return route->sp == route->sp_at_call || route->sp < 0 ? DEAD_END : RETURNED;
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_INT3:
		return DEAD_END;
	case ZYDIS_MNEMONIC_CALL:
		route->sp_at_call = route->sp_at_call == NO_CALL
					    ? route->sp
					    : MAX(route->sp, route->sp_at_call);
		return GO_ON;
	case ZYDIS_MNEMONIC_PUSH:
		route->sp -= WORD;
		return GO_ON;
	case ZYDIS_MNEMONIC_POP:
		/* Below where we began lies only what a function that we jumped to has pushed. */
		pop(route,
		    is_register(instruction->operands, ZYDIS_REGISTER_RBP) && route->sp >= 0);
		return GO_ON;
	case ZYDIS_MNEMONIC_LEAVE:
		if (rebase_on_fp(route, 0) == DEAD_END)
			return DEAD_END;
		pop(route, true);
		return GO_ON;
	default:
		route->changes_fp |= writes(instruction, ZYDIS_REGISTER_RBP);
		return writes(instruction, ZYDIS_REGISTER_RSP)
			       ? move_stack_pointer(route, instruction)
			       : GO_ON;
	}
}

static bool find_return(struct module *module, struct route first, struct route *route_ret)
{
	AUTO_FREE LIST(struct route) routes = {};
	AUTO_HASHMAP struct hashmap seen = {};
	struct instruction instruction;

	list_add(&routes, first);
	for (size_t turn = 0; turn < routes.count && turn < MAX_INSTRUCTIONS; turn++) {
		struct route route = routes.at[turn];
		ZyanU64 target;

		if (hashmap_get(&seen, route.address) ||
		    !decode(module, route.address, &instruction))
			continue;
		hashmap_set(&seen, route.address, 1);

		enum progress progress = follow(&route, &instruction);
		ZydisInstructionCategory category = instruction.decoded.meta.category;
		uint64_t address = route.address;

		*route_ret = route;
		if (progress == RETURNED)
			return true;
		route.address += instruction.decoded.length;
		if (progress == GO_ON && category != ZYDIS_CATEGORY_UNCOND_BR)
			list_add(&routes, route);
		if ((category == ZYDIS_CATEGORY_COND_BR || category == ZYDIS_CATEGORY_UNCOND_BR) &&
		    instruction.operands->type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
		    ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(
			    &instruction.decoded, instruction.operands, address, &target))) {
			route.address = target;
			list_add(&routes, route);
		}
	}
	return false;
}

static bool code_is(struct module *module, uint64_t address, const char *expected, size_t size)
{
	char bytes[16];

	return module_read_code(module, address, bytes, size) == size &&
	       !memcmp(bytes, expected, size);
}

/* musl starts a process as exit(main()), and a thread as pthread_exit(start()). */
static bool exits_with_result(struct module *module, uint64_t next)
{
	static const char pass_int_and_call[] = { '\x89', '\xc7', '\xe8' },
			  pass_pointer_and_call[] = { '\x48', '\x89', '\xc7', '\xe8' };

	return code_is(module, next, pass_int_and_call, sizeof(pass_int_and_call)) ||
	       code_is(module, next, pass_pointer_and_call, sizeof(pass_pointer_and_call));
}

bool epilogue_rule(struct module *module, uint64_t next, bool after_call, struct rule *rule_ret)
{
	static const char call_rt_sigreturn[] = { '\x48', '\xc7', '\xc0', 15,	 0,
						  0,	  0,	  '\x0f', '\x05' };
	struct route route = { next, RULE_FROM_SP, .sp_at_call = after_call ? 0 : NO_CALL };

	if (code_is(module, next, call_rt_sigreturn, sizeof(call_rt_sigreturn))) {
		*rule_ret = (struct rule){ .kind = RULE_SIGNAL };
		return true;
	}
	if (!find_return(module, route, &route) || route.sp > INT32_MAX - WORD) {
		*rule_ret = (struct rule){ .kind = RULE_ROOT };
		return after_call && exits_with_result(module, next) &&
		       slice_matches(slice_of(module->name), "ld-musl-* libc.so libc.musl-*");
	}

	int32_t cfa = (int32_t)route.sp + WORD;

	*rule_ret =
		(struct rule){ .kind = route.base,
			       .cfa_offset = cfa,
			       .return_offset = -WORD,
			       .fp_offset = route.restores_fp ? (int32_t)route.fp_slot - cfa : 0 };
	return true;
}

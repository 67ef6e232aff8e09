#include <capstone/capstone.h>

#include "collect/unwind/decoder.h"

static bool is_sp(unsigned name)
{
	return name == X86_REG_RSP || name == X86_REG_ESP || name == X86_REG_SP ||
	       name == X86_REG_SPL;
}

static bool is_fp(unsigned name)
{
	return name == X86_REG_RBP || name == X86_REG_EBP || name == X86_REG_BP ||
	       name == X86_REG_BPL;
}

static bool writes(csh decoder, const cs_insn *decoded, bool is_wanted(unsigned name))
{
	cs_regs read, written;
	uint8_t read_count, written_count = 0;

	cs_regs_access(decoder, decoded, read, &read_count, written, &written_count);
	for (size_t i = 0; i < written_count; i++)
		if (is_wanted(written[i]))
			return true;
	return false;
}

static enum operation write_to_sp(const cs_insn *decoded, int64_t *offset_ret)
{
	const cs_x86_op *source = &decoded->detail->x86.operands[1];

	if ((decoded->id == X86_INS_ADD || decoded->id == X86_INS_SUB) &&
	    source->type == X86_OP_IMM) {
		*offset_ret = decoded->id == X86_INS_ADD ? source->imm : -source->imm;
		return OPERATION_ADD_TO_SP;
	}
	if (decoded->id == X86_INS_MOV && source->type == X86_OP_REG && is_fp(source->reg))
		return OPERATION_SP_FROM_FP;
	if (decoded->id == X86_INS_LEA && source->mem.base == X86_REG_RBP && !source->mem.index) {
		*offset_ret = source->mem.disp;
		return OPERATION_SP_FROM_FP;
	}
	return OPERATION_LOSE_SP;
}

static enum operation operation_of(csh decoder, const cs_insn *decoded, int64_t *offset_ret)
{
	switch (decoded->id) {
	case X86_INS_CALL:
		return OPERATION_CALL;
	case X86_INS_RET:
		return OPERATION_RETURN;
	case X86_INS_JMP:
	case X86_INS_LJMP:
		return OPERATION_JUMP;
	case X86_INS_HLT:
	case X86_INS_UD2:
	case X86_INS_INT3:
		return OPERATION_TRAP;
	case X86_INS_PUSH:
		return OPERATION_PUSH;
	case X86_INS_POP:
		return OPERATION_POP;
	case X86_INS_LEAVE:
		return OPERATION_LEAVE;
	default:
		if (cs_insn_group(decoder, decoded, X86_GRP_BRANCH_RELATIVE))
			return OPERATION_BRANCH;
		return writes(decoder, decoded, is_sp) ? write_to_sp(decoded, offset_ret)
						       : OPERATION_OTHER;
	}
}

/* Opening a decoder builds its tables, so one serves the whole run. */
static csh the_decoder(void)
{
	static csh decoder;

	if (!decoder && (cs_open(CS_ARCH_X86, CS_MODE_64, &decoder) ||
			 cs_option(decoder, CS_OPT_DETAIL, CS_OPT_ON)))
		out_of_memory();
	return decoder;
}

bool decode_instruction(const uint8_t *bytes, size_t size, uint64_t address,
			struct instruction *instruction_ret)
{
	csh decoder = the_decoder();
	cs_detail detail = {};
	cs_insn decoded = { .detail = &detail };

	if (!cs_disasm_iter(decoder, &bytes, &size, &address, &decoded))
		return false;
	*instruction_ret = (struct instruction){ .length = decoded.size,
						 .writes_fp = writes(decoder, &decoded, is_fp) };
	instruction_ret->operation = operation_of(decoder, &decoded, &instruction_ret->offset);
	if ((instruction_ret->operation == OPERATION_JUMP ||
	     instruction_ret->operation == OPERATION_BRANCH) &&
	    detail.x86.operands->type == X86_OP_IMM)
		instruction_ret->target = detail.x86.operands->imm;
	return true;
}

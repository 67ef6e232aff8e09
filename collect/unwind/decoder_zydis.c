#include <Zydis/Zydis.h>

#include "collect/unwind/decoder.h"

struct decoded {
	ZydisDecodedInstruction head;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister wanted)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value) ==
		       wanted;
}

static bool writes(const struct decoded *decoded, ZydisRegister wanted)
{
	for (size_t i = 0; i < decoded->head.operand_count; i++)
		if (decoded->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
		    is_register(&decoded->operands[i], wanted))
			return true;
	return false;
}

static enum operation write_to_sp(const struct decoded *decoded, int64_t *offset_ret)
{
	const ZydisDecodedOperand *source = &decoded->operands[1];
	ZydisMnemonic mnemonic = decoded->head.mnemonic;

	if ((mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) &&
	    source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		*offset_ret =
			mnemonic == ZYDIS_MNEMONIC_ADD ? source->imm.value.s : -source->imm.value.s;
		return OPERATION_ADD_TO_SP;
	}
	if (mnemonic == ZYDIS_MNEMONIC_MOV && is_register(source, ZYDIS_REGISTER_RBP))
		return OPERATION_SP_FROM_FP;
	if (mnemonic == ZYDIS_MNEMONIC_LEA && source->mem.base == ZYDIS_REGISTER_RBP &&
	    !source->mem.index) {
		*offset_ret = source->mem.disp.value;
		return OPERATION_SP_FROM_FP;
	}
	return OPERATION_LOSE_SP;
}

static enum operation operation_of(const struct decoded *decoded, int64_t *offset_ret)
{
	switch (decoded->head.mnemonic) {
	case ZYDIS_MNEMONIC_CALL:
		return OPERATION_CALL;
	case ZYDIS_MNEMONIC_RET:
		return OPERATION_RETURN;
	case ZYDIS_MNEMONIC_JMP:
		return OPERATION_JUMP;
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_INT3:
		return OPERATION_TRAP;
	case ZYDIS_MNEMONIC_PUSH:
		return OPERATION_PUSH;
	case ZYDIS_MNEMONIC_POP:
		return OPERATION_POP;
	case ZYDIS_MNEMONIC_LEAVE:
		return OPERATION_LEAVE;
	default:
		if (decoded->head.meta.category == ZYDIS_CATEGORY_COND_BR)
			return OPERATION_BRANCH;
		return writes(decoded, ZYDIS_REGISTER_RSP) ? write_to_sp(decoded, offset_ret)
							   : OPERATION_OTHER;
	}
}

bool decode_instruction(const uint8_t *bytes, size_t size, uint64_t address,
			struct instruction *instruction_ret)
{
	struct decoded decoded;
	ZydisDecoder decoder;
	ZyanU64 target;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(
		    ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded.head, decoded.operands)))
		return false;
	*instruction_ret =
		(struct instruction){ .length = decoded.head.length,
				      .writes_fp = writes(&decoded, ZYDIS_REGISTER_RBP) };
	instruction_ret->operation = operation_of(&decoded, &instruction_ret->offset);
	if ((instruction_ret->operation == OPERATION_JUMP ||
	     instruction_ret->operation == OPERATION_BRANCH) &&
	    decoded.operands->type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
	    ZYAN_SUCCESS(
		    ZydisCalcAbsoluteAddress(&decoded.head, decoded.operands, address, &target)))
		instruction_ret->target = target;
	return true;
}

#include "collect/unwind/cfi.h"

#include <dwarf.h>

/* libdw's description of where a caller's register is. It may point into itself. */
struct saved_register {
	Dwarf_Op storage[3], *operations;
	size_t count;
};

static bool find_saved(Dwarf_Frame *frame, int number, struct saved_register *saved_ret)
{
	return !dwarf_frame_register(frame, number, saved_ret->storage, &saved_ret->operations,
				     &saved_ret->count);
}

static bool is_undefined(const struct saved_register *saved)
{
	return !saved->count && saved->operations;
}

static bool fits_rule(Dwarf_Word offset)
{
	return (int64_t)offset == (int32_t)offset;
}

static bool offset_from_cfa(const struct saved_register *saved, __s32 *offset_ret)
{
	if (saved->count != 2 || saved->operations[0].atom != DW_OP_call_frame_cfa ||
	    saved->operations[1].atom != DW_OP_plus_uconst ||
	    !fits_rule(saved->operations[1].number))
		return false;
	*offset_ret = (int32_t)saved->operations[1].number;
	return true;
}

/* Only an unbroken run counts: a gap may hold a variable. */
static unsigned count_saved_words(Dwarf_Frame *frame, int32_t return_offset)
{
	unsigned slots = 0;

	for (int number = 0; number < REGISTER_COUNT; number++) {
		struct saved_register saved;
		__s32 offset;
		if (!(CALLEE_SAVED_REGISTERS >> number & 1) || !find_saved(frame, number, &saved) ||
		    !offset_from_cfa(&saved, &offset))
			continue;
		int64_t slot = ((int64_t)offset - return_offset) * SAVED_WORDS_DIRECTION / 8;
		if (slot > 0 && slot < FRAME_HASH_WORDS)
			slots |= 1U << (slot - 1);
	}
	return __builtin_ctz(~slots);
}

struct rule frame_pointer_rule(void)
{
	return (struct rule){ .kind = RULE_FROM_FP,
			      .cfa_offset = FRAME_CFA_OFFSET,
			      .return_offset = FRAME_RETURN_OFFSET,
			      .fp_offset = FRAME_FP_OFFSET };
}

struct rule cfi_reduce(Dwarf_Frame *frame)
{
	struct rule rule = { .kind = RULE_COMPLEX };
	struct saved_register return_address, fp;
	Dwarf_Op *cfa;
	size_t count;
	bool is_signal;
	int return_column = dwarf_frame_info(frame, NULL, NULL, &is_signal);

	if (return_column < 0 || !find_saved(frame, return_column, &return_address) ||
	    !find_saved(frame, REGISTER_FP, &fp))
		return rule;
	if (is_undefined(&return_address))
		return (struct rule){ .kind = RULE_ROOT };
	if (dwarf_frame_cfa(frame, &cfa, &count) || !count)
		return rule;
	if (is_signal) {
		if (count == 2 && cfa[0].atom == DW_OP_breg0 + REGISTER_SP &&
		    cfa[0].number == SIGNAL_SP_OFFSET && cfa[1].atom == DW_OP_deref)
			rule.kind = RULE_SIGNAL;
		return rule;
	}
	if (count != 1 || cfa->atom != DW_OP_bregx || !fits_rule(cfa->number2) ||
	    (cfa->number != REGISTER_SP && cfa->number != REGISTER_FP) ||
	    ((return_address.count || !HAS_LINK_REGISTER) &&
	     !offset_from_cfa(&return_address, &rule.return_offset)) ||
	    (fp.count && !offset_from_cfa(&fp, &rule.fp_offset)))
		return rule;
	rule.kind = cfa->number == REGISTER_SP ? RULE_FROM_SP : RULE_FROM_FP;
	rule.cfa_offset = (int32_t)cfa->number2;
	rule.saved_words = count_saved_words(frame, rule.return_offset);
	return rule;
}

static enum step_result recover(const struct saved_register *saved,
				const struct expression_context *context, uint64_t *value_ret)
{
	uint8_t last = saved->operations[saved->count - 1].atom;
	enum step_result result =
		expression_evaluate(saved->operations, saved->count, context, value_ret);
	__u64 word;

	if (result != STEP_MOVED || last == DW_OP_stack_value || last == DW_OP_regx)
		return result;
	if (!context->reader->read(context->reader->memory, *value_ret, &word))
		return STEP_UNREADABLE;
	*value_ret = word;
	return STEP_MOVED;
}

enum step_result cfi_step(Dwarf_Frame *frame, struct registers *registers,
			  const struct memory_reader *reader)
{
	struct expression_context context = { registers, reader, 0 };
	struct registers caller = *registers;
	struct saved_register saved;
	Dwarf_Op *cfa;
	size_t count;
	int return_column = dwarf_frame_info(frame, NULL, NULL, &caller.at_instruction);

	if (return_column < 0 || !find_saved(frame, return_column, &saved))
		return STEP_STUCK;
	if (is_undefined(&saved))
		return STEP_ROOT;
	bool in_link = HAS_LINK_REGISTER && !saved.count && registers->known >> REGISTER_LINK & 1;
	if ((!saved.count && !in_link) || dwarf_frame_cfa(frame, &cfa, &count))
		return STEP_STUCK;

	enum step_result result = expression_evaluate(cfa, count, &context, &context.cfa);

	caller.values[REGISTER_PC] = registers->values[REGISTER_LINK];
	if (result == STEP_MOVED && !in_link)
		result = recover(&saved, &context, &caller.values[REGISTER_PC]);
	if (result != STEP_MOVED)
		return result;

	/* Not libdw's defaults: 0.188 takes rbx for undefined and rax for preserved. */
	caller.known &= CALLEE_SAVED_REGISTERS;
	for (int number = 0; number < REGISTER_PC; number++) {
		if (!find_saved(frame, number, &saved) || !saved.count)
			continue;
		caller.known &= ~(1ULL << number);
		if (recover(&saved, &context, &caller.values[number]) == STEP_MOVED)
			caller.known |= 1ULL << number;
	}
	if (!(caller.known & 1ULL << REGISTER_SP))
		caller.values[REGISTER_SP] = context.cfa;
	caller.known |= 1ULL << REGISTER_SP | 1ULL << REGISTER_PC;
	caller.values[REGISTER_PC] &= CODE_ADDRESS_MASK;
	if (!caller.values[REGISTER_PC])
		return STEP_STUCK;
	*registers = caller;
	return STEP_MOVED;
}

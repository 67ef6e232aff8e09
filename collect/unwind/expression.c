#include <dwarf.h>

#include "collect/unwind/cfi.h"

enum {
	MAX_OPERANDS = 64,
};

/* Once `result` records a fault, later operations do no harm. */
struct machine {
	uint64_t stack[MAX_OPERANDS];
	size_t depth;
	enum step_result result;
};

static void stop(struct machine *machine, enum step_result result)
{
	if (machine->result == STEP_MOVED)
		machine->result = result;
}

static void push(struct machine *machine, uint64_t value)
{
	if (machine->depth == MAX_OPERANDS)
		stop(machine, STEP_STUCK);
	else
		machine->stack[machine->depth++] = value;
}

static uint64_t pop(struct machine *machine)
{
	if (machine->depth)
		return machine->stack[--machine->depth];
	stop(machine, STEP_STUCK);
	return 0;
}

static void push_register(struct machine *machine, const struct registers *registers,
			  uint64_t number, uint64_t offset)
{
	if (number < REGISTER_COUNT && registers->known >> number & 1)
		push(machine, registers->values[number] + offset);
	else
		stop(machine, STEP_STUCK);
}

static uint64_t combine(struct machine *machine, uint8_t atom, uint64_t a, uint64_t b)
{
	switch (atom) {
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_eq:
		return a == b;
	case DW_OP_ne:
		return a != b;
	case DW_OP_ge:
		return (int64_t)a >= (int64_t)b;
	case DW_OP_gt:
		return (int64_t)a > (int64_t)b;
	case DW_OP_le:
		return (int64_t)a <= (int64_t)b;
	case DW_OP_lt:
		return (int64_t)a < (int64_t)b;
	default:
		stop(machine, STEP_STUCK);
		return 0;
	}
}

static void run(struct machine *machine, const Dwarf_Op *operation,
		const struct expression_context *context)
{
	__u64 top = 0;

	switch (operation->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		push(machine, operation->atom - DW_OP_lit0);
		break;
	case DW_OP_const1u ... DW_OP_consts:
		push(machine, operation->number);
		break;
	case DW_OP_breg0 ... DW_OP_breg31:
		push_register(machine, context->registers, operation->atom - DW_OP_breg0,
			      operation->number);
		break;
	case DW_OP_bregx:
		push_register(machine, context->registers, operation->number, operation->number2);
		break;
	case DW_OP_regx:
		push_register(machine, context->registers, operation->number, 0);
		break;
	case DW_OP_call_frame_cfa:
		push(machine, context->cfa);
		break;
	case DW_OP_plus_uconst:
		push(machine, pop(machine) + operation->number);
		break;
	case DW_OP_deref:
		if (!context->reader->read(context->reader->memory, pop(machine), &top))
			stop(machine, STEP_UNREADABLE);
		push(machine, top);
		break;
	case DW_OP_dup:
		top = pop(machine);
		push(machine, top);
		push(machine, top);
		break;
	case DW_OP_drop:
		pop(machine);
		break;
	case DW_OP_nop:
	case DW_OP_stack_value:
		break;
	default:
		top = pop(machine);
		push(machine, combine(machine, operation->atom, pop(machine), top));
	}
}

enum step_result expression_evaluate(const Dwarf_Op *operations, size_t count,
				     const struct expression_context *context, uint64_t *value_ret)
{
	struct machine machine = { .result = STEP_MOVED };

	for (size_t i = 0; i < count && machine.result == STEP_MOVED; i++)
		run(&machine, &operations[i], context);
	*value_ret = pop(&machine);
	return machine.result;
}

#include "collect/unwind/unwinder.h"

#include "collect/unwind/cfi.h"

static struct cursor cursor_of(const struct registers *registers)
{
	return (struct cursor){
		.pc = registers->values[REGISTER_PC],
		.sp = registers->values[REGISTER_SP],
		.fp = registers->known >> REGISTER_FP & 1 ? registers->values[REGISTER_FP] : 0,
		.link = registers->known >> REGISTER_LINK & 1 ? registers->values[REGISTER_LINK]
							      : 0,
		.at_instruction = registers->at_instruction,
	};
}

static enum step_result step(const struct location *location, struct registers *registers,
			     struct stack_memory *memory, bool all_registers)
{
	AUTO_FREE Dwarf_Frame *frame =
		all_registers ? module_frame(location->module, location->address) : NULL;

	if (frame)
		return cfi_step(frame, registers,
				&(struct memory_reader){ stack_memory_read, memory });

	struct cursor cursor = cursor_of(registers);
	enum step_result result =
		step_to_caller(&cursor, &location->rule, stack_memory_read, memory);

	registers->values[REGISTER_LINK] = cursor.link;
	registers->values[REGISTER_PC] = cursor.pc;
	registers->values[REGISTER_SP] = cursor.sp;
	registers->values[REGISTER_FP] = cursor.fp;
	registers->known = WALK_REGISTERS | 1ULL << REGISTER_LINK;
	registers->at_instruction = cursor.at_instruction;
	return result;
}

static uint16_t frame_hash_of(const struct rule *rule, uint64_t caller_sp,
			      struct stack_memory *memory)
{
	__u64 words[FRAME_HASH_WORDS] = {};

	uint64_t address = caller_sp ? frame_hash_address(caller_sp, rule) : 0;

	for (int i = 0; address && i < FRAME_HASH_WORDS; i++)
		stack_memory_read(memory, address + i * sizeof(*words), &words[i]);
	return frame_hash(words, rule);
}

static void cache_rule(const struct unwinder *unwinder, const struct code_key *key,
		       const struct location *location)
{
	if (location && location->rule.kind != RULE_COMPLEX && key->origin && unwinder->cache_rule)
		unwinder->cache_rule(unwinder->cache_context, key, &location->rule);
}

/* Gives the kernel each rule that it would look up for this frame. */
static const struct location *locate(struct unwinder *unwinder, uint32_t pid,
				     const struct cursor *cursor, struct stack_memory *memory)
{
	struct code_key key;
	const struct location *location =
		code_map_locate(&unwinder->code, pid, cursor, memory, &key);

	cache_rule(unwinder, &key, location);
	if (!location || !location->rule.in_runtime)
		return location;

	const struct location *function =
		code_map_locate_in_runtime(&unwinder->code, pid, cursor, memory, &key);

	cache_rule(unwinder, &key, function);
	return function ?: location;
}

/* Without all_registers, gives up as STACK_UNFINISHED at a frame that needs them. */
static enum stack_end walk(struct unwinder *unwinder, struct stack_record *stack,
			   struct stack_memory *memory, bool all_registers)
{
	struct stack_head *head = &stack->head;
	struct registers registers = { .known = head->known_registers,
				       .at_instruction = head->at_instruction };
	enum step_result result = STEP_MOVED;

	memcpy(registers.values, head->registers, sizeof(registers.values));
	while (result == STEP_MOVED && head->user_count < MAX_USER_FRAMES) {
		struct cursor cursor = cursor_of(&registers);
		const struct location *location = locate(unwinder, head->pid, &cursor, memory);

		if (!location)
			return STACK_CUT;
		if (location->rule.kind == RULE_COMPLEX && !all_registers)
			return STACK_UNFINISHED;
		stack->user[head->user_count++] = location->rule.location;
		/* Register 0 holds the result, which is 0 in the child. */
		if (location->returns_from_clone && registers.known & 1 && !registers.values[0])
			return STACK_ROOT;
		result = step(location, &registers, memory, all_registers);
		if (unwinder->takes_frame_hashes)
			memory->frame_hashes[(head->user_count - 1) % MAX_FRAME_HASHES] =
				frame_hash_of(&location->rule,
					      result == STEP_MOVED ? registers.values[REGISTER_SP]
								   : 0,
					      memory);
	}
	return result == STEP_ROOT ? STACK_ROOT : STACK_CUT;
}

void unwinder_finish(struct unwinder *unwinder, struct stack_record *stack,
		     struct stack_memory *memory)
{
	unsigned known_frames = stack->head.user_count;

	unwinder->code.stacks_begun++;
	/* Cached rules are nearly always enough. Following every register takes libdw. */
	stack->head.end = walk(unwinder, stack, memory, false);
	if (stack->head.end == STACK_UNFINISHED) {
		stack->head.user_count = known_frames;
		stack->head.end = walk(unwinder, stack, memory, true);
	}
}

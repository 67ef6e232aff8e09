/* save_image PID OUTERMOST TID...: prints an image of a stopped process, up to the frame so named.
 */
#include <sys/ptrace.h>
#include <sys/user.h>

#include "collect/unwind/proc_maps.h"
#include "tests/jit/image.h"

static struct hashmap printed;

void out_of_memory(void)
{
	abort();
}

static void print_memory(uint64_t address, const uint8_t *bytes, size_t size)
{
	if (!size || hashmap_get(&printed, address) >= size)
		return;
	hashmap_set(&printed, address, size);
	printf("memory %" PRIx64 " ", address);
	for (size_t i = 0; i < size; i++)
		printf("%02x", bytes[i]);
	putchar('\n');
}

static bool read_and_print(const struct jit_code *code, uint64_t address, void *bytes_ret,
			   size_t size)
{
	if (!read_process_memory(code->pid, address, bytes_ret, size))
		return false;
	print_memory(address, bytes_ret, size);
	return true;
}

static struct cursor first_jit_frame(struct code_map *map, uint32_t pid, struct stack_memory *stack)
{
	struct registers registers = { .known = WALK_REGISTERS, .at_instruction = true };
	struct user_regs_struct saved;
	struct code_key key;

	/* /proc does not show the frame pointer. */
	if (ptrace(PTRACE_SEIZE, stack->tid, 0, 0) || ptrace(PTRACE_GETREGS, stack->tid, 0, &saved))
		abort();
	registers.values[REGISTER_PC] = saved.rip;
	registers.values[REGISTER_SP] = saved.rsp;
	registers.values[REGISTER_FP] = saved.rbp;
	for (;;) {
		struct cursor cursor = { registers.values[REGISTER_PC],
					 registers.values[REGISTER_SP],
					 registers.values[REGISTER_FP], 0,
					 registers.at_instruction };
		const struct location *location = code_map_locate(map, pid, &cursor, stack, &key);

		if (location->jit || location->rule.in_runtime)
			return cursor;

		AUTO_FREE Dwarf_Frame *frame = module_frame(location->module, location->address);

		if (cfi_step(frame, &registers,
			     &(struct memory_reader){ stack_memory_read, stack }) != STEP_MOVED)
			abort();
	}
}

static void print_stack(struct code_map *map, struct jit_code *code, uint32_t tid,
			const char *outermost)
{
	CLEANUP(stack_memory_free)
	struct stack_memory stack = { .live_reads = LIVE_FREELY, .tid = tid };
	struct cursor cursor = first_jit_frame(map, code->pid, &stack);
	AUTO_TEXT struct text frames = {};
	unsigned steps = 0;
	uint64_t end = 0;

	while (!strstr(text_string(&frames), outermost) && steps < MAX_USER_FRAMES) {
		text_cut(&frames, 0);
		end = image_walk(code, cursor, ++steps, &stack, &frames);
	}

	AUTO_FREE uint8_t *bytes = allocate(end - cursor.sp, 1);

	read_and_print(code, cursor.sp, bytes, end - cursor.sp);
	printf("stack %llx %llx %llx %u\n", cursor.pc, cursor.sp, cursor.fp, steps);
}

int main(int count, char **arguments)
{
	uint32_t pid = strtoul(arguments[1], NULL, 10);
	struct jit_code *code = jit_code_new(pid, ORIGIN_ANONYMOUS);
	CLEANUP(code_map_free) struct code_map map = {};
	AUTO_TEXT struct text monitors = {};

	code->read = read_and_print;
	code_map_each_file(&map, pid, jit_code_look_at_file, code);
	for (int i = 3; i < count; i++)
		print_stack(&map, code, strtoul(arguments[i], NULL, 10), arguments[2]);
	image_list_monitors(code, &monitors);
	list_for_each(export, &code->exports)
		if (hashmap_get(&printed, export->address))
			printf("export %s %" PRIx64 "\n", export->name, export->address);
	jit_code_free(code);
	return 0;
}

/* The step that the kernel runs, on this process's own stack and on libc's real unwind tables. */
#include <dlfcn.h>
#include <sanitizer/lsan_interface.h>
#include <signal.h>
#include <ucontext.h>
#include <unistd.h>

#include "collect/symbols/symbols.h"
#include "collect/unwind/cfi.h"
#include "collect/unwind/unwinder.h"
#include "tests/unit/unit.h"

static struct text own_stack;
static enum stack_end own_stack_end;

__attribute__((noinline)) static void unwind_self(int signal)
{
	static struct stack_record stack;
	struct unwinder unwinder = {};
	CLEANUP(stack_memory_free)
	struct stack_memory memory = { .live_reads = LIVE_FREELY, .tid = getpid() };
	ucontext_t context;

	getcontext(&context);
	stack.head = (struct stack_head){ .pid = getpid(), .known_registers = WALK_REGISTERS };
	stack.head.registers[REGISTER_PC] = context.uc_mcontext.gregs[REG_RIP];
	stack.head.registers[REGISTER_SP] = context.uc_mcontext.gregs[REG_RSP];
	stack.head.registers[REGISTER_FP] = context.uc_mcontext.gregs[REG_RBP];
	unwinder_finish(&unwinder, &stack, &memory);
	own_stack_end = stack.head.end;
	for (size_t i = stack.head.user_count; i-- > 0;) {
		const struct location *location = &unwinder.code.locations.at[stack.user[i]];

		add_code_frames(&own_stack, &(struct symbolizer){ .downloads.given_up = true },
				location->module, location->address);
		text_cut(&own_stack, strlen(own_stack.at));
		text_add_char(&own_stack, ';');
	}
	code_map_free(&unwinder.code);
}

__attribute__((noinline)) static void recurse_then_signal(int depth)
{
	if (depth)
		recurse_then_signal(depth - 1);
	else
		raise(SIGUSR1);
	__asm__ volatile("");
}

START_TEST(own_stack_unwinds_through_a_signal_to_its_root)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = unwind_self }, NULL);
	recurse_then_signal(2);
	ck_assert_int_eq(own_stack_end, STACK_ROOT);
	ck_assert_msg(
		starts_with(own_stack.at, "_start;") && ends_with(own_stack.at, ";unwind_self;") &&
			strstr(own_stack.at,
			       "_fn;recurse_then_signal;recurse_then_signal;recurse_then_signal;"),
		"%s", own_stack.at);
}

static struct module *open_module(const char *path)
{
	struct module *module = module_new(path);

	module_attach(module, open_regular(path), -1);
	return module;
}

static const char *libc_path(void)
{
	Dl_info found;

	ck_assert(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &found));
	return found.dli_fname;
}

/* Memory in which every word differs, and is never 0. */
static bool read_noise(void *unused, __u64 address, __u64 *word_ret)
{
	*word_ret = hash_mix(1, address) | 1;
	return true;
}

START_TEST(rules_step_like_the_full_tables_of_libc)
{
	struct module *libc = open_module(libc_path());
	size_t compared = 0, complex = 0;

	for (int round = 0; round < 20000; round++) {
		AUTO_FREE Dwarf_Frame *frame =
			module_frame(libc, random_below(libc->opened.st_size));
		struct rule rule = frame ? cfi_reduce(frame) : (struct rule){ .kind = RULE_ROOT };
		struct cursor cursor = { .pc = 1, .sp = 0x10000, .fp = 0x80000 };
		struct registers registers = {
			.values = { [REGISTER_SP] = cursor.sp, [REGISTER_FP] = cursor.fp },
			.known = ALL_REGISTERS
		};

		complex += rule.kind == RULE_COMPLEX;
		if (step_to_caller(&cursor, &rule, read_noise, NULL) != STEP_MOVED)
			continue;
		ck_assert_int_eq(cfi_step(frame, &registers, &(struct memory_reader){ read_noise }),
				 STEP_MOVED);
		ck_assert_uint_eq(cursor.pc, registers.values[REGISTER_PC]);
		ck_assert_uint_eq(cursor.sp, registers.values[REGISTER_SP]);
		/* In an epilogue, the rule rightly keeps a frame pointer that was popped already.
		 */
		if (cursor.sp + rule.fp_offset >= 0x10000)
			ck_assert_uint_eq(cursor.fp, registers.values[REGISTER_FP]);
		compared++;
	}
	ck_assert_uint_gt(compared, 10000);
	ck_assert_uint_lt(complex, compared / 100);
	module_free(libc);
}

START_TEST(a_step_that_goes_down_the_stack_is_refused)
{
	struct rule rule = frame_pointer_rule();
	struct cursor cursor = { .pc = 7, .sp = 0x2000, .fp = 0x1000 };

	ck_assert_int_eq(step_to_caller(&cursor, &rule, read_noise, NULL), STEP_STUCK);
	ck_assert_uint_eq(cursor.pc, 7);
}

START_TEST(a_damaged_file_costs_only_names)
{
	AUTO_FCLOSE FILE *original = fopen("build/programs/first.so", "re");
	static char bytes[1 << 16], damaged[sizeof(bytes)];

	ck_assert(original);
	/* libelf 0.188 leaks its buffer when a read past the end of a file fails. */
	__lsan_disable();

	size_t size = fread(bytes, 1, sizeof(bytes), original);

	for (int round = 0; round < 300; round++) {
		AUTO_FCLOSE FILE *copy = tmpfile();
		AUTO_FREE char *path = format_string("/proc/self/fd/%d", fileno(copy));

		memcpy(damaged, bytes, size);
		for (int flips = 0; flips < 40; flips++)
			damaged[random_below(round % 2 ? size : 1024)] = (char)random_below(256);
		fwrite(damaged, 1, round % 5 ? size : random_below(size), copy);
		fflush(copy);

		struct module *module = open_module(path);

		for (uint64_t address = 0x1000; address < 0x1200; address += 0x20) {
			AUTO_FREE Dwarf_Frame *frame = module_frame(module, address);
			AUTO_TEXT struct text name = {};

			if (frame)
				ck_assert_uint_le(cfi_reduce(frame).kind, RULE_COMPLEX);
			add_code_frames(&name,
					&(struct symbolizer){ .style = { true, true },
							      .downloads.given_up = true },
					module, address);
			ck_assert_uint_gt(name.length, 0);
		}
		module_free(module);
	}
}

START_TEST(a_packed_string_table_is_never_unpacked)
{
	AUTO_FCLOSE FILE *original = fopen("build/programs/first.so", "re");
	AUTO_FCLOSE FILE *copy = tmpfile();
	static Elf64_Ehdr file[1024];

	size_t size = fread(file, 1, sizeof(file), original);
	Elf64_Shdr *sections = (void *)((char *)file + file->e_shoff);

	sections[file->e_shstrndx].sh_flags |= SHF_COMPRESSED;
	ck_assert_int_eq(pwrite(fileno(copy), file, size, 0), size);
	elf_version(EV_CURRENT);
	ck_assert_ptr_null(elf_open_checked(fileno(copy)));
}

UNIT_SUITE("unwind", own_stack_unwinds_through_a_signal_to_its_root,
	   rules_step_like_the_full_tables_of_libc, a_step_that_goes_down_the_stack_is_refused,
	   a_damaged_file_costs_only_names, a_packed_string_table_is_never_unpacked)

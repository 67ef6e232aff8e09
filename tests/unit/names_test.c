#include "collect/build/stack_symbolizer.h"
#include "core/profile/frame.h"
#include "core/profile/profile.h"
#include "core/rules/stack_shape.h"
#include "render/flamegraph/label.h"
#include "tests/unit/unit.h"
#include <sys/mman.h>

START_TEST(symbols_are_demangled)
{
	static const char *const cases[][2] = {
		{ "_ZN5store3WalIiE5flushEv", "store::Wal<int>::flush" },
		{ "_ZN3app11lock_ledger17hf40c345cea654a9aE", "app::lock_ledger" },
		{ "_RNvNtCs1234_3app5store5flush", "app::store::flush" },
		{ "pthread_cond_wait@@GLIBC_2.3.2", "pthread_cond_wait" },
		{ "_Znot_a_symbol", "_Znot_a_symbol" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_TEXT struct text name = {};

		add_demangled(&name, slice_of(cases[i][0]));
		ck_assert_str_eq(name.at, cases[i][1]);
	}
}

START_TEST(a_symbol_that_doubles_at_each_step_stays_mangled)
{
	AUTO_TEXT struct text symbol = {};
	AUTO_TEXT struct text name = {};

	text_add_string(&symbol, "_Z1fI1AIiE");
	for (int i = 1; i < 35; i++) {
		char previous = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[i];

		text_printf(&symbol, "S0_IS%c_S%c_E", previous, previous);
	}
	text_add_string(&symbol, "Evv");
	add_demangled(&name, slice_of(symbol.at));
	ck_assert_str_eq(name.at, symbol.at);
}

START_TEST(labels_keep_the_function_name_longest)
{
	static const struct {
		size_t cells;
		const char *label;
	} cases[] = { { 60, "store::Table<std::pair<int, long>>::flush" },
		      { 25, "store::Table<…>::flush" },
		      { 16, "Table<…>::flush" },
		      { 6, "flush" },
		      { 4, "flu…" },
		      { 2, "" } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_TEXT struct text label = {};

		add_label(&label, slice_of(cases[0].label), cases[i].cells);
		ck_assert_str_eq(text_string(&label), cases[i].label);
	}
}

static enum reason reason_of(const char *stack)
{
	AUTO_PROFILE struct profile *profile = profile_new();
	CLEANUP(classifier_free) struct classifier classifier = { .profile = profile };
	AUTO_FREE char *copy = copy_string(stack);
	AUTO_FREE struct path path = {};

	for (char *rest = copy, *frame; (frame = strsep(&rest, ";"));)
		list_add(&path, profile_name(profile, slice_of(frame)));
	return classify_stack(&classifier, &path).reason;
}

#define SYSCALL ";entry_SYSCALL_64_after_hwframe;do_syscall_64;"

START_TEST(reasons_follow_their_order_of_precedence)
{
	static const struct {
		enum reason reason;
		const char *stack;
	} cases[] = {
		{ REASON_PREEMPTED, "t;write" SYSCALL "ext4_sync_file;__cond_resched;__schedule" },
		{ REASON_PREEMPTED,
		  "t;epoll_wait" SYSCALL "exit_to_user_mode_loop;schedule;__schedule" },
		{ REASON_STOPPED,
		  "t;f" SYSCALL "exit_to_user_mode_loop;get_signal;do_signal_stop;schedule" },
		{ REASON_PAGE_FAULT, "t;f;asm_exc_page_fault;filemap_fault;io_schedule;schedule" },
		{ REASON_RECLAIM, "t;write" SYSCALL "try_to_free_pages;io_schedule;schedule" },
		{ REASON_LOCK,
		  "t;f;pthread_mutex_lock;libc.so.6+0x10" SYSCALL "futex_wait;schedule" },
		{ REASON_CHILD, "t;f;__pthread_clockjoin_ex" SYSCALL "futex_wait;schedule" },
		{ REASON_CONDITION,
		  "t;pthread_mutex_lock;handler;syscall" SYSCALL "futex_wait;schedule" },
		{ REASON_PIPE, "t;tcp_proxy;read" SYSCALL "pipe_read;schedule" },
		{ REASON_DISK, "t;f;__GI_fdatasync" },
		{ REASON_SLEEP, "t;f;do_nanosleep;schedule;--;tcp_rcv;waker" },
		{ REASON_OTHER, "t;compute" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		ck_assert_msg(reason_of(cases[i].stack) == cases[i].reason, "%s is %s",
			      cases[i].stack, reason_name(reason_of(cases[i].stack)));
}

/* The addresses are given from the leaf, and the names come from the root. */
static void assert_kernel_frames(const uint64_t *addresses, size_t count, const char *expected)
{
	AUTO_CLOSE int symbols = memfd_create("kallsyms", 0);
	AUTO_FREE char *path = format_string("/proc/self/fd/%d", symbols);
	AUTO_FREE struct raw_stack *stack = calloc(1, sizeof(*stack) + count * sizeof(*addresses));
	CLEANUP(stack_symbolizer_free)
	struct stack_symbolizer stack_symbolizer = { .raw = &(struct raw_profile){} };
	AUTO_FREE struct frames frames = {};
	AUTO_TEXT struct text joined = {};

	dprintf(symbols,
		"100 t $x\t[ext4]\n100 t ext4_sync_file\t[ext4]\n200 T __schedule\n"
		"300 t finish_task_switch.isra.0\n400 T el1h_64_irq\n500 T try_to_wake_up\n"
		"600 T bpf_trace_run1\n");
	kallsyms_read(&stack_symbolizer.kallsyms, path);
	stack->kernel_count = count;
	memcpy(stack->frames, addresses, count * sizeof(*addresses));
	add_kernel_frames(&frames, &stack_symbolizer, stack);
	list_for_each(frame, &frames)
		text_printf(&joined, "%s;", *frame);
	ck_assert_str_eq(text_string(&joined), expected);
}

START_TEST(kernel_frames_end_at_our_hook_but_not_before_an_interrupt)
{
	assert_kernel_frames((uint64_t[]){ 0x610, 0x310, 0x210, 0x110 }, 4,
			     "ext4_sync_file_[k];__schedule_[k];");
	assert_kernel_frames((uint64_t[]){ 0x300, 0x110 }, 2, "ext4_sync_file_[k];");
	assert_kernel_frames((uint64_t[]){ 0x610, 0x510, 0x410, 0x610, 0x310, 0x210 }, 6,
			     "__schedule_[k];el1h_64_irq_[k];try_to_wake_up_[k];");
}

UNIT_SUITE("names", symbols_are_demangled, a_symbol_that_doubles_at_each_step_stays_mangled,
	   labels_keep_the_function_name_longest, reasons_follow_their_order_of_precedence,
	   kernel_frames_end_at_our_hook_but_not_before_an_interrupt)

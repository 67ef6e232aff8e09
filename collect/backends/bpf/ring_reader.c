#include "collect/backends/bpf/ring_reader.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "collect/os/clock.h"
#include "collect/unwind/proc_maps.h"

enum {
	EXIT_PATIENCE_NS = 200000000,
	EXIT_POLL_US = 500,
	CAPTURES_PER_DRAIN = 8192,
	LOADING_NS = 60000000,
};

static void take_stack(struct intake *intake, const void *record, size_t size)
{
	struct stack_record stack;
	const struct stack_head *head = &stack.head;

	memcpy(&stack, record, size);
	if (head->end == STACK_UNFINISHED) {
		struct stack_memory *memory = &intake->memories[head->slot];

		stack_memory_select(memory, head->id);
		memory->live_reads = LIVE_WHILE_WAITING;
		memory->tid = head->tid;
		memory->waiting_sp = head->waiting_sp;
		memory->waiting_pc = head->waiting_pc;
		unwinder_finish(&intake->books->unwinder, &stack, memory);
	}
	ledger_bind_stack(&intake->books->ledger, head->id, books_add_stack(intake->books, &stack));
}

static void take_observation(struct intake *intake, struct observation observation)
{
	struct ledger *ledger = &intake->books->ledger;
	uint64_t id = observation.wait.key.stack;

	ledger_resolve(ledger, &observation.wait.key);
	if (id & STACK_TICKET) {
		observation.has_prints &= intake->memories[observation.slot].id == id;
		memcpy(observation.prints, intake->memories[observation.slot].prints,
		       sizeof(observation.prints));
		table_remove(&ledger->stack_of_id, id);
	}
	list_add(&intake->books->observations, observation);
}

static bool look_for_python(struct intake *intake, uint32_t pid)
{
	const struct python *python =
		scripts_find_python(&intake->books->scripts, &intake->books->unwinder.code, pid);
	if (python)
		programs_add_python(intake->programs, pid, python);
	return python;
}

static void take_process(struct intake *intake, uint32_t pid)
{
	books_forget_process(intake->books, pid);
	if (!look_for_python(intake, pid))
		list_add(&intake->young,
			 (struct young_process){ pid, monotonic_ns() + LOADING_NS });
}

/* Right after exec, a process has not loaded its libraries yet. */
static void look_again(struct intake *intake)
{
	size_t kept = 0;

	list_for_each(process, &intake->young) {
		if (monotonic_ns() < process->due_ns) {
			intake->young.at[kept++] = *process;
		} else if (!kill((pid_t)process->pid, 0) || errno != ESRCH) {
			scripts_forget(&intake->books->scripts, process->pid);
			look_for_python(intake, process->pid);
		}
	}
	intake->young.count = kept;
}

static int take_record(void *context, void *record, size_t size)
{
	struct intake *intake = context;
	const struct thread_record *thread = record;

	switch ((enum record_type) * (const __u32 *)record) {
	case RECORD_STACK:
		take_stack(intake, record, size);
		return monotonic_ns() > intake->yield_ns ? -ETIME : 0;
	case RECORD_PAGE:
		stack_memory_add(&intake->memories[((struct page_record *)record)->slot], record);
		break;
	case RECORD_LAYOUT:
		code_map_set_layout(&intake->books->unwinder.code, record);
		break;
	case RECORD_FILE:
		code_map_add_file(&intake->books->unwinder.code, record);
		break;
	case RECORD_SUBJECT:
		subjects_add(&intake->books->subjects, &intake->books->unwinder.code, record);
		break;
	case RECORD_FILE_SUBJECT:
		subjects_add_file(&intake->books->subjects, record);
		break;
	case RECORD_WAIT:
		single_waits_add(&intake->books->singles, &intake->books->ledger,
				 *(const struct wait_record *)record);
		programs_control(intake->programs)->timeline_floor_ns =
			intake->books->singles.floor_ns;
		break;
	case RECORD_OBSERVATION:
		take_observation(intake, *(const struct observation *)record);
		break;
	case RECORD_PROCESS:
		take_process(intake, ((const struct process_record *)record)->pid);
		break;
	case RECORD_PYTHON_CODE:
		scripts_add_python_code(&intake->books->scripts, record);
		break;
	case RECORD_THREAD:
		ledger_add_thread(&intake->books->ledger, thread);
		if (thread->last_in_process)
			books_forget_process(intake->books, thread->pid);
		break;
	}
	return 0;
}

bool intake_init(struct intake *intake, struct programs *programs, struct books *books,
		 struct error *error)
{
	const struct stack_record newborn = { .head.end = STACK_NO_USER };

	intake->programs = programs;
	intake->books = books;
	books->unwinder.teach = programs_teach;
	books->unwinder.pupil = programs;
	intake->memories = allocate(programs_slot_count(programs), sizeof(*intake->memories));
	ledger_bind_stack(&intake->books->ledger, STACK_NEWBORN,
			  ledger_add_stack(&intake->books->ledger, &newborn));
	intake->ring = ring_buffer__new(programs_ring_fd(programs), take_record, intake, NULL);
	return intake->ring || fail(error, "cannot map the BPF ring buffer: %s", strerror(errno));
}

void intake_free(struct intake *intake)
{
	for (size_t i = 0; intake->memories && i < programs_slot_count(intake->programs); i++)
		stack_memory_free(&intake->memories[i]);
	free(intake->memories);
	free(intake->young.at);
	ring_buffer__free(intake->ring);
}

bool intake_drain_ring(struct intake *intake, uint64_t until_ns)
{
	look_again(intake);
	intake->yield_ns = until_ns;
	return ring_buffer__consume(intake->ring) >= 0;
}

void intake_drain_sums(struct intake *intake)
{
	uint64_t captures = programs_counters(intake->programs).captures;

	/* Each capture adds at most one sum, and even an empty map takes a while to go through. */
	if (captures - intake->captures_at_drain < CAPTURES_PER_DRAIN)
		return;
	intake->captures_at_drain = captures;
	ledger_retire_tickets(&intake->books->ledger);
	programs_drain_sums(intake->programs, ledger_add_sum, &intake->books->ledger);
}

bool intake_snapshot(struct intake *intake, struct error *error)
{
	AUTO_TEXT struct text heads = {};
	AUTO_TABLE struct table stack_of_ticket = {};

	struct stack_record stack;

	if (!programs_iterate(intake->programs, ITERATOR_PEEK, &heads, error))
		return false;
	/* The layouts of these processes came through the ring. */
	intake_drain_ring(intake, monotonic_ns() + NS_PER_S);
	for (size_t at = 0; at + sizeof(stack.head) <= heads.length; at += sizeof(stack.head)) {
		memcpy(&stack.head, heads.at + at, sizeof(stack.head));
		books_unwind_blocked(intake->books, &stack);
		table_set(&stack_of_ticket, stack.head.id, books_add_stack(intake->books, &stack));
	}

	if (!programs_iterate(intake->programs, ITERATOR_PEEK, &heads, error))
		return false;
	for (size_t at = 0; at + sizeof(stack.head) <= heads.length; at += sizeof(stack.head)) {
		memcpy(&stack.head, heads.at + at, sizeof(stack.head));

		uint32_t number = table_get(&stack_of_ticket, stack.head.id);

		if (number)
			ledger_bind_stack(&intake->books->ledger, stack.head.id, number);
	}
	return true;
}

/* Whether the thread's memory, read after its registers, was still that of the same wait. */
static bool still_waits(const struct stack_head *head, enum thread_state state)
{
	struct blocked_call now;
	return head->end == STACK_NO_USER ||
	       (state != STATE_RUNNABLE && read_blocked_call(head->tid, &now) &&
		now.sp == head->registers[REGISTER_SP] && now.pc == head->registers[REGISTER_PC]);
}

bool intake_glance(struct intake *intake, struct error *error)
{
	AUTO_TEXT struct text listed = {};

	struct glimpsed_wait glimpsed;
	struct stack_record stack;

	if (!programs_iterate(intake->programs, ITERATOR_GLANCE, &listed, error))
		return false;
	intake_drain_ring(intake, monotonic_ns() + NS_PER_S / 10);
	intake->books->open_waits.count = 0;
	for (size_t at = 0; at + sizeof(glimpsed.wait) <= listed.length;) {
		memcpy(&glimpsed.wait, listed.at + at, sizeof(glimpsed.wait));
		at += sizeof(glimpsed.wait);
		glimpsed.stack = 0;
		if (glimpsed.wait.has_head && at + sizeof(stack.head) <= listed.length) {
			memcpy(&stack.head, listed.at + at, sizeof(stack.head));
			at += sizeof(stack.head);
			books_unwind_blocked(intake->books, &stack);
			if (still_waits(&stack.head, glimpsed.wait.state))
				glimpsed.stack = books_add_stack(intake->books, &stack);
		}
		list_add(&intake->books->open_waits, glimpsed);
	}
	return true;
}

bool intake_finish(struct intake *intake, struct error *error)
{
	AUTO_TEXT struct text reports = {};

	if (!intake_snapshot(intake, error) ||
	    !programs_iterate(intake->programs, ITERATOR_FINISH, &reports, error))
		return false;

	/* A thread that is being reaped escapes the iterator, and reports at its last switch. */
	uint64_t deadline = monotonic_ns() + EXIT_PATIENCE_NS;

	while (programs_census(intake->programs)->live_threads && monotonic_ns() < deadline)
		usleep(EXIT_POLL_US);
	programs_detach(intake->programs);
	intake_drain_ring(intake, UINT64_MAX);
	for (int side = 0; side < 2; side++)
		programs_drain_sums(intake->programs, ledger_add_sum, &intake->books->ledger);
	books_close(intake->books, (const void *)text_string(&reports),
		    reports.length / sizeof(struct thread_record),
		    programs_control(intake->programs)->end_ns);
	return true;
}

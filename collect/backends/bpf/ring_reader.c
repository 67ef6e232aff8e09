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
	MAX_LOOKS = 100,
	/* Until no program still adds to the map of sums that was in use. */
	SETTLING_US = 2000,
};

static void take_stack(struct ring_reader *ring_reader, const void *record, size_t size)
{
	struct stack_record stack;
	const struct stack_head *head = &stack.head;

	memcpy(&stack, record, size);
	if (head->end == STACK_UNFINISHED) {
		struct stack_memory *memory = &ring_reader->memories[head->slot];

		stack_memory_select(memory, head->id);
		memory->live_reads = LIVE_WHILE_WAITING;
		memory->tid = head->tid;
		memory->waiting_sp = head->waiting_sp;
		memory->waiting_pc = head->waiting_pc;
		unwinder_finish(&ring_reader->raw->unwinder, &stack, memory);
	}
	aggregates_bind_stack(&ring_reader->raw->aggregates, head->id,
			      raw_profile_add_stack(ring_reader->raw, &stack));
}

static void take_observation(struct ring_reader *ring_reader, struct observation observation)
{
	struct aggregates *aggregates = &ring_reader->raw->aggregates;
	uint64_t id = observation.wait.key.stack;

	aggregates_resolve(aggregates, &observation.wait.key);
	if (id & STACK_PENDING) {
		observation.has_frame_hashes &= ring_reader->memories[observation.slot].id == id;
		memcpy(observation.frame_hashes,
		       ring_reader->memories[observation.slot].frame_hashes,
		       sizeof(observation.frame_hashes));
		hashmap_remove(&aggregates->stack_of_id, id);
	}
	list_add(&ring_reader->raw->observations, observation);
}

/* Right after exec, a process has not loaded its libraries, and its runtime has not started. */
static void look_for_runtime(struct ring_reader *ring_reader, struct young_process young)
{
	const struct runtime_process *process =
		runtimes_look_again(&ring_reader->raw->runtimes, young.pid);

	young.due_ns = monotonic_ns() + LOADING_NS;
	young.looks++;
	if (process ? !process->attached && young.looks < MAX_LOOKS : young.looks == 1)
		list_add(&ring_reader->young, young);
}

static void take_process(struct ring_reader *ring_reader, uint32_t pid)
{
	raw_profile_forget_process(ring_reader->raw, pid);
	look_for_runtime(ring_reader, (struct young_process){ pid });
}

static void look_again(struct ring_reader *ring_reader)
{
	uint64_t now = monotonic_ns();
	size_t due = 0;

	for (; due < ring_reader->young.count && ring_reader->young.at[due].due_ns <= now; due++)
		if (!kill((pid_t)ring_reader->young.at[due].pid, 0) || errno != ESRCH)
			look_for_runtime(ring_reader, ring_reader->young.at[due]);
	if (!due)
		return;
	ring_reader->young.count -= due;
	memmove(ring_reader->young.at, ring_reader->young.at + due,
		ring_reader->young.count * sizeof(*ring_reader->young.at));
}

static int take_record(void *context, void *record, size_t size)
{
	struct ring_reader *ring_reader = context;
	const struct thread_record *thread = record;

	switch ((enum record_type) * (const __u32 *)record) {
	case RECORD_STACK:
		take_stack(ring_reader, record, size);
		return monotonic_ns() > ring_reader->yield_ns ? -ETIME : 0;
	case RECORD_PAGE:
		stack_memory_add(&ring_reader->memories[((struct page_record *)record)->slot],
				 record);
		break;
	case RECORD_LAYOUT:
		code_map_set_layout(&ring_reader->raw->unwinder.code, record);
		break;
	case RECORD_FILE:
		code_map_add_file(&ring_reader->raw->unwinder.code, record);
		break;
	case RECORD_RESOURCE:
		resources_add(&ring_reader->raw->resources, &ring_reader->raw->unwinder.code,
			      record);
		break;
	case RECORD_FILE_RESOURCE:
		resources_add_file(&ring_reader->raw->resources, record);
		break;
	case RECORD_WAIT:
		wait_events_add(&ring_reader->raw->events, &ring_reader->raw->aggregates,
				*(const struct wait_record *)record);
		programs_control(ring_reader->programs)->timeline_floor_ns =
			ring_reader->raw->events.floor_ns;
		break;
	case RECORD_OBSERVATION:
		take_observation(ring_reader, *(const struct observation *)record);
		break;
	case RECORD_PROCESS:
		take_process(ring_reader, ((const struct process_record *)record)->pid);
		break;
	case RECORD_CODE:
		runtimes_take_code(&ring_reader->raw->runtimes, record);
		break;
	case RECORD_SLOW_REQUEST:
		raw_requests_add(&ring_reader->raw->slow_requests, &ring_reader->raw->aggregates,
				 record, size);
		programs_control(ring_reader->programs)->slow_request_floor_ns =
			MAX(ring_reader->raw->slow_requests.floor_ns, FIRST_SLOW_REQUEST_NS);
		break;
	case RECORD_LEAD:
		list_add(&ring_reader->raw->following.leads, *(const struct lead_record *)record);
		break;
	case RECORD_THREAD:
		aggregates_add_thread(&ring_reader->raw->aggregates, thread);
		if (thread->last_in_process)
			raw_profile_forget_process(ring_reader->raw, thread->pid);
		break;
	}
	return 0;
}

bool ring_reader_init(struct ring_reader *ring_reader, struct programs *programs,
		      struct raw_profile *raw, struct error *error)
{
	const struct stack_record newborn = { .head.end = STACK_NO_USER };

	ring_reader->programs = programs;
	ring_reader->raw = raw;
	raw->unwinder.cache_rule = programs_cache_rule;
	raw->unwinder.cache_context = programs;
	raw->runtimes.share_config = programs_share_runtime;
	raw->runtimes.share_context = programs;
	raw->runtimes.traffic = programs_live_traffic(programs);
	ring_reader->memories =
		allocate(programs_slot_count(programs), sizeof(*ring_reader->memories));
	aggregates_bind_stack(&ring_reader->raw->aggregates, STACK_NEWBORN,
			      aggregates_add_stack(&ring_reader->raw->aggregates, &newborn));
	ring_reader->ring =
		ring_buffer__new(programs_ring_fd(programs), take_record, ring_reader, NULL);
	return ring_reader->ring ||
	       fail(error, "cannot map the BPF ring buffer: %s", strerror(errno));
}

void ring_reader_free(struct ring_reader *ring_reader)
{
	for (size_t i = 0; ring_reader->memories && i < programs_slot_count(ring_reader->programs);
	     i++)
		stack_memory_free(&ring_reader->memories[i]);
	free(ring_reader->memories);
	free(ring_reader->young.at);
	ring_buffer__free(ring_reader->ring);
}

bool ring_reader_drain_ring(struct ring_reader *ring_reader, uint64_t until_ns)
{
	look_again(ring_reader);
	ring_reader->yield_ns = until_ns;
	return ring_buffer__consume(ring_reader->ring) >= 0;
}

void ring_reader_drain_sums(struct ring_reader *ring_reader)
{
	uint64_t captures = programs_counters(ring_reader->programs).captures;

	/* Each capture adds at most one sum, and even an empty map takes a while to go through. */
	if (captures - ring_reader->captures_at_drain < CAPTURES_PER_DRAIN)
		return;
	ring_reader->captures_at_drain = captures;
	aggregates_retire_pending_ids(&ring_reader->raw->aggregates);
	programs_drain_sums(ring_reader->programs, aggregates_add_sum,
			    &ring_reader->raw->aggregates);
}

bool ring_reader_snapshot(struct ring_reader *ring_reader, struct some_threads threads,
			  struct error *error)
{
	AUTO_TEXT struct text heads = {};
	AUTO_HASHMAP struct hashmap stack_of_pending_id = {};

	struct stack_record stack;

	if (!programs_peek(ring_reader->programs, threads, &heads, error))
		return false;
	/* The layouts of these processes came through the ring. */
	ring_reader_drain_ring(ring_reader, monotonic_ns() + NS_PER_S);
	for (size_t at = 0; at + sizeof(stack.head) <= heads.length; at += sizeof(stack.head)) {
		memcpy(&stack.head, heads.at + at, sizeof(stack.head));
		raw_profile_unwind_blocked(ring_reader->raw, &stack);
		hashmap_set(&stack_of_pending_id, stack.head.id,
			    raw_profile_add_stack(ring_reader->raw, &stack));
	}

	if (!programs_peek(ring_reader->programs, threads, &heads, error))
		return false;
	for (size_t at = 0; at + sizeof(stack.head) <= heads.length; at += sizeof(stack.head)) {
		memcpy(&stack.head, heads.at + at, sizeof(stack.head));

		uint32_t number = hashmap_get(&stack_of_pending_id, stack.head.id);

		if (number)
			aggregates_bind_stack(&ring_reader->raw->aggregates, stack.head.id, number);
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

static bool list_descriptors(struct ring_reader *ring_reader, struct error *error)
{
	AUTO_TEXT struct text listed = {};
	struct descriptor_record record;

	if (!programs_iterate(ring_reader->programs, ITERATOR_DESCRIPTORS, &listed, error))
		return false;
	for (size_t at = 0; at + sizeof(record) <= listed.length; at += sizeof(record)) {
		memcpy(&record, listed.at + at, sizeof(record));
		descriptors_add(&ring_reader->raw->descriptors, &record);
	}
	return true;
}

/* No hook saw such a wait begin, and the kernel programs cannot read the set of a poll. */
static bool explain_earlier_wait(struct ring_reader *ring_reader, struct open_wait *wait,
				 struct error *error)
{
	struct descriptors *descriptors = &ring_reader->raw->descriptors;
	struct blocked_call blocked;

	if (wait->since_ns >= programs_control(ring_reader->programs)->start_ns ||
	    !read_blocked_call(wait->tid, &blocked))
		return true;
	if (!descriptors->list.count && !list_descriptors(ring_reader, error))
		return false;

	struct thread_record thread = { .pid = wait->pid,
					.tid = wait->tid,
					.open_call = blocked.call,
					.open_key = { .state = wait->state,
						      .evidence = wait->evidence },
					.open_wait.count = 1 };

	descriptors_explain_open_wait(descriptors, &thread);
	wait->evidence = thread.open_key.evidence;
	return true;
}

bool ring_reader_list_open_waits(struct ring_reader *ring_reader, struct error *error)
{
	AUTO_TEXT struct text listed = {};

	struct listed_wait listed_wait;
	struct stack_record stack;

	if (!programs_iterate(ring_reader->programs, ITERATOR_OPEN_WAITS, &listed, error))
		return false;
	ring_reader_drain_ring(ring_reader, monotonic_ns() + NS_PER_S / 10);
	ring_reader->raw->open_waits.count = 0;
	for (size_t at = 0; at + sizeof(listed_wait.wait) <= listed.length;) {
		memcpy(&listed_wait.wait, listed.at + at, sizeof(listed_wait.wait));
		at += sizeof(listed_wait.wait);
		listed_wait.stack = 0;
		if (listed_wait.wait.has_head && at + sizeof(stack.head) <= listed.length) {
			memcpy(&stack.head, listed.at + at, sizeof(stack.head));
			at += sizeof(stack.head);
			raw_profile_unwind_blocked(ring_reader->raw, &stack);
			if (still_waits(&stack.head, listed_wait.wait.state))
				listed_wait.stack = raw_profile_add_stack(ring_reader->raw, &stack);
			if (!explain_earlier_wait(ring_reader, &listed_wait.wait, error))
				return false;
		}
		list_add(&ring_reader->raw->open_waits, listed_wait);
	}
	return true;
}

bool ring_reader_cut(struct ring_reader *ring_reader, uint64_t end_ns, struct error *error)
{
	volatile struct control *control = programs_control(ring_reader->programs);
	struct aggregates *aggregates = &ring_reader->raw->aggregates;
	AUTO_TEXT struct text reports = {};

	control->next_interval = aggregates->next_interval = control->interval % UINT8_MAX + 1;
	if (!ring_reader_snapshot(ring_reader, (struct some_threads){}, error))
		return false;
	control->cut_ns = end_ns;
	control->interval = control->next_interval;
	if (!programs_iterate(ring_reader->programs, ITERATOR_CUT, &reports, error) ||
	    !list_descriptors(ring_reader, error))
		return false;
	programs_cut_connections(ring_reader->programs);
	for (int side = 0; side < 2; side++) {
		usleep(SETTLING_US);
		ring_reader_drain_ring(ring_reader, monotonic_ns() + NS_PER_S);
		programs_drain_sums(ring_reader->programs, aggregates_add_sum, aggregates);
	}
	raw_profile_close(ring_reader->raw, (const void *)text_string(&reports),
			  reports.length / sizeof(struct thread_record), end_ns);
	return true;
}

bool ring_reader_finish(struct ring_reader *ring_reader, struct error *error)
{
	AUTO_TEXT struct text reports = {};

	if (!ring_reader_snapshot(ring_reader, (struct some_threads){}, error) ||
	    !programs_iterate(ring_reader->programs, ITERATOR_FINISH, &reports, error) ||
	    !list_descriptors(ring_reader, error))
		return false;

	/* A thread that is being reaped escapes the iterator, and reports at its last switch. */
	uint64_t deadline = monotonic_ns() + EXIT_PATIENCE_NS;

	while (programs_thread_counts(ring_reader->programs)->live_threads &&
	       monotonic_ns() < deadline)
		usleep(EXIT_POLL_US);
	programs_detach(ring_reader->programs);
	programs_end_connections(ring_reader->programs);
	ring_reader_drain_ring(ring_reader, UINT64_MAX);
	for (int side = 0; side < 2; side++)
		programs_drain_sums(ring_reader->programs, aggregates_add_sum,
				    &ring_reader->raw->aggregates);
	raw_profile_close(ring_reader->raw, (const void *)text_string(&reports),
			  reports.length / sizeof(struct thread_record),
			  programs_control(ring_reader->programs)->end_ns);
	return true;
}

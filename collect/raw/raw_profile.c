#include "collect/raw/raw_profile.h"

#include <asm/unistd.h>

#include "collect/unwind/proc_maps.h"

void books_free(struct books *books)
{
	ledger_free(&books->ledger);
	code_map_free(&books->unwinder.code);
	subjects_free(&books->subjects);
	scripts_free(&books->scripts);
	free(books->hold_ups.at);
	free(books->gauges.at);
	free(books->observations.at);
	free(books->open_waits.at);
	free(books->singles.list.at);
	names_free(&books->wait_channels);
}

uint32_t books_add_stack(struct books *books, struct stack_record *stack)
{
	scripts_name_tags(&books->scripts, &books->unwinder.code, stack);
	return ledger_add_stack(&books->ledger, stack);
}

void books_unwind_blocked(struct books *books, struct stack_record *stack)
{
	CLEANUP(stack_memory_free)
	struct stack_memory memory = { .live_reads = LIVE_FREELY, .tid = stack->head.tid };

	if (stack->head.end != STACK_UNFINISHED)
		return;
	scripts_read_frames(&books->scripts, &books->unwinder.code, &stack->head);
	unwinder_finish(&books->unwinder, stack, &memory);
}

void books_forget_process(struct books *books, uint32_t pid)
{
	code_map_forget_process(&books->unwinder.code, pid);
	scripts_forget(&books->scripts, pid);
}

/* The owner's id in its own namespace, or 0 if the thread no longer waits for that mutex. */
static uint32_t current_owner(const struct thread_record *waiter)
{
	struct blocked_call blocked;
	struct mutex_words mutex;

	if (!waiter->open_mutex ||
	    !read_process_memory(waiter->tid, waiter->open_mutex, &mutex, sizeof(mutex)) ||
	    !read_blocked_call(waiter->tid, &blocked) || blocked.call.number != __NR_futex ||
	    blocked.call.first != waiter->open_mutex)
		return 0;
	return mutex_owner(&mutex);
}

/* A cycle that is still there on a second look was not pieced together from different moments. */
static bool is_in_cycle(const struct thread_record *threads, const size_t *owners, size_t count,
			size_t waiter)
{
	size_t at = waiter, steps = 0;

	while (owners[at] && steps++ < count && (at = owners[at] - 1) != waiter)
		;
	if (at != waiter)
		return false;
	do {
		if (current_owner(&threads[at]) != threads[owners[at] - 1].inner_tid)
			return false;
	} while ((at = owners[at] - 1) != waiter);
	return true;
}

void books_close(struct books *books, const struct thread_record *threads, size_t count,
		 uint64_t end_ns)
{
	struct ledger *ledger = &books->ledger;
	AUTO_TABLE struct table number_of = {};
	AUTO_FREE size_t *owners = allocate(count, sizeof(*owners)); /* counting from 1 */
	size_t first = ledger->threads.count;

	for (size_t i = 0; i < count; i++)
		table_set(&number_of, key_pair(threads[i].pid, threads[i].inner_tid), i + 1);
	for (size_t i = 0; i < count; i++)
		owners[i] =
			table_get(&number_of, key_pair(threads[i].pid, current_owner(&threads[i])));
	for (size_t i = 0; i < count; i++) {
		struct thread_record thread = threads[i];

		if (owners[i]) {
			const struct thread_record *owner = &threads[owners[i] - 1];

			thread.open_key.owner =
				owner->open_wait.count && owner->open_key.stack > MAX_THREAD_ID
					? owner->open_key.stack
					: owner->inner_tid;
			list_add(&books->hold_ups,
				 (struct hold_up){ first + i, first + owners[i] - 1,
						   is_in_cycle(threads, owners, count, i) });
		}
		ledger_add_thread(ledger, &thread);
		if (thread.open_wait.count)
			single_waits_add(
				&books->singles, ledger,
				(struct wait_record){ .tid = thread.tid,
						      .left_cpu = thread.last_cpu,
						      .resumed_cpu = NO_CPU,
						      .end_ns = end_ns,
						      .ns = thread.open_wait.ns,
						      .run_queue_ns = thread.open_wait.run_queue_ns,
						      .key = thread.open_key });
	}
}

#include "collect/raw/raw_profile.h"

#include <asm/unistd.h>

#include "collect/unwind/proc_maps.h"

void raw_profile_free(struct raw_profile *raw)
{
	runtimes_free(&raw->runtimes);
	aggregates_free(&raw->aggregates);
	code_map_free(&raw->unwinder.code);
	resources_free(&raw->resources);
	descriptors_free(&raw->descriptors);
	list_for_each(endpoint, &raw->endpoints)
		endpoint_free(&endpoint->figures);
	free(raw->endpoints.at);
	raw_following_free(&raw->following);
	raw_requests_free(&raw->slow_requests);
	interpreted_frames_free(&raw->interpreted_frames);
	free(raw->mutex_waits.at);
	free(raw->metric_totals.at);
	free(raw->observations.at);
	free(raw->open_waits.at);
	free(raw->events.list.at);
	names_free(&raw->wait_channels);
}

void raw_profile_start_over(struct raw_profile *raw, uint64_t start_ns)
{
	runtimes_start_over(&raw->runtimes, start_ns);
	aggregates_start_over(&raw->aggregates);
	raw_following_start_over(&raw->following, &raw->descriptors);
	descriptors_free(&raw->descriptors);
	raw->descriptors = (struct descriptors){};
	list_for_each(endpoint, &raw->endpoints)
		endpoint_free(&endpoint->figures);
	raw->endpoints.count = 0;
	raw_requests_free(&raw->slow_requests);
	raw->slow_requests = (struct raw_requests){};
	raw->mutex_waits.count = raw->metric_totals.count = raw->events.list.count = 0;
	raw->events.floor_ns = 0;
}

uint32_t raw_profile_add_stack(struct raw_profile *raw, struct stack_record *stack)
{
	runtimes_take_stack(&raw->runtimes, stack);
	return aggregates_add_stack(&raw->aggregates, stack);
}

void raw_profile_unwind_blocked(struct raw_profile *raw, struct stack_record *stack)
{
	CLEANUP(stack_memory_free)
	struct stack_memory memory = { .live_reads = LIVE_FREELY, .tid = stack->head.tid };

	if (stack->head.end != STACK_UNFINISHED)
		return;
	runtimes_read_frames(&raw->runtimes, stack);
	unwinder_finish(&raw->unwinder, stack, &memory);
}

void raw_profile_forget_process(struct raw_profile *raw, uint32_t pid)
{
	code_map_forget_process(&raw->unwinder.code, pid);
	runtimes_forget_process(&raw->runtimes, pid);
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

void raw_profile_close(struct raw_profile *raw, const struct thread_record *threads, size_t count,
		       uint64_t end_ns)
{
	struct aggregates *aggregates = &raw->aggregates;
	AUTO_HASHMAP struct hashmap number_of = {};
	AUTO_FREE size_t *owners = allocate(count, sizeof(*owners)); /* counting from 1 */
	size_t first = aggregates->threads.count;

	for (size_t i = 0; i < count; i++)
		hashmap_set(&number_of, key_pair(threads[i].pid, threads[i].inner_tid), i + 1);
	for (size_t i = 0; i < count; i++)
		owners[i] = hashmap_get(&number_of,
					key_pair(threads[i].pid, current_owner(&threads[i])));
	for (size_t i = 0; i < count; i++) {
		struct thread_record thread = threads[i];

		descriptors_explain_open_wait(&raw->descriptors, &thread);

		if (owners[i]) {
			const struct thread_record *owner = &threads[owners[i] - 1];

			thread.open_key.owner =
				owner->open_wait.count && owner->open_key.stack > MAX_THREAD_ID
					? owner->open_key.stack
					: owner->inner_tid;
			list_add(&raw->mutex_waits,
				 (struct mutex_wait){ first + i, first + owners[i] - 1,
						      is_in_cycle(threads, owners, count, i) });
		}
		aggregates_add_thread(aggregates, &thread);
		if (thread.open_wait.count && !thread.is_followed)
			wait_events_add(
				&raw->events, aggregates,
				(struct wait_record){ .tid = thread.tid,
						      .left_cpu = thread.last_cpu,
						      .resumed_cpu = NO_CPU,
						      .end_ns = end_ns,
						      .ns = thread.open_wait.ns,
						      .run_queue_ns = thread.open_wait.run_queue_ns,
						      .key = thread.open_key });
	}
}

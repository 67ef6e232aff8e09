#include "collect/runtimes/runtimes.h"

#include <stdarg.h>

#include "bpf/shared/futex.h"
#include "collect/raw/raw_profile.h"
#include "collect/unwind/proc_maps.h"

#define HOLDS_NONE UINT32_MAX

enum {
	MAX_NOTES = 8,
	MAX_FUTEX_OPERATION = 0x1ff,
};

static void free_process(struct runtimes *runtimes, struct runtime_process *process)
{
	task_sampler_detach(runtimes, process);
	free(process);
}

void runtimes_free(struct runtimes *runtimes)
{
	list_for_each(process, &runtimes->processes)
		free_process(runtimes, *process);
	for (enum runtime_id id = 0; id < RUNTIME_COUNT; id++)
		if (runtimes->states[id])
			all_runtimes[id]->free_state(runtimes->states[id]);
	task_sampler_free(&runtimes->tasks);
	free(runtimes->processes.at);
	hashmap_free(&runtimes->process_of);
	names_free(&runtimes->notes);
}

struct search {
	struct runtime_process found;
	const struct runtime *passed_over;
};

static void look_at_file(void *context, struct module *module, uint64_t bias)
{
	struct search *search = context;
	const struct runtime *runtime = runtime_of(module), *other = search->found.runtime;

	if (!runtime || runtime == other)
		return;
	if (!other || runtime_id_of(runtime) < runtime_id_of(other))
		search->found =
			(struct runtime_process){ search->found.pid, runtime, module, bias };
	else
		other = runtime;
	search->passed_over = other;
}

/* Returns the process's number, or HOLDS_NONE. */
static uint32_t look_at_files(struct runtimes *runtimes, uint32_t pid)
{
	struct search search = { { pid } };

	code_map_each_file(&runtimes->raw->unwinder.code, pid, look_at_file, &search);
	if (!search.found.runtime)
		return HOLDS_NONE;
	if (search.passed_over && search.passed_over->interpreter)
		runtimes_note(
			runtimes,
			"a process holds both %s and %s, and only the first has its frames read; run them in separate processes",
			search.found.runtime->name, search.passed_over->name);

	struct runtime_process *process = allocate(1, sizeof(*process));

	*process = search.found;
	list_add(&runtimes->processes, process);
	return runtimes->processes.count;
}

static void attach(struct runtimes *runtimes, struct runtime_process *process)
{
	const struct runtime *runtime = process->runtime;

	process->attached = !runtime->attach || runtime->attach(runtimes, process);
	runtimes->was_attached[runtime_id_of(runtime)] |= process->attached;
	if (process->attached && process->config.runtime && runtimes->share_config)
		runtimes->share_config(runtimes->share_context, process->pid, &process->config);
	if (process->attached)
		task_sampler_attach(runtimes, process);
}

struct runtime_process *runtimes_process(struct runtimes *runtimes, uint32_t pid)
{
	uint32_t number = hashmap_get(&runtimes->process_of, pid);

	if (!number) {
		number = look_at_files(runtimes, pid);
		hashmap_set(&runtimes->process_of, pid, number);
	}
	if (number == HOLDS_NONE)
		return NULL;

	struct runtime_process *process = runtimes->processes.at[number - 1];

	if (!process->attached)
		attach(runtimes, process);
	return process;
}

struct runtime_process *runtimes_look_again(struct runtimes *runtimes, uint32_t pid)
{
	if (hashmap_get(&runtimes->process_of, pid) == HOLDS_NONE)
		hashmap_remove(&runtimes->process_of, pid);
	return runtimes_process(runtimes, pid);
}

void runtimes_forget_process(struct runtimes *runtimes, uint32_t pid)
{
	uint32_t number = hashmap_get(&runtimes->process_of, pid);

	if (number && number != HOLDS_NONE) {
		struct runtime_process *gone = runtimes->processes.at[number - 1],
				       *moved = runtimes->processes.at[--runtimes->processes.count];

		runtimes->processes.at[number - 1] = moved;
		hashmap_set(&runtimes->process_of, moved->pid, number);
		free_process(runtimes, gone);
	}
	hashmap_remove(&runtimes->process_of, pid);
}

static bool read_from_task(void *tid, __u64 address, void *bytes_ret, __u64 size)
{
	return read_process_memory(*(uint32_t *)tid, address, bytes_ret, size);
}

/* 0 if it waits for something else. Once a thread is woken and waits only for a CPU, /proc no
 * longer has its call, but its registers still have the arguments. */
static uint64_t awaited_futex(const struct stack_head *head)
{
	const int first = HAS_LINK_REGISTER ? 0 : 5, second = HAS_LINK_REGISTER ? 1 : 4;
	uint64_t operation = head->registers[second];
	struct blocked_call blocked;

	if (read_blocked_call(head->tid, &blocked))
		return blocked.call.number == __NR_futex ? blocked.call.first : 0;
	return operation & FUTEX_PRIVATE && operation <= MAX_FUTEX_OPERATION &&
			       futex_command_waits(operation)
		       ? head->registers[first]
		       : 0;
}

void runtimes_read_frames(struct runtimes *runtimes, struct stack_record *stack)
{
	struct stack_head *head = &stack->head;
	const struct runtime_process *process = runtimes_process(runtimes, head->pid);

	if (!process || !process->config.runtime || !process->runtime->interpreter)
		return;

	struct frame_walk walk = {
		process->config,	head->thread_pointer ?: find_thread_pointer(head->tid),
		head->inner_tid,	head->registers[REGISTER_SP],
		.read = read_from_task, .memory = &head->tid
	};

	walk.futex = awaited_futex(head);
	interpreted_frames_walk(&runtimes->raw->interpreted_frames, &walk, stack);
}

void runtimes_take_code(struct runtimes *runtimes, const struct code_record *record)
{
	uint32_t pid = record->pid;
	struct frame_walk walk = { .read = read_from_task, .memory = &pid };

	interpreted_frames_describe(&runtimes->raw->interpreted_frames, record, &walk);
}

void runtimes_take_stack(struct runtimes *runtimes, struct stack_record *stack)
{
	const struct stack_head *head = &stack->head;
	const struct code_map *code = &runtimes->raw->unwinder.code;

	if (head->interpreter) {
		bool is_cut = stack->interpreted[0] == INTERPRETED_CUT;

		(is_cut ? runtimes->failed_walks : runtimes->good_walks)[head->interpreter]++;
	}
	for (size_t i = 0; i < head->user_count && !head->interpreter; i++) {
		if (runtime_of(code->locations.at[stack->user[i]].module)) {
			runtimes_look_again(runtimes, head->pid);
			break;
		}
	}
}

uint64_t runtimes_tick(struct runtimes *runtimes, uint64_t now_ns)
{
	uint64_t next_ns = task_sampler_tick(runtimes, now_ns);

	for (enum runtime_id id = 0; id < RUNTIME_COUNT; id++) {
		if (runtimes->was_attached[id] && all_runtimes[id]->tick) {
			uint64_t due_ns = all_runtimes[id]->tick(runtimes, now_ns);

			next_ns = MIN(next_ns, due_ns);
		}
	}
	return next_ns;
}

void runtimes_finish(struct runtimes *runtimes, uint64_t end_ns)
{
	task_sampler_finish(runtimes, end_ns);
	for (enum runtime_id id = 0; id < RUNTIME_COUNT; id++) {
		if (runtimes->was_attached[id] && all_runtimes[id]->finish)
			all_runtimes[id]->finish(runtimes, end_ns);
		if (runtimes->failed_walks[id] && !runtimes->good_walks[id])
			runtimes_note(
				runtimes,
				"the frames of this %s do not have the layout of its version, so its stacks are native only; a standard build of %s has them",
				all_runtimes[id]->name, all_runtimes[id]->interpreter->supported);
	}
}

void runtimes_start_over(struct runtimes *runtimes, uint64_t start_ns)
{
	task_sampler_start_over(&runtimes->tasks, start_ns);
	for (enum runtime_id id = 0; id < RUNTIME_COUNT; id++) {
		if (runtimes->states[id])
			all_runtimes[id]->free_state(runtimes->states[id]);
		runtimes->states[id] = NULL;
	}
}

void runtimes_note(struct runtimes *runtimes, const char *format, ...)
{
	char line[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);

	AUTO_FREE char *printable = printable_copy(line);

	if (names_limit(&runtimes->notes) <= MAX_NOTES)
		names_add(&runtimes->notes, slice_of(printable));
}

#include "collect/tasks/loose_ends.h"

/* A task's shape. */
enum {
	HAS_WAITER = 1 << 0,
	AWAITS_TASK = 1 << 1,
	HAS_KNOWN_WAIT = 1 << 2,
	SHAPES = 1 << 3,
};

enum {
	LOOSE_FOR_EACH_WHOLE = 3, /* where there are more, they are the rule */
	PASSES_TO_BELIEVE = 8,
	PASSES_TO_LEARN = 3,
	/* Tasks that move together can all be loose, pass after pass. */
	PASSES_TO_LEARN_WITH_GAPS = 12,
	MAX_WAITERS_ABOVE = 32,
};

void loose_ends_free(struct loose_ends *ends)
{
	hashmap_free(&ends->count_of_shape);
	hashmap_free(&ends->passes_of_task);
}

static void add_bit(struct hashmap *bits, uint64_t id, uint32_t bit)
{
	hashmap_set(bits, id, hashmap_get(bits, id) | bit);
}

/* A link to a task that is not in the list leaves a loose end too. */
static void find_shapes(const struct task_list *list, const struct hashmap *number_of_id,
			struct hashmap *shapes_ret)
{
	list_for_each(link, &list->links) {
		if (hashmap_get(number_of_id, link->awaited))
			add_bit(shapes_ret, link->waiter, AWAITS_TASK);
		if (hashmap_get(number_of_id, link->waiter))
			add_bit(shapes_ret, link->awaited, HAS_WAITER);
	}
}

/* Its stack without any label, and its shape. */
static uint64_t kind_of(const struct task *task, const struct hashmap *links,
			const struct task_stacks *stacks)
{
	uint32_t shape = hashmap_get(links, task->id);

	if (shape & AWAITS_TASK)
		return key_pair(task->stack, shape);
	return key_pair(tree_parent(&stacks->tree, task->stack),
			shape | (task->is_wait_unknown ? 0 : HAS_KNOWN_WAIT));
}

static bool is_loose(const struct loose_ends *ends, uint64_t kind)
{
	uint64_t shape = kind % SHAPES, whole = 0;

	for (uint64_t other = shape + 1; other < SHAPES; other++)
		if ((other & shape) == shape)
			whole += hashmap_get(&ends->count_of_shape, kind - shape + other);
	return whole && whole * LOOSE_FOR_EACH_WHOLE >= hashmap_get(&ends->count_of_shape, kind);
}

/* For each task, the number of one that waits for it, counting from 1. For the caller to free. */
static uint32_t *find_waiters(const struct task_list *list, const struct hashmap *number_of_id)
{
	uint32_t *waiters = allocate(list->tasks.count, sizeof(*waiters));

	list_for_each(link, &list->links) {
		uint32_t awaited = hashmap_get(number_of_id, link->awaited);

		if (awaited)
			waiters[awaited - 1] = hashmap_get(number_of_id, link->waiter);
	}
	return waiters;
}

/* As the wrapper around each layer of middleware does. The outermost has no waiter, and is whole.
 */
static bool recurs_above(const struct task_list *list, const uint32_t *waiters, size_t index)
{
	uint32_t waiter = waiters[index];

	for (int i = 0; waiter && i < MAX_WAITERS_ABOVE; i++, waiter = waiters[waiter - 1])
		if (list->tasks.at[waiter - 1].stack == list->tasks.at[index].stack)
			return true;
	return false;
}

static void count_shapes(struct loose_ends *ends, const struct task_list *list,
			 const struct hashmap *number_of_id, const struct hashmap *links,
			 const struct task_stacks *stacks)
{
	AUTO_FREE uint32_t *waiters = find_waiters(list, number_of_id);

	list_for_each(task, &list->tasks) {
		uint64_t kind = kind_of(task, links, stacks);
		uint32_t count = hashmap_get(&ends->count_of_shape, kind);

		if (task->state == TASK_SUSPENDED && count < UINT32_MAX &&
		    !recurs_above(list, waiters, task - list->tasks.at))
			hashmap_set(&ends->count_of_shape, kind, count + 1);
	}
}

bool loose_ends_drop(struct loose_ends *ends, struct task_list *list,
		     const struct task_stacks *stacks, bool is_still)
{
	AUTO_HASHMAP struct hashmap number_of_id = {};
	AUTO_HASHMAP struct hashmap links = {};
	struct hashmap passes_of_task = {};

	if (!list->links.count && !ends->passes && !list->may_lack_links)
		return true;
	for (size_t i = 0; i < list->tasks.count; i++)
		hashmap_set(&number_of_id, list->tasks.at[i].id, i + 1);
	find_shapes(list, &number_of_id, &links);
	count_shapes(ends, list, &number_of_id, &links, stacks);
	list_for_each(task, &list->tasks) {
		uint64_t kind = kind_of(task, &links, stacks),
			 key = hash_mix(hash_mix(0, task->id), kind);

		if (task->state != TASK_SUSPENDED || !is_loose(ends, kind))
			continue;

		uint32_t passes =
			MIN(hashmap_get(&ends->passes_of_task, key) + 1, PASSES_TO_BELIEVE);

		hashmap_set(&passes_of_task, key, passes);
		if (passes < PASSES_TO_BELIEVE && !is_still)
			task->state = TASK_TORN;
	}
	hashmap_free(&ends->passes_of_task);
	ends->passes_of_task = passes_of_task;
	ends->passes++;
	return is_still ||
	       ends->passes >= (list->may_lack_links ? PASSES_TO_LEARN_WITH_GAPS : PASSES_TO_LEARN);
}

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
	return whole * LOOSE_FOR_EACH_WHOLE >= hashmap_get(&ends->count_of_shape, kind);
}

static void count_shapes(struct loose_ends *ends, const struct task_list *list,
			 const struct hashmap *links, const struct task_stacks *stacks)
{
	list_for_each(task, &list->tasks) {
		uint64_t kind = kind_of(task, links, stacks);
		uint32_t count = hashmap_get(&ends->count_of_shape, kind);

		if (task->state == TASK_SUSPENDED && count < UINT32_MAX)
			hashmap_set(&ends->count_of_shape, kind, count + 1);
	}
}

bool loose_ends_drop(struct loose_ends *ends, struct task_list *list,
		     const struct task_stacks *stacks, bool is_still)
{
	AUTO_HASHMAP struct hashmap links = {};
	struct hashmap passes_of_task = {};

	if (!list->links.count && !ends->passes)
		return true;
	list_for_each(link, &list->links) {
		add_bit(&links, link->waiter, AWAITS_TASK);
		add_bit(&links, link->awaited, HAS_WAITER);
	}
	count_shapes(ends, list, &links, stacks);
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
	return ++ends->passes >= PASSES_TO_LEARN || is_still;
}

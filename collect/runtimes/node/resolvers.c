#include "collect/runtimes/node/resolvers.h"

#include "collect/runtimes/node/promises.h"
#include "core/profile/frame.h"

enum {
	MAX_CLASSES = 64,
};

#define AMBIGUOUS UINT32_MAX

struct resolver_class {
	uint32_t frame; /* of its constructor */
	uint32_t label, field;
	bool is_timer;
};

void resolvers_free(struct resolvers *resolvers)
{
	free(resolvers->classes.at);
	hashmap_free(&resolvers->class_of_map);
	hashmap_free(&resolvers->label_of_waiter);
}

/* A timer that is only one way to end a wait is a timeout, and no sleep. */
static void list_waiters(struct v8_heap *heap, const struct resolver_class *class, uint64_t object,
			 struct addresses *waiters)
{
	uint64_t function = v8_get(heap, object, class->field);
	uint64_t promise = v8_promise_of_resolver(heap, function);

	if (!promise && !class->is_timer)
		promise = v8_promise_of_callback(heap, function);
	if (promise)
		v8_list_waiters(heap, promise,
				class->is_timer ? THROUGH_THEN : THROUGH_OTHER_PROMISES, waiters);
}

/* Returns whether one of the object's fields leads to an async function, and sets that field. */
static bool find_field(struct v8_heap *heap, struct resolver_class *class, uint64_t object)
{
	uint64_t end = v8_object_bytes(heap, v8_get(heap, object, 0));
	AUTO_FREE struct addresses waiters = {};

	for (class->field = V8_FIRST_FIELD; class->field < end; class->field += V8_WORD) {
		list_waiters(heap, class, object, &waiters);
		if (waiters.count)
			return true;
	}
	return false;
}

void resolvers_learn(struct resolvers *resolvers, struct v8_heap *heap, struct remote_range range,
		     uint64_t no_elements, struct wanted_words *words)
{
	AUTO_FREE uint8_t *bytes = reallocate(NULL, range.size, 1);
	AUTO_FREE struct addresses fields = {};
	struct wanted_words empty = {};

	wanted_words_add(&empty, no_elements);
	if (heap->cache.memory->read(heap->cache.memory, &range, 1, bytes))
		find_words(&empty, range, bytes, &fields);
	hashmap_free(&empty.set);
	list_for_each(field, &fields) {
		uint64_t object = *field - V8_OBJECT_ELEMENTS + V8_POINTER_TAG;
		uint64_t map = v8_get(heap, object, 0);

		if (hashmap_get(&resolvers->class_of_map, map) ||
		    resolvers->classes.count == MAX_CLASSES || !v8_is(heap, map, V8_TYPE_MAP) ||
		    !v8_map_is_of(heap, map, V8_TYPE_OBJECT))
			continue;

		struct resolver_class class = { v8_class_of_map(heap, map) };

		if (!class.frame)
			continue;

		struct slice name =
			frame_without_suffix(slice_of(task_frame_name(heap->stacks, class.frame)));

		class.is_timer = slice_is(name, "Timeout (node:internal/timers)");
		if (!find_field(heap, &class, object) ||
		    v8_get(heap, object, V8_OBJECT_ELEMENTS) != no_elements)
			continue;

		AUTO_FREE char *label = format_string("[%.*s]", (int)name.length, name.at);

		class.label = task_stacks_label(heap->stacks, label);
		list_add(&resolvers->classes, class);
		hashmap_set(&resolvers->class_of_map, map, resolvers->classes.count);
		wanted_words_add(words, map);
	}
}

bool resolvers_take(struct resolvers *resolvers, struct v8_heap *heap, uint64_t object)
{
	uint64_t map = v8_get(heap, object, 0);
	uint32_t number = hashmap_get(&resolvers->class_of_map, map);
	const struct resolver_class *class = number ? &resolvers->classes.at[number - 1] : NULL;
	AUTO_FREE struct addresses waiters = {};

	/* The collector may have given the map's place to another. */
	if (!class || v8_class_of_map(heap, map) != class->frame)
		return false;
	list_waiters(heap, class, object, &waiters);
	list_for_each(waiter, &waiters) {
		uint32_t known = hashmap_get(&resolvers->label_of_waiter, *waiter);

		hashmap_set(&resolvers->label_of_waiter, *waiter,
			    known && known != class->label ? AMBIGUOUS : class->label);
	}
	return waiters.count;
}

uint32_t resolvers_label(const struct resolvers *resolvers, uint64_t waiter)
{
	uint32_t label = hashmap_get(&resolvers->label_of_waiter, waiter);

	return label == AMBIGUOUS ? 0 : label;
}

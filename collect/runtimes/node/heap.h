/* The objects of V8's heap that async functions are made of. Pointers to them are tagged. */
#pragma once

#include "collect/runtimes/node/v8.h"
#include "collect/tasks/scan.h"
#include "collect/tasks/source.h"

enum {
	V8_WORD = 8,
	V8_SMALL_INTEGER_SHIFT = 32,
	V8_ARRAY_LENGTH = 8, /* of a context too */
	V8_ARRAY_ITEMS = 16,
	V8_OBJECT_ELEMENTS = 16,
	V8_FIRST_FIELD = 24,
};

enum v8_constant {
	V8_VERSION,
	V8_FUNCTION_CONTEXT,
	V8_BYTECODE_START,
	V8_TYPE_ASYNC_FUNCTION,
	V8_TYPE_ASYNC_GENERATOR,
	V8_TYPE_BOUND_FUNCTION,
	V8_TYPE_BYTECODE,
	V8_TYPE_CAPABILITY,
	V8_TYPE_MAP,
	V8_TYPE_OBJECT,
	V8_TYPE_PROMISE,
	V8_TYPE_REACTION,
	V8_CONSTANT_COUNT,
};

struct v8_heap {
	struct jit_code *code;
	struct task_stacks *stacks;
	struct page_cache cache;
	int constants[V8_CONSTANT_COUNT];
	struct hashmap frame_of_place;
	struct hashmap class_of_map; /* for one pass, as is the next, since objects move */
	struct hashmap frame_of_shared;
};

/* Fails for a version that we do not know. */
bool v8_heap_open(struct v8_heap *heap, const struct task_process *process);
void v8_heap_free(struct v8_heap *heap);
void v8_heap_begin_pass(struct v8_heap *heap);

static inline uint64_t v8_get(struct v8_heap *heap, uint64_t object, uint64_t offset)
{
	return object & V8_POINTER_TAG
		       ? page_cache_word(&heap->cache, object - V8_POINTER_TAG + offset)
		       : 0;
}

static inline int32_t v8_get_integer(struct v8_heap *heap, uint64_t object, uint64_t offset)
{
	return (int32_t)(v8_get(heap, object, offset) >> V8_SMALL_INTEGER_SHIFT);
}

/* Of the objects that have this map. */
bool v8_map_is_of(struct v8_heap *heap, uint64_t map, enum v8_constant type);
bool v8_is(struct v8_heap *heap, uint64_t object, enum v8_constant type);
bool v8_is_function(struct v8_heap *heap, uint64_t object);
bool v8_is_built_in(struct v8_heap *heap, uint64_t function);
uint64_t v8_context_of(struct v8_heap *heap, uint64_t function);
/* Where the fields that lie in the object itself end. */
uint64_t v8_object_bytes(struct v8_heap *heap, uint64_t map);

/* These give a frame among the tasks' stacks, or 0. The offset is as a generator keeps it. */
uint32_t v8_frame_at(struct v8_heap *heap, uint64_t function, int32_t saved_offset);
uint32_t v8_class_of_map(struct v8_heap *heap, uint64_t map);

/* The map that the async functions beside this function have, or 0. */
uint64_t v8_find_async_map(struct v8_heap *heap, uint64_t function);

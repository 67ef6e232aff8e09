/* CPython's objects, read from outside: types, containers, attributes and suspended frames. */
#pragma once

#include "bpf/runtimes/python.h"
#include "collect/runtimes/interpreted.h"
#include "collect/tasks/scan.h"
#include "collect/tasks/source.h"

/* What tasks need beyond struct python_layout. */
struct object_layout {
	uint32_t modules; /* in the interpreter's state; from 3.13, the place in the table */
	uint32_t generator_frame, generator_state;
	int8_t first_suspended, executing; /* a state below the first has yet to start */
	uint32_t frame_locals, frame_top;
	uint32_t type_keys, tuple_items;
	uint32_t task_coroutine; /* after the future that it awaits, and before its name */
};

enum python_type {
	TYPE_COROUTINE,
	TYPE_GENERATOR,
	TYPE_ASYNC_GENERATOR,
	TYPE_METHOD,
	TYPE_FUNCTION,
	TYPE_CELL,
	TYPE_FRAME,
	TYPE_LIST,
	TYPE_TUPLE,
	TYPE_SET,
	TYPE_INTEGER,
	TYPE_STRING,
	PYTHON_TYPE_COUNT,
};

struct python_heap {
	struct page_cache cache;
	struct python_config config;
	const struct object_layout *layout;
	uint64_t types[PYTHON_TYPE_COUNT];
	uint64_t modules_seen; /* how many there were at the last search */

	struct task_stacks *stacks;
	struct frame_walk walk;
	struct interpreted_frames described;
	struct hashmap frame_of_id;
	struct hashmap frame_of_place; /* for one pass, since code can be freed */
};

/* The heap must stay at its address. Fails if the process's frames cannot be read. */
bool python_heap_open(struct python_heap *heap, const struct task_process *process);
void python_heap_free(struct python_heap *heap);
/* Forgets what was copied. */
void python_heap_begin_pass(struct python_heap *heap);

static inline uint64_t python_word(struct python_heap *heap, uint64_t address)
{
	return page_cache_word(&heap->cache, address);
}

static inline uint64_t python_type_of(struct python_heap *heap, uint64_t object)
{
	return object ? python_word(heap, object + PYTHON_OBJECT_TYPE) : 0;
}

static inline bool python_is(struct python_heap *heap, uint64_t object, enum python_type type)
{
	return python_type_of(heap, object) == heap->types[type];
}

/* Whether the name of the object's type, without its module, matches one of these patterns. */
bool python_type_matches(struct python_heap *heap, uint64_t object, const char *patterns);
bool python_string_is(struct python_heap *heap, uint64_t string, const char *text);
bool python_string_matches(struct python_heap *heap, uint64_t string, const char *patterns);
/* Of a string that begins so, the number that follows; of an integer, itself. Else negative. */
int64_t python_small_number(struct python_heap *heap, uint64_t object, const char *prefix);

/* These return 0 if there is none. A search for a module is skipped while none has been added. */
uint64_t python_new_module(struct python_heap *heap, const char *name);
uint64_t python_module(struct python_heap *heap, const char *name);
uint64_t python_attribute(struct python_heap *heap, uint64_t object, const char *name);

/* Adds the items of a list, a tuple or a set. */
void python_list_items(struct python_heap *heap, uint64_t container, struct addresses *items);
void python_list_values(struct python_heap *heap, uint64_t dictionary, struct addresses *values);
/* Adds what an instance's slots and attributes point to. */
void python_list_fields(struct python_heap *heap, uint64_t object, struct addresses *fields);

/* The frame among the tasks' stacks, or 0 if it cannot be read. Sets the frame that called it. */
uint32_t python_frame(struct python_heap *heap, uint64_t frame, uint64_t *caller_ret);
/* Counts from its first argument, and goes on into its stack of values. Looks inside a cell. */
uint64_t python_frame_slot(struct python_heap *heap, uint64_t frame, size_t index);
/* How many slots of a suspended frame are in use. */
size_t python_frame_slots(struct python_heap *heap, uint64_t frame);

#include "collect/runtimes/node/heap.h"

enum {
	MAP_WORDS = 8,
	MAP_CONSTRUCTOR = 32, /* or the map that it was made from; of a context, the native one */
	MAX_MAP_STEPS = 256,
	MAX_NATIVE_SLOTS = 512,
	SHARED_DATA = 8,
	MAX_POSITION_TABLE_BYTES = 1 << 20,
	FIRST_VERSION_WITH_WRAPPER = 12,
	POSITION_BITS = 30,
	/* V8 10 exports the size of the bytecode's header rounded up. An await's instruction is
	 * longer. */
	OFFSET_SLACK = 2,
};

#define NO_FRAME UINT32_MAX

static const char *const constant_names[V8_CONSTANT_COUNT] = {
	[V8_VERSION] = "_ZN2v88internal7Version6major_E",
	[V8_FUNCTION_CONTEXT] = "v8dbg_class_JSFunction__context__",
	[V8_BYTECODE_START] = "v8dbg_class_BytecodeArray__data__",
	[V8_TYPE_ASYNC_FUNCTION] = "v8dbg_type_JSAsyncFunctionObject__",
	[V8_TYPE_ASYNC_GENERATOR] = "v8dbg_type_JSAsyncGeneratorObject__",
	[V8_TYPE_BOUND_FUNCTION] = "v8dbg_type_JSBoundFunction__",
	[V8_TYPE_BYTECODE] = "v8dbg_type_BytecodeArray__",
	[V8_TYPE_CAPABILITY] = "v8dbg_type_PromiseCapability__",
	[V8_TYPE_MAP] = "v8dbg_type_Map__",
	[V8_TYPE_OBJECT] = "v8dbg_type_JSObject__",
	[V8_TYPE_PROMISE] = "v8dbg_type_JSPromise__",
	[V8_TYPE_REACTION] = "v8dbg_type_PromiseReaction__",
};

bool v8_heap_open(struct v8_heap *heap, const struct task_process *process)
{
	heap->code = process->runtime->state;
	heap->stacks = process->stacks;
	heap->cache.memory = process->memory;
	for (enum v8_constant i = 0; i < V8_CONSTANT_COUNT; i++) {
		heap->constants[i] = (int)jit_number(
			heap->code, jit_code_export(heap->code, constant_names[i]), sizeof(int));
		if (!heap->constants[i])
			return false;
	}
	return heap->code->layout.kind == JIT_KIND_V8;
}

void v8_heap_free(struct v8_heap *heap)
{
	page_cache_free(&heap->cache);
	hashmap_free(&heap->frame_of_place);
	hashmap_free(&heap->class_of_map);
	hashmap_free(&heap->frame_of_shared);
}

void v8_heap_begin_pass(struct v8_heap *heap)
{
	page_cache_clear(&heap->cache);
	hashmap_clear(&heap->class_of_map);
	hashmap_clear(&heap->frame_of_shared);
}

static const struct v8_layout *layout_of(const struct v8_heap *heap)
{
	return &heap->code->layout.v8;
}

static int type_in_map(struct v8_heap *heap, uint64_t map)
{
	return (uint16_t)v8_get(heap, map, layout_of(heap)->map_type);
}

bool v8_map_is_of(struct v8_heap *heap, uint64_t map, enum v8_constant type)
{
	return type_in_map(heap, map) == heap->constants[type];
}

bool v8_is(struct v8_heap *heap, uint64_t object, enum v8_constant type)
{
	return v8_map_is_of(heap, v8_get(heap, object, 0), type);
}

bool v8_is_function(struct v8_heap *heap, uint64_t object)
{
	return (unsigned)type_in_map(heap, v8_get(heap, object, 0)) -
		       layout_of(heap)->function_type <
	       V8_FUNCTION_TYPES;
}

static bool read_word(void *cache, __u64 address, __u64 *word_ret)
{
	return page_cache_read(cache, address, word_ret, sizeof(*word_ret));
}

static struct jit_memory cached(struct v8_heap *heap)
{
	return (struct jit_memory){ .read_heap = read_word, .heap = &heap->cache };
}

static uint64_t shared_of(struct v8_heap *heap, uint64_t function)
{
	return v8_get(heap, function, layout_of(heap)->function_shared);
}

bool v8_is_built_in(struct v8_heap *heap, uint64_t function)
{
	return v8_is_function(heap, function) &&
	       !v8_script_of(layout_of(heap), shared_of(heap, function), cached(heap));
}

uint64_t v8_context_of(struct v8_heap *heap, uint64_t function)
{
	return v8_get(heap, function, heap->constants[V8_FUNCTION_CONTEXT]);
}

uint64_t v8_object_bytes(struct v8_heap *heap, uint64_t map)
{
	return (uint64_t)(uint8_t)v8_get(heap, map, MAP_WORDS) * V8_WORD;
}

/* Once a function has baseline code, that takes the bytecode's place, and points to it. */
static uint64_t bytecode_of(struct v8_heap *heap, uint64_t shared)
{
	uint64_t data = v8_get(heap, shared, SHARED_DATA);

	for (uint64_t offset = V8_WORD;
	     offset <= V8_FIRST_FIELD && !v8_is(heap, data, V8_TYPE_BYTECODE); offset += V8_WORD)
		if (v8_is(heap, v8_get(heap, data, offset), V8_TYPE_BYTECODE))
			return v8_get(heap, data, offset);
	return v8_is(heap, data, V8_TYPE_BYTECODE) ? data : 0;
}

/* Seven bits to a byte from the lowest, with 0x80 in all but the last. The lowest is the sign. */
static int64_t take_signed(struct slice *bytes)
{
	uint64_t value = 0;

	for (unsigned shift = 0; bytes->length && shift < 64; shift += 7) {
		uint8_t byte = *bytes->at++;

		bytes->length--;
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			break;
	}
	return value & 1 ? ~(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/*
 * Each entry of the table has two steps: in the bytecode, complemented for an expression, and in
 * the source. A position is kept plus 1, above a flag. Returns it so, or 0.
 */
static uint64_t source_position(struct v8_heap *heap, uint64_t bytecode, int64_t offset)
{
	bool has_wrapper = heap->constants[V8_VERSION] >= FIRST_VERSION_WITH_WRAPPER;
	uint64_t table = v8_get(heap, bytecode, has_wrapper ? 3 * V8_WORD : 4 * V8_WORD);
	size_t size = MIN((uint32_t)v8_get_integer(heap, table, V8_ARRAY_LENGTH),
			  MAX_POSITION_TABLE_BYTES);
	AUTO_FREE char *bytes = allocate(size, 1);
	uint64_t at = 0, position = 0, found = 0;

	if (!page_cache_read(&heap->cache, table - V8_POINTER_TAG + V8_ARRAY_ITEMS, bytes, size))
		return 0;
	for (struct slice rest = { bytes, size }; rest.length;) {
		int64_t step = take_signed(&rest);

		at += step < 0 ? ~step : step;
		position += take_signed(&rest);
		/* The first entry, of the function's own start, is at -1. */
		if ((int64_t)at - 1 > offset)
			break;
		found = position >> 1 & ((1 << POSITION_BITS) - 1);
	}
	return found;
}

static uint32_t line_of(struct v8_heap *heap, uint64_t shared, int32_t saved_offset)
{
	int64_t offset =
		(int64_t)saved_offset + V8_POINTER_TAG - heap->constants[V8_BYTECODE_START];
	uint64_t position = source_position(heap, bytecode_of(heap, shared), offset + OFFSET_SLACK);
	uint64_t script = v8_script_of(layout_of(heap), shared, cached(heap));

	return position && script ? v8_line_at(heap->code, script, position - 1) : 0;
}

static uint32_t describe(struct v8_heap *heap, uint64_t shared, int32_t saved_offset)
{
	struct jit_frame frame = { .code = shared,
				   .stamp = v8_stamp(layout_of(heap), shared, cached(heap)) };
	uint64_t place = hash_mix(frame.stamp, saved_offset);
	uint32_t number = frame.stamp ? hashmap_get(&heap->frame_of_place, place) : 0;
	struct jit_description description = {};

	if (!number && frame.stamp &&
	    v8_describe(heap->code, &frame, NULL, cached(heap), &description)) {
		number = task_stacks_interpreted(
			heap->stacks, description.frames.at->name, description.frames.at->file,
			saved_offset ? line_of(heap, shared, saved_offset) : 0);
		hashmap_set(&heap->frame_of_place, place, number);
	}
	free(description.frames.at);
	return number;
}

uint32_t v8_frame_at(struct v8_heap *heap, uint64_t function, int32_t saved_offset)
{
	uint64_t shared = shared_of(heap, function),
		 key = hash_mix(hash_mix(0, shared), saved_offset);
	uint32_t number = hashmap_get(&heap->frame_of_shared, key);

	if (!number) {
		number = v8_is_function(heap, function) ? describe(heap, shared, saved_offset) : 0;
		hashmap_set(&heap->frame_of_shared, key, number ? number : NO_FRAME);
	}
	return number == NO_FRAME ? 0 : number;
}

uint32_t v8_class_of_map(struct v8_heap *heap, uint64_t map)
{
	uint32_t number = hashmap_get(&heap->class_of_map, map);
	uint64_t constructor = map;

	if (!number) {
		for (int i = 0; i < MAX_MAP_STEPS && v8_is(heap, constructor, V8_TYPE_MAP); i++)
			constructor = v8_get(heap, constructor, MAP_CONSTRUCTOR);
		if (!v8_is_built_in(heap, constructor))
			number = v8_frame_at(heap, constructor, 0);
		hashmap_set(&heap->class_of_map, map, number ? number : NO_FRAME);
	}
	return number == NO_FRAME ? 0 : number;
}

uint64_t v8_find_async_map(struct v8_heap *heap, uint64_t function)
{
	uint64_t native =
		v8_get(heap, v8_get(heap, v8_context_of(heap, function), 0), MAP_CONSTRUCTOR);
	int32_t slots = MIN(v8_get_integer(heap, native, V8_ARRAY_LENGTH), MAX_NATIVE_SLOTS);

	for (int64_t i = 0; i < slots; i++) {
		uint64_t slot = v8_get(heap, native, V8_ARRAY_ITEMS + i * V8_WORD);

		if (v8_is(heap, slot, V8_TYPE_MAP) &&
		    v8_map_is_of(heap, slot, V8_TYPE_ASYNC_FUNCTION))
			return slot;
	}
	return 0;
}

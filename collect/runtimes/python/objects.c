#include "collect/runtimes/python/objects.h"

#include "collect/runtimes/runtime.h"

enum {
	WORD = 8,
	FIRST_MINOR = 10,
	MAX_ITEMS = 1 << 21,
	MAX_FRAME_SLOTS = 4096,
	MAX_SLOTS = 64,
	MAX_BASES = 16,
	MAX_NAME_BYTES = 64,
	REFERENCE_TAGS = 3, /* from 3.14; with both set, the slot has a number */
};

/* The same in every version. */
enum {
	TYPE_NAME = 24,
	TYPE_BASIC_SIZE = 32,
	TYPE_FLAGS = 168,
	TYPE_MEMBERS = 240,
	TYPE_BASE = 256,
	TYPE_DICT_OFFSET = 288,
	HAS_INLINE_VALUES = 1 << 2,
	HAS_MANAGED_DICT = 1 << 4,
	MEMBER_OFFSET = 16,
	MEMBER_BYTES = 40,
	FIRST_FIELD = 16,
	MANAGED_DICT = -24,
	MANAGED_VALUES = -32, /* 3.11 */
	DICT_USED = 16,
	DICT_KEYS = 32,
	DICT_VALUES = 40,
	LIST_ITEMS = 24,
	SET_MASK = 32,
	SET_TABLE = 40,
	INTEGER_DIGITS = 24,
};

/* From each version's headers, and from _asynciomodule.c. */
static const struct object_layout layouts[] = {
	{ 856, .generator_frame = 16, 108, -1, 0, .frame_locals = 352, 80, .tuple_items = 24,
	  .task_coroutine = 160 },
	{ 888, .generator_frame = 80, 75, -1, 0, .frame_locals = 72, 64, .type_keys = 872, 24,
	  .task_coroutine = 136 },
	{ 944, .generator_frame = 72, 67, -1, 0, .frame_locals = 72, 64, .type_keys = 880, 24,
	  .task_coroutine = 136 },
	{ 88, .generator_frame = 72, 67, -2, 0, .frame_locals = 72, 64, .type_keys = 880, 24,
	  .task_coroutine = 120 },
	{ 96, .generator_frame = 72, 67, -2, 0, .frame_locals = 80, 64, .type_keys = 880, 32,
	  .task_coroutine = 128 },
	{ 96, .generator_frame = 72, 67, 1, 4, .frame_locals = 80, 64, .type_keys = 888, 32,
	  .task_coroutine = 128 },
};

static const char *const type_exports[PYTHON_TYPE_COUNT] = {
	[TYPE_COROUTINE] = "PyCoro_Type",
	[TYPE_GENERATOR] = "PyGen_Type",
	[TYPE_ASYNC_GENERATOR] = "PyAsyncGen_Type",
	[TYPE_METHOD] = "PyMethod_Type",
	[TYPE_FUNCTION] = "PyFunction_Type",
	[TYPE_CELL] = "PyCell_Type",
	[TYPE_FRAME] = "PyFrame_Type",
	[TYPE_LIST] = "PyList_Type",
	[TYPE_TUPLE] = "PyTuple_Type",
	[TYPE_SET] = "PySet_Type",
	[TYPE_INTEGER] = "PyLong_Type",
	[TYPE_STRING] = "PyUnicode_Type",
};

static bool read_cached(void *cache, __u64 address, void *bytes_ret, __u64 size)
{
	return page_cache_read(cache, address, bytes_ret, size);
}

static unsigned minor_of(const struct python_heap *heap)
{
	return heap->config.layout.minor;
}

bool python_heap_open(struct python_heap *heap, const struct task_process *process)
{
	struct runtime_config *config = &process->runtime->config;

	if (heap->layout || config->runtime != RUNTIME_PYTHON)
		return heap->layout;
	heap->config = *RUNTIME_CONFIG(struct python_config, config);
	if (minor_of(heap) - FIRST_MINOR >= ARRAY_SIZE(layouts))
		return false;
	heap->cache.memory = process->memory;
	heap->layout = &layouts[minor_of(heap) - FIRST_MINOR];
	heap->stacks = process->stacks;
	heap->walk = (struct frame_walk){ *config, .read = read_cached, .memory = &heap->cache };
	for (enum python_type type = 0; type < PYTHON_TYPE_COUNT; type++)
		heap->types[type] = process->find_export(process, type_exports[type]);
	return true;
}

void python_heap_free(struct python_heap *heap)
{
	page_cache_free(&heap->cache);
	interpreted_frames_free(&heap->described);
	hashmap_free(&heap->frame_of_id);
	hashmap_free(&heap->frame_of_place);
}

void python_heap_begin_pass(struct python_heap *heap)
{
	page_cache_clear(&heap->cache);
	hashmap_clear(&heap->frame_of_place);
}

struct short_name {
	char text[MAX_NAME_BYTES];
};

static struct short_name c_string(struct python_heap *heap, uint64_t address)
{
	struct short_name name = {};
	size_t in_page = MIN(REMOTE_PAGE_BYTES - address % REMOTE_PAGE_BYTES, MAX_NAME_BYTES - 1);

	if (page_cache_read(&heap->cache, address, name.text, in_page) &&
	    strlen(name.text) == in_page)
		page_cache_read(&heap->cache, address, name.text, MAX_NAME_BYTES - 1);
	return name;
}

bool python_type_matches(struct python_heap *heap, uint64_t object, const char *patterns)
{
	struct short_name name =
		c_string(heap, python_word(heap, python_type_of(heap, object) + TYPE_NAME));
	const char *dot = strrchr(name.text, '.');

	return *name.text && slice_matches(slice_of(dot ? dot + 1 : name.text), patterns);
}

bool python_string_is(struct python_heap *heap, uint64_t string, const char *text)
{
	return string && python_word(heap, string + PYTHON_OBJECT_LENGTH) == strlen(text) &&
	       !strcmp(c_string(heap, string + heap->config.layout.ascii_data).text, text);
}

bool python_string_matches(struct python_heap *heap, uint64_t string, const char *patterns)
{
	return string &&
	       slice_matches(slice_of(c_string(heap, string + heap->config.layout.ascii_data).text),
			     patterns);
}

int64_t python_small_number(struct python_heap *heap, uint64_t object, const char *prefix)
{
	uint64_t number;

	if (python_is(heap, object, TYPE_STRING)) {
		struct short_name name = c_string(heap, object + heap->config.layout.ascii_data);

		if (starts_with(name.text, prefix) &&
		    slice_to_number(slice_of(name.text + strlen(prefix)), &number))
			return (int64_t)number;
	}
	/* The word is the signed count of digits, or from 3.12 that count above three flags. */
	if (python_is(heap, object, TYPE_INTEGER) &&
	    python_word(heap, object + PYTHON_OBJECT_LENGTH) >> (minor_of(heap) >= 12 ? 3 : 0) == 1)
		return (int64_t)page_cache_number(&heap->cache, object + INTEGER_DIGITS, 4);
	return -1;
}

/* The entries of a dictionary's keys. Instances of one class share those, and keep the values. */
struct table {
	uint64_t first_key, stride, count;
	uint64_t values; /* 0 where each follows its key */
};

static struct table table_of(struct python_heap *heap, uint64_t keys, uint64_t values)
{
	struct table table = { .stride = 3 * WORD, .values = values };

	if (!keys)
		return table;
	if (minor_of(heap) == FIRST_MINOR) {
		uint64_t size = python_word(heap, keys + WORD);
		uint64_t width = size <= UINT8_MAX ? 1 : size <= UINT16_MAX ? 2 : 4;

		table.count = python_word(heap, keys + 4 * WORD);
		table.first_key = keys + 5 * WORD + size * width + WORD;
	} else {
		uint8_t index_bits = page_cache_number(&heap->cache, keys + 9, 1);
		bool has_hashes = !page_cache_number(&heap->cache, keys + 10, 1);

		table.count = python_word(heap, keys + 3 * WORD);
		table.first_key = keys + 4 * WORD + (1ULL << index_bits % 32) + has_hashes * WORD;
		table.stride = has_hashes ? 3 * WORD : 2 * WORD;
	}
	table.count = table.count <= MAX_ITEMS ? table.count : 0;
	table.values += values && minor_of(heap) >= 13 ? WORD : 0;
	return table;
}

static struct table table_of_dictionary(struct python_heap *heap, uint64_t dictionary)
{
	if (!dictionary)
		return (struct table){};
	return table_of(heap, python_word(heap, dictionary + DICT_KEYS),
			python_word(heap, dictionary + DICT_VALUES));
}

static uint64_t value_at(struct python_heap *heap, const struct table *table, size_t index)
{
	return python_word(heap, table->values ? table->values + index * WORD
					       : table->first_key + index * table->stride + WORD);
}

static uint64_t look_up(struct python_heap *heap, struct table table, const char *name)
{
	for (size_t i = 0; i < table.count; i++)
		if (python_string_is(heap, python_word(heap, table.first_key + i * table.stride),
				     name))
			return value_at(heap, &table, i);
	return 0;
}

static struct table attributes_of(struct python_heap *heap, uint64_t object)
{
	uint64_t type = python_type_of(heap, object), flags = python_word(heap, type + TYPE_FLAGS);

	if (minor_of(heap) == FIRST_MINOR || !(flags & HAS_MANAGED_DICT)) {
		int64_t offset = (int64_t)python_word(heap, type + TYPE_DICT_OFFSET);

		return table_of_dictionary(heap,
					   offset > 0 ? python_word(heap, object + offset) : 0);
	}

	uint64_t dictionary = python_word(heap, object + MANAGED_DICT), values = 0;

	if (minor_of(heap) == 11)
		values = python_word(heap, object + MANAGED_VALUES);
	else if (minor_of(heap) == 12 && dictionary % 2)
		values = dictionary + 1;
	else if (minor_of(heap) > 12 && !dictionary && flags & HAS_INLINE_VALUES)
		values = object + python_word(heap, type + TYPE_BASIC_SIZE);
	if (values)
		return table_of(heap, python_word(heap, type + heap->layout->type_keys), values);
	return table_of_dictionary(heap, dictionary);
}

static uint64_t named_slot(struct python_heap *heap, uint64_t object, const char *name)
{
	uint64_t type = python_type_of(heap, object);

	for (int depth = 0; type && depth < MAX_BASES; depth++) {
		uint64_t member = python_word(heap, type + TYPE_MEMBERS);

		for (int i = 0; i < MAX_SLOTS && python_word(heap, member);
		     i++, member += MEMBER_BYTES)
			if (!strcmp(c_string(heap, python_word(heap, member)).text, name))
				return python_word(
					heap, object + python_word(heap, member + MEMBER_OFFSET));
		type = python_word(heap, type + TYPE_BASE);
	}
	return 0;
}

uint64_t python_attribute(struct python_heap *heap, uint64_t object, const char *name)
{
	uint64_t value = object ? look_up(heap, attributes_of(heap, object), name) : 0;

	return value ? value : named_slot(heap, object, name);
}

/* Of the main interpreter, which is the last. */
static uint64_t modules_of(struct python_heap *heap)
{
	const struct python_layout *layout = &heap->config.layout;
	uint64_t interpreter =
		python_word(heap, heap->config.runtime + layout->runtime_interpreters);
	uint64_t offset = heap->layout->modules;

	for (int i = 0; i < MAX_SLOTS && python_word(heap, interpreter + layout->interpreter_next);
	     i++)
		interpreter = python_word(heap, interpreter + layout->interpreter_next);
	if (minor_of(heap) >= 13)
		offset = python_word(heap, heap->config.runtime + offset);
	return interpreter ? python_word(heap, interpreter + offset) : 0;
}

uint64_t python_module(struct python_heap *heap, const char *name)
{
	return look_up(heap, table_of_dictionary(heap, modules_of(heap)), name);
}

uint64_t python_new_module(struct python_heap *heap, const char *name)
{
	uint64_t count = python_word(heap, modules_of(heap) + DICT_USED);
	uint64_t module = count != heap->modules_seen ? python_module(heap, name) : 0;

	heap->modules_seen = module ? 0 : count;
	return module;
}

static void add_words(struct python_heap *heap, uint64_t first, uint64_t count, uint64_t stride,
		      struct addresses *words)
{
	for (uint64_t i = 0; first && count <= MAX_ITEMS && i < count; i++) {
		uint64_t word = python_word(heap, first + i * stride);

		if (word)
			list_add(words, word);
	}
}

void python_list_items(struct python_heap *heap, uint64_t container, struct addresses *items)
{
	uint64_t length = python_word(heap, container + PYTHON_OBJECT_LENGTH);

	if (python_is(heap, container, TYPE_LIST))
		add_words(heap, python_word(heap, container + LIST_ITEMS), length, WORD, items);
	else if (python_is(heap, container, TYPE_TUPLE))
		add_words(heap, container + heap->layout->tuple_items, length, WORD, items);
	else if (python_is(heap, container, TYPE_SET))
		add_words(heap, python_word(heap, container + SET_TABLE),
			  python_word(heap, container + SET_MASK) + 1, 2 * WORD, items);
}

static void add_values(struct python_heap *heap, struct table table, struct addresses *values)
{
	for (size_t i = 0; i < table.count; i++)
		if (value_at(heap, &table, i))
			list_add(values, value_at(heap, &table, i));
}

void python_list_values(struct python_heap *heap, uint64_t dictionary, struct addresses *values)
{
	add_values(heap, table_of_dictionary(heap, dictionary), values);
}

void python_list_fields(struct python_heap *heap, uint64_t object, struct addresses *fields)
{
	uint64_t size = python_word(heap, python_type_of(heap, object) + TYPE_BASIC_SIZE);
	struct table attributes = attributes_of(heap, object);

	if (size > FIRST_FIELD)
		add_words(heap, object + FIRST_FIELD, MIN((size - FIRST_FIELD) / WORD, MAX_SLOTS),
			  WORD, fields);
	attributes.count = MIN(attributes.count, MAX_SLOTS);
	add_values(heap, attributes, fields);
}

/* Has the walk of threads' frames read it, so that both give the same name. */
static uint32_t describe_frame(struct python_heap *heap, uint64_t frame)
{
	struct frame_walk *walk = &heap->walk;
	struct code_record record;

	walk->next = frame;
	if (python_read_frame(walk, &heap->config) != FOUND_FRAME)
		return 0;

	uint32_t known = hashmap_get(&heap->frame_of_id, walk->frame.id);

	if (known || !walk_describe_frame(walk, &record))
		return known;
	interpreted_frames_describe(&heap->described, &record, walk);

	const struct interpreted_frame *found = interpreted_frames_get(&heap->described, record.id);

	if (!found)
		return 0;
	known = task_stacks_interpreted(heap->stacks, found->name, found->file, found->line);
	hashmap_set(&heap->frame_of_id, walk->frame.id, known);
	return known;
}

uint32_t python_frame(struct python_heap *heap, uint64_t frame, uint64_t *caller_ret)
{
	const struct python_layout *layout = &heap->config.layout;
	uint64_t instruction = page_cache_number(&heap->cache, frame + layout->frame_instruction,
						 layout->code_instructions ? WORD : 4);
	uint64_t place =
		hash_mix(hash_mix(0, python_word(heap, frame + layout->frame_code)), instruction);
	uint32_t number = hashmap_get(&heap->frame_of_place, place);

	if (caller_ret)
		*caller_ret = python_word(heap, frame + layout->frame_previous);
	if (number)
		return number;
	number = describe_frame(heap, frame);
	if (number)
		hashmap_set(&heap->frame_of_place, place, number);
	return number;
}

uint64_t python_frame_slot(struct python_heap *heap, uint64_t frame, size_t index)
{
	uint64_t slot = python_word(heap, frame + heap->layout->frame_locals + index * WORD);
	uint64_t object =
		(slot & REFERENCE_TAGS) == REFERENCE_TAGS ? 0 : slot & ~(uint64_t)REFERENCE_TAGS;

	return python_is(heap, object, TYPE_CELL) ? python_word(heap, object + FIRST_FIELD)
						  : object;
}

size_t python_frame_slots(struct python_heap *heap, uint64_t frame)
{
	const uint64_t value_stack = 64; /* 3.10 counts from there */
	uint64_t locals = frame + heap->layout->frame_locals;
	uint64_t top = python_word(heap, frame + heap->layout->frame_top);
	uint64_t count = (uint32_t)top;

	if (minor_of(heap) == FIRST_MINOR)
		count += (python_word(heap, frame + value_stack) - locals) / WORD;
	else if (minor_of(heap) >= 14)
		count = (top - locals) / WORD;
	return count <= MAX_FRAME_SLOTS ? count : 0;
}

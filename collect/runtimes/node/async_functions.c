/*
 * Each call of an async function has an object in the heap, and V8 keeps no list of them. So they
 * are found by their map: in what was newly written to the young chunks, and in a slice of the rest
 * for each pass. Once found, one is followed as the collector moves it. Each is a task here, which
 * the function that awaits its promise waits for.
 */
#include "collect/runtimes/node/async_functions.h"

#include "collect/runtimes/node/chunks.h"
#include "collect/runtimes/node/promises.h"
#include "collect/runtimes/node/resolvers.h"
#include "collect/runtimes/runtime.h"
#include "core/profile/evidence.h"

/* The fields of an async function's object, and of an async generator's. */
enum {
	CALL_FUNCTION = 24,
	CALL_OFFSET = 48,
	CALL_CONTINUATION = 64, /* negative while it runs, and once it has ended */
	CALL_REGISTERS = 72,	/* the arguments come first */
	CALL_PROMISE = 80,	/* of a generator, the queue of those who asked for a value */
	REQUEST_PROMISE = 32,
};

enum {
	OBJECT_PROPERTIES = 8,
	PROPERTY_COUNT_MASK = 0x3ff, /* the object's hash is above it */
};

enum {
	MAX_YOUNG_BYTES = 512 << 20,
	MAX_NEWEST_BYTES = 32 << 20,
	MAX_CALLS = 400000,
	PASSES_BETWEEN_SURVEYS = 16,
	PAGES_IN_SURVEY = 2,
	PAGES_IN_FIRST_SURVEY = 512,
	STEPS_BEFORE_FIRST_PASS = 16,
	LESSONS_FOR_EACH_AWAIT = 8,
	ARGUMENTS_TO_LOOK_AT = 4,
	FIELDS_TO_LOOK_AT = 8,
};

struct node_tasks {
	struct v8_heap heap;
	struct v8_chunks chunks;
	struct heap_scan scan;
	struct resolvers resolvers;
	struct hashmap lessons_of_frame;
	size_t passes, first_steps, surveyed_pages;

	struct addresses kept; /* calls and resolvers that the next pass looks at again */

	/* Of one pass. */
	struct remote_ranges young;
	struct addresses found, calls;
	struct hashmap is_listed, has_callee;
};

/* Any function leads to the map. Returns whether it found one. */
static bool survey_page(struct node_tasks *node, uint64_t page)
{
	struct v8_heap *heap = &node->heap;

	for (uint64_t offset = 0; offset < REMOTE_PAGE_BYTES; offset += V8_WORD) {
		uint64_t object = page + offset + V8_POINTER_TAG;
		uint64_t map = v8_is_function(heap, object) ? v8_find_async_map(heap, object) : 0;

		if (map) {
			wanted_words_add(&node->scan.words, map);
			return true;
		}
	}
	return false;
}

/* Each worker, and each context of the vm module, has a map of its own. So this goes on for good.
 */
static void survey(struct node_tasks *node, size_t pages)
{
	const struct v8_chunks *chunks = &node->chunks;

	v8_chunks_find(&node->chunks, &node->heap);
	for (size_t i = 0; i < pages && chunks->all.count; i++) {
		const struct addresses *from =
			i % 2 || !chunks->young.count ? &chunks->all : &chunks->young;
		uint64_t dice = hash_mix(hash_mix(0, ++node->surveyed_pages), 0);
		uint64_t page = dice % (V8_CHUNK_BYTES / REMOTE_PAGE_BYTES) * REMOTE_PAGE_BYTES;

		if (survey_page(node, from->at[(dice >> 32) % from->count] + page) &&
		    i >= PAGES_IN_SURVEY)
			break;
	}
}

static enum opening open_node(struct task_process *process)
{
	struct node_tasks *node = process->state;

	if (!v8_heap_open(&node->heap, process))
		return OPENING_REFUSED;
	v8_heap_begin_pass(&node->heap);
	survey(node, PAGES_IN_FIRST_SURVEY);
	if (node->scan.words.set.count)
		return OPENED;
	task_process_complain(process, "its heap does not have the layout of its version");
	return OPENING_TOO_EARLY;
}

static void close_node(void *state)
{
	struct node_tasks *node = state;

	v8_heap_free(&node->heap);
	v8_chunks_free(&node->chunks);
	heap_scan_free(&node->scan);
	resolvers_free(&node->resolvers);
	hashmap_free(&node->lessons_of_frame);
	free(node->kept.at);
	free(node->young.at);
	free(node->found.at);
	free(node->calls.at);
	hashmap_free(&node->is_listed);
	hashmap_free(&node->has_callee);
}

/* The collector leaves the address of an object's copy in place of its map, without a tag. */
static void look_at_kept_objects(struct node_tasks *node)
{
	list_for_each(address, &node->kept) {
		uint64_t first = page_cache_word(&node->heap.cache, *address);
		uint64_t now = first & V8_POINTER_TAG ? *address : first;

		if (hashmap_get(&node->scan.words.set, page_cache_word(&node->heap.cache, now)))
			list_add(&node->found, now);
	}
}

/* The whole copy comes first and the search afterwards, since a quick copy is a true one. */
static void copy_and_search(struct node_tasks *node)
{
	struct page_cache *cache = &node->heap.cache;
	size_t offset = 0;

	list_for_each(part, &node->young)
		if (cache->bytes.count + part->size > MAX_NEWEST_BYTES ||
		    !page_cache_load(cache, *part))
			part->size = 0;
	page_cache_prefetch(cache, node->kept.at, node->kept.count);
	look_at_kept_objects(node);
	list_for_each(part, &node->young) {
		if (offset + part->size <= cache->bytes.count)
			find_words(&node->scan.words, *part, cache->bytes.at + offset,
				   &node->found);
		offset += part->size;
	}
}

/* The one that its caller awaits, or 0. */
static uint64_t promise_of(struct v8_heap *heap, uint64_t call)
{
	uint64_t promise = v8_get(heap, call, CALL_PROMISE);

	if (v8_is(heap, call, V8_TYPE_ASYNC_GENERATOR))
		promise = v8_get(heap, promise, REQUEST_PROMISE);
	else if (!v8_is(heap, call, V8_TYPE_ASYNC_FUNCTION))
		return 0;
	return v8_is(heap, promise, V8_TYPE_PROMISE) ? promise : 0;
}

/* One that runs just now is kept, and no task. */
static void add_call(struct node_tasks *node, uint64_t call)
{
	struct v8_heap *heap = &node->heap;

	if (!v8_is_pending(heap, promise_of(heap, call)) || hashmap_get(&node->is_listed, call))
		return;
	hashmap_set(&node->is_listed, call, true);
	list_add(&node->kept, call - V8_POINTER_TAG);
	if (v8_get_integer(heap, call, CALL_CONTINUATION) >= 0)
		list_add(&node->calls, call);
}

static void add_resolver(struct node_tasks *node, uint64_t object)
{
	if (hashmap_get(&node->is_listed, object) ||
	    !resolvers_take(&node->resolvers, &node->heap, object))
		return;
	hashmap_set(&node->is_listed, object, true);
	list_add(&node->kept, object - V8_POINTER_TAG);
}

/* A caller may be in a page that has not been searched, and is added here. */
static void link_calls(struct node_tasks *node, struct task_list *list)
{
	struct v8_heap *heap = &node->heap;
	AUTO_FREE struct addresses callers = {};

	for (size_t i = 0; i < MIN(node->calls.count, MAX_CALLS); i++) {
		uint64_t call = node->calls.at[i];

		callers.count = 0;
		v8_list_waiters(heap, promise_of(heap, call), THROUGH_OTHER_PROMISES, &callers);
		list_for_each(caller, &callers) {
			add_call(node, *caller);
			hashmap_set(&node->has_callee, *caller, true);
			list_add(&list->links, (struct task_link){ *caller, call });
			/* Each async generator function has a map of its own. */
			if (v8_is(heap, *caller, V8_TYPE_ASYNC_GENERATOR))
				wanted_words_add(&node->scan.words, v8_get(heap, *caller, 0));
		}
	}
}

static bool is_instance(struct v8_heap *heap, uint64_t object, const char *classes)
{
	uint32_t class = v8_is(heap, object, V8_TYPE_OBJECT)
				 ? v8_class_of_map(heap, v8_get(heap, object, 0))
				 : 0;
	struct slice name = slice_of(class ? task_frame_name(heap->stacks, class) : "");

	return slice_find(name, "(node:") && slice_matches(slice_take_word(&name), classes);
}

static bool is_response(struct v8_heap *heap, uint64_t object)
{
	return is_instance(heap, object, "ServerResponse Http2ServerResponse ServerHttp2Stream");
}

static bool has_response_among(struct v8_heap *heap, uint64_t object, uint64_t first, uint64_t end)
{
	for (uint64_t field = first; field < MIN(end, first + FIELDS_TO_LOOK_AT * V8_WORD);
	     field += V8_WORD)
		if (is_response(heap, v8_get(heap, object, field)))
			return true;
	return false;
}

/* The properties that did not fit the object itself are in an array. */
static bool has_response_property(struct v8_heap *heap, uint64_t object)
{
	uint64_t more = v8_get(heap, object, OBJECT_PROPERTIES);
	uint64_t count = v8_get_integer(heap, more, V8_ARRAY_LENGTH) & PROPERTY_COUNT_MASK;

	return v8_is(heap, object, V8_TYPE_OBJECT) &&
	       (has_response_among(heap, object, V8_FIRST_FIELD,
				   v8_object_bytes(heap, v8_get(heap, object, 0))) ||
		has_response_among(heap, more, V8_ARRAY_ITEMS, V8_ARRAY_ITEMS + count * V8_WORD));
}

/* Express passes the response itself. Fastify and Koa pass an object that has it. */
static bool has_response_argument(struct v8_heap *heap, uint64_t call)
{
	uint64_t registers = v8_get(heap, call, CALL_REGISTERS);
	int64_t count = MIN(v8_get_integer(heap, registers, V8_ARRAY_LENGTH), ARGUMENTS_TO_LOOK_AT);

	for (int64_t i = 0; i < count; i++) {
		uint64_t argument = v8_get(heap, registers, V8_ARRAY_ITEMS + i * V8_WORD);

		if (is_response(heap, argument) || has_response_property(heap, argument))
			return true;
	}
	return false;
}

static uint32_t frame_of(struct v8_heap *heap, uint64_t call)
{
	return v8_frame_at(heap, v8_get(heap, call, CALL_FUNCTION),
			   v8_get_integer(heap, call, CALL_OFFSET));
}

/* What resolves a promise was mostly made at about the same time, and so lies in the same chunk.
 * Returns whether a class was learned. */
static bool learn_resolvers(struct node_tasks *node)
{
	struct v8_heap *heap = &node->heap;
	size_t first = hash_mix(1, node->passes) >> 32;

	for (size_t i = 0; i < node->calls.count; i++) {
		uint64_t call = node->calls.at[(first + i) % node->calls.count];
		uint32_t frame = frame_of(heap, call),
			 lessons = hashmap_get(&node->lessons_of_frame, frame);

		if (lessons == LESSONS_FOR_EACH_AWAIT || hashmap_get(&node->has_callee, call) ||
		    resolvers_label(&node->resolvers, call))
			continue;

		struct remote_range chunk = { call & -(uint64_t)V8_CHUNK_BYTES, V8_CHUNK_BYTES };
		size_t known = node->scan.words.set.count;

		hashmap_set(&node->lessons_of_frame, frame, lessons + 1);
		resolvers_learn(&node->resolvers, heap, chunk,
				v8_get(heap, call, V8_OBJECT_ELEMENTS), &node->scan.words);
		return node->scan.words.set.count > known;
	}
	return false;
}

static struct task describe_call(struct node_tasks *node, uint64_t call)
{
	struct v8_heap *heap = &node->heap;
	struct tree *tree = &heap->stacks->tree;
	uint32_t frame = frame_of(heap, call), label = resolvers_label(&node->resolvers, call);
	struct task task = { call, .is_wait_unknown = !label };

	if (!frame)
		return (struct task){ call, .state = TASK_TORN };
	task.stack = tree_child(tree, 0, frame);
	if (!hashmap_get(&node->has_callee, call))
		task.stack = tree_child(tree, task.stack,
					label ? label : task_stacks_label(heap->stacks, "[await]"));
	task.evidence = has_response_argument(heap, call) ? EVIDENCE_REQUEST : 0;
	return task;
}

static void list_young_parts(struct node_tasks *node)
{
	node->young.count = 0;
	v8_chunks_list_written(&node->chunks, &node->heap, &node->young);
}

/* Most of those that are found have, and the piece shows it without another read. */
static bool has_ended(struct v8_heap *heap, uint64_t address, struct remote_range piece,
		      const uint8_t *bytes)
{
	uint64_t offset = address - piece.address, words[CALL_PROMISE / V8_WORD + 1], flags;

	if (offset + sizeof(words) > piece.size)
		return false;
	memcpy(words, bytes + offset, sizeof(words));
	offset = words[CALL_PROMISE / V8_WORD] - V8_POINTER_TAG - piece.address;
	if (!v8_map_is_of(heap, words[0], V8_TYPE_ASYNC_FUNCTION) ||
	    offset > piece.size - V8_PROMISE_FLAGS - V8_WORD)
		return false;
	memcpy(&flags, bytes + offset + V8_PROMISE_FLAGS, sizeof(flags));
	return flags >> V8_SMALL_INTEGER_SHIFT & V8_PROMISE_STATUS;
}

/*
 * Searches what was written since the last pass, in pieces that fit the CPU's cache, and keeps what
 * is still alive. That takes a while, and leaves little to copy for the pass itself.
 */
static void catch_up(struct node_tasks *node)
{
	struct v8_heap *heap = &node->heap;
	AUTO_FREE uint8_t *bytes = reallocate(NULL, V8_CHUNK_BYTES, 1);

	list_young_parts(node);
	list_for_each(part, &node->young) {
		for (uint64_t done = 0; done < part->size; done += V8_CHUNK_BYTES) {
			struct remote_range piece = { part->address + done,
						      MIN(part->size - done, V8_CHUNK_BYTES) };

			node->found.count = 0;
			if (heap->cache.memory->read(heap->cache.memory, &piece, 1, bytes))
				find_words(&node->scan.words, piece, bytes, &node->found);
			list_for_each(address, &node->found)
				if (!has_ended(heap, *address, piece, bytes))
					list_add(&node->kept, *address);
		}
	}
	node->found.count = 0;
}

static void find_calls(struct node_tasks *node, struct task_list *list)
{
	catch_up(node);
	list_young_parts(node);
	v8_heap_begin_pass(&node->heap);
	copy_and_search(node);
	node->calls.count = node->kept.count = 0;
	hashmap_clear(&node->is_listed);
	hashmap_clear(&node->has_callee);
	hashmap_clear(&node->resolvers.label_of_waiter);
	list_for_each(address, &node->found) {
		add_call(node, *address + V8_POINTER_TAG);
		add_resolver(node, *address + V8_POINTER_TAG);
	}
	node->found.count = 0;
	link_calls(node, list);
}

static enum listing list_node(struct task_process *process, struct task_list *list)
{
	struct node_tasks *node = process->state;

	/* The old part of a large heap is searched while the passes go on. */
	if (!heap_scan_step(&node->scan, process->memory, &node->kept) &&
	    node->first_steps++ < STEPS_BEFORE_FIRST_PASS)
		return LISTING_GOES_ON;
	v8_heap_begin_pass(&node->heap);
	if (++node->passes % PASSES_BETWEEN_SURVEYS == 0)
		survey(node, PAGES_IN_SURVEY);
	if (node->chunks.young.count * V8_CHUNK_BYTES > 2 * (size_t)MAX_YOUNG_BYTES) {
		task_process_complain(
			process,
			"its young heap is larger than %d MiB, which is the limit; lower --max-semi-space-size",
			MAX_YOUNG_BYTES >> 20);
		return LISTING_REFUSED;
	}
	find_calls(node, list);
	if (node->calls.count > MAX_CALLS) {
		task_process_complain(process, "it has more than %d, which is the limit",
				      MAX_CALLS);
		return LISTING_REFUSED;
	}
	/* The objects of a class that is new to us were not searched for. */
	if (learn_resolvers(node)) {
		v8_chunks_start_over(&node->chunks);
		heap_scan_start_over(&node->scan);
		return LISTING_DROPPED;
	}
	list_for_each(call, &node->calls)
		list_add(&list->tasks, describe_call(node, *call));
	list->may_lack_links = true;
	list->passes_to_find_all = node->scan.rounds ? node->scan.steps_for_round : SIZE_MAX;
	return LISTING_DONE;
}

const struct task_source async_functions = {
	.noun = "async function",
	.state_bytes = sizeof(struct node_tasks),
	.open = open_node,
	.list = list_node,
	.close = close_node,
};

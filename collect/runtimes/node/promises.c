/*
 * A pending promise has a list of reactions. V8's own handlers keep what they are for in a context:
 *
 *     await          the async function to resume
 *     resolve        the promise to settle
 *     Promise.all    a count, and then a record of the promise of all
 *
 * After any other handler, the reaction's own promise is settled.
 */
#include "collect/runtimes/node/promises.h"

enum {
	PROMISE_REACTIONS = 24,
	CAPABILITY_PROMISE = 8,
	/* From where a reaction's fields begin. */
	REACTION_HANDLER = 16,
	REACTION_PROMISE = 24,
	FIRST_SLOT = 32, /* of a context, after its scope and the context around it */
	BOUND_ARGUMENTS = 40,
	MAX_CAPTURED = 16,
	MAX_PROMISES = 256,
	MAX_REACTIONS = 1 << 17,
};

bool v8_is_pending(struct v8_heap *heap, uint64_t promise)
{
	return v8_is(heap, promise, V8_TYPE_PROMISE) &&
	       !(v8_get_integer(heap, promise, V8_PROMISE_FLAGS) & V8_PROMISE_STATUS);
}

static uint64_t promise_in(struct v8_heap *heap, uint64_t promise_or_capability)
{
	if (v8_is(heap, promise_or_capability, V8_TYPE_CAPABILITY))
		return v8_get(heap, promise_or_capability, CAPABILITY_PROMISE);
	return promise_or_capability;
}

/* The first is the next reaction, or 0. Newer versions have the embedder's data before that. */
static uint64_t fields_of(struct v8_heap *heap, uint64_t reaction)
{
	uint64_t first = v8_get(heap, reaction, V8_WORD);

	return !first || v8_is(heap, first, V8_TYPE_REACTION) ? V8_WORD : 2 * V8_WORD;
}

static void follow_reaction(struct v8_heap *heap, uint64_t reaction, enum promise_reach reach,
			    struct addresses *promises, struct addresses *waiters)
{
	uint64_t fields = fields_of(heap, reaction);
	uint64_t handler = v8_get(heap, reaction, fields + REACTION_HANDLER);
	uint64_t context = v8_is_built_in(heap, handler) ? v8_context_of(heap, handler) : 0;
	uint64_t first = v8_get(heap, context, FIRST_SLOT),
		 second = v8_get(heap, context, FIRST_SLOT + V8_WORD);

	if (v8_is(heap, first, V8_TYPE_ASYNC_FUNCTION) ||
	    v8_is(heap, first, V8_TYPE_ASYNC_GENERATOR))
		list_add(waiters, first);
	else if (reach == THROUGH_OTHER_PROMISES && v8_is(heap, first, V8_TYPE_PROMISE))
		list_add(promises, first);
	else if (reach == THROUGH_OTHER_PROMISES && v8_is(heap, second, V8_TYPE_CAPABILITY))
		list_add(promises, promise_in(heap, second));
	else
		list_add(promises,
			 promise_in(heap, v8_get(heap, reaction, fields + REACTION_PROMISE)));
}

void v8_list_waiters(struct v8_heap *heap, uint64_t promise, enum promise_reach reach,
		     struct addresses *waiters)
{
	AUTO_FREE struct addresses promises = {};
	size_t reactions = 0;

	list_add(&promises, promise);
	for (size_t i = 0; i < MIN(promises.count, MAX_PROMISES); i++) {
		uint64_t reaction = v8_is_pending(heap, promises.at[i])
					    ? v8_get(heap, promises.at[i], PROMISE_REACTIONS)
					    : 0;

		while (v8_is(heap, reaction, V8_TYPE_REACTION) && reactions++ < MAX_REACTIONS) {
			follow_reaction(heap, reaction, reach, &promises, waiters);
			reaction = v8_get(heap, reaction, fields_of(heap, reaction));
		}
	}
}

uint64_t v8_promise_of_resolver(struct v8_heap *heap, uint64_t function)
{
	if (!v8_is_function(heap, function))
		return 0;

	uint64_t promise = v8_get(heap, v8_context_of(heap, function), FIRST_SLOT);

	return v8_is_pending(heap, promise) && v8_is_built_in(heap, function) ? promise : 0;
}

uint64_t v8_promise_of_callback(struct v8_heap *heap, uint64_t callback)
{
	uint64_t captured = 0, promise = 0;

	if (v8_is(heap, callback, V8_TYPE_BOUND_FUNCTION))
		captured = v8_get(heap, callback, BOUND_ARGUMENTS);
	else if (v8_is_function(heap, callback))
		captured = v8_context_of(heap, callback);

	int64_t count = v8_get_integer(heap, captured, V8_ARRAY_LENGTH);

	for (int64_t i = 0; i < count && count <= MAX_CAPTURED && !promise; i++)
		promise = v8_promise_of_resolver(
			heap, v8_get(heap, captured, V8_ARRAY_ITEMS + i * V8_WORD));
	return promise;
}

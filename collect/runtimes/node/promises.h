/* From a promise to the async functions that it will resume, and from an object to its promise. */
#pragma once

#include "collect/runtimes/node/heap.h"

enum {
	V8_PROMISE_FLAGS = 32,
	V8_PROMISE_STATUS = 3, /* among those; 0 while it is pending */
};

enum promise_reach {
	THROUGH_THEN,		/* only where this promise alone ends the wait */
	THROUGH_OTHER_PROMISES, /* also those of Promise.all, Promise.race and `return promise` */
};

bool v8_is_pending(struct v8_heap *heap, uint64_t promise);

/* Adds those that wait for it while it is pending. */
void v8_list_waiters(struct v8_heap *heap, uint64_t promise, enum promise_reach reach,
		     struct addresses *waiters);

/* The promise that this function resolves or rejects, being the one that its executor got; or 0. */
uint64_t v8_promise_of_resolver(struct v8_heap *heap, uint64_t function);
/* The same for a callback that has captured such a function, or was bound to one. */
uint64_t v8_promise_of_callback(struct v8_heap *heap, uint64_t callback);

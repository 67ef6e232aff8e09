/*
 * Nothing in a promise says what it stands for. But some object keeps the function that will
 * resolve it, and the class of that object tells: a timer, or a place in a pool's queue. Which
 * classes keep such functions is learned from the heap.
 */
#pragma once

#include "collect/runtimes/node/heap.h"

struct resolver_class;

/* Zeroed at first. */
struct resolvers {
	LIST(struct resolver_class) classes;
	struct hashmap class_of_map;
	struct hashmap label_of_waiter; /* clear it for each pass */
};

void resolvers_free(struct resolvers *resolvers);

/* Looks at each object in a range, and adds the maps of new classes to the
 * words. `no_elements` is what an object without elements has for them. */
void resolvers_learn(struct resolvers *resolvers, struct v8_heap *heap, struct remote_range range,
		     uint64_t no_elements, struct wanted_words *words);
/* If the object is of such a class, labels the async functions that wait for it. Returns whether
 * there are any. */
bool resolvers_take(struct resolvers *resolvers, struct v8_heap *heap, uint64_t object);
/* A label, or 0 if no class or more than one was found for this async function. */
uint32_t resolvers_label(const struct resolvers *resolvers, uint64_t waiter);

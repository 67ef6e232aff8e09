/*
 * V8's heap is made of aligned chunks. New objects are in the few that are marked as young, one
 * behind the other, so only the parts that have been written since the last pass need a search.
 */
#pragma once

#include "collect/runtimes/node/heap.h"

enum {
	V8_CHUNK_BYTES = 256 << 10,
};

/* Zeroed at first. */
struct v8_chunks {
	struct addresses all;
	struct addresses young; /* of both halves, which swap at each collection */
	struct hashmap mark_of_part;
	bool has_seen_writing; /* until a mark changes, any part may be the one that is being filled
				*/
};

void v8_chunks_free(struct v8_chunks *chunks);
void v8_chunks_find(struct v8_chunks *chunks, const struct v8_heap *heap);
/* Adds the young parts that may have got new objects since the last call. */
void v8_chunks_list_written(struct v8_chunks *chunks, const struct v8_heap *heap,
			    struct remote_ranges *parts);
/* Has the next call list all of them. */
void v8_chunks_start_over(struct v8_chunks *chunks);

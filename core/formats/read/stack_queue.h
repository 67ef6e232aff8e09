/*
 * Adds stacks to a profile in batches. Growing the tree is half of the work of reading a large
 * file, and mostly waits for memory, so a second thread does that while the next batch is parsed.
 * Until the queue is flushed, nothing else may touch the profile's tree.
 */
#pragma once

#include <pthread.h>

#include "core/formats/read/reader.h"

struct queued_stack {
	struct decimal weight;
	size_t line_number;
};

struct stack_batch {
	struct tree *tree;
	LIST(struct queued_stack) stacks;
	struct path names; /* of all its stacks, one after the other */
	struct path ends;  /* where each stack's names end */
	uint32_t *nodes;
};

/* Set the reader, and leave the rest zero. */
struct stack_queue {
	struct reader *reader;
	struct stack_batch filling, growing;
	pthread_t grower;
	bool grower_runs;
};

void stack_queue_free(struct stack_queue *queue);

bool stack_queue_add(struct stack_queue *queue, const struct slice *frames, size_t count,
		     struct decimal weight);
bool stack_queue_flush(struct stack_queue *queue);

/* The frames of a virtual thread that has no carrier. They lie in the heap, in a list of chunks. */
#pragma once

#include "collect/runtimes/java/heap.h"
#include "collect/tasks/stacks.h"

struct chunk_frame;

/* Set the first three, and zero the rest. */
struct chunk_reader {
	struct java_heap *heap;
	struct jit_code *code;
	struct task_stacks *stacks;

	LIST(struct chunk_frame) known;
	struct hashmap known_of_code;
	struct hashmap known_of_place; /* clear it for each pass, since code can be freed */
	struct path methods;	       /* of the known frames */
	struct path found;
};

void chunk_reader_free(struct chunk_reader *reader);

/* The stack that ends in this chunk, or 0 if it cannot be read to its start. */
uint32_t read_chunks(struct chunk_reader *reader, uint64_t chunk);

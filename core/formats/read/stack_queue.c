#include "core/formats/read/stack_queue.h"

enum {
	BATCH_FRAMES = 1 << 16,
};

static void batch_free(struct stack_batch *batch)
{
	free(batch->stacks.at);
	free(batch->names.at);
	free(batch->ends.at);
	free(batch->nodes);
}

static void wait_for_grower(struct stack_queue *queue)
{
	if (queue->grower_runs)
		pthread_join(queue->grower, NULL);
	queue->grower_runs = false;
}

void stack_queue_free(struct stack_queue *queue)
{
	wait_for_grower(queue);
	batch_free(&queue->filling);
	batch_free(&queue->growing);
}

static void *grow_tree(void *context)
{
	struct stack_batch *batch = context;

	tree_add_paths(batch->tree, batch->names.at, batch->ends.at, batch->ends.count,
		       batch->nodes);
	return NULL;
}

/* Gives the grown batch its weights, and starts on the filled one. */
static bool advance(struct stack_queue *queue, bool in_background)
{
	struct reader *reader = queue->reader;

	wait_for_grower(queue);

	struct stack_batch grown = queue->growing;

	for (size_t i = 0; i < grown.stacks.count; i++)
		if (!profile_add(reader->profile, AFTER, grown.nodes[i], grown.stacks.at[i].weight,
				 reader->error))
			return reader_locate_error_at(reader, grown.stacks.at[i].line_number);
	grown.stacks.count = grown.names.count = grown.ends.count = 0;
	queue->growing = queue->filling;
	queue->filling = grown;
	queue->growing.tree = &reader->profile->tree;
	queue->growing.nodes =
		reallocate(queue->growing.nodes, queue->growing.stacks.count, sizeof(uint32_t));
	queue->grower_runs =
		in_background && !pthread_create(&queue->grower, NULL, grow_tree, &queue->growing);
	if (!queue->grower_runs)
		grow_tree(&queue->growing);
	return true;
}

bool stack_queue_add(struct stack_queue *queue, const struct slice *frames, size_t count,
		     struct decimal weight)
{
	struct stack_batch *batch = &queue->filling;

	profile_add_names(queue->reader->profile, frames, count, &batch->names);
	list_add(&batch->ends, batch->names.count);
	list_add(&batch->stacks,
		 (struct queued_stack){ weight, source_line_number(queue->reader->source) });
	return batch->names.count + batch->stacks.count < BATCH_FRAMES || advance(queue, true);
}

bool stack_queue_flush(struct stack_queue *queue)
{
	while (queue->filling.stacks.count || queue->growing.stacks.count)
		if (!advance(queue, false))
			return false;
	return true;
}

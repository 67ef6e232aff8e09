#include "core/profile/tree.h"

void tree_init(struct tree *tree)
{
	*tree = (struct tree){};
	list_add(&tree->nodes, (struct node){});
}

void tree_free(struct tree *tree)
{
	free(tree->nodes.at);
	free(tree->first_names.at);
	hashmap_free(&tree->later_children);
	*tree = (struct tree){};
}

static uint32_t find_child(const struct tree *tree, uint32_t parent, uint32_t name)
{
	uint32_t first = tree->nodes.at[parent].first_child;

	if (!first || tree_name(tree, first) == name)
		return first;
	return hashmap_get(&tree->later_children, key_pair(parent, name));
}

uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t name)
{
	uint32_t known = find_child(tree, parent, name), child = tree->nodes.count;

	if (known)
		return known;
	if (tree->nodes.at[parent].first_child)
		hashmap_set(&tree->later_children, key_pair(parent, name), child);
	else
		tree->nodes.at[parent].first_child = child;
	if (!parent)
		list_add(&tree->first_names, name);
	list_add(&tree->nodes, (struct node){ .parent = parent, .name = name });
	return child;
}

uint32_t tree_add_path(struct tree *tree, const struct path *names_from_root)
{
	uint32_t node = 0;

	list_for_each(name, names_from_root)
		node = tree_child(tree, node, *name);
	return node;
}

enum {
	WALKERS = 32,
};

struct walker {
	uint32_t node;
	const uint32_t *name, *end;
};

/* Goes on while that is likely to stay in the cache. Returns whether there is more to do. */
static bool advance(const struct tree *tree, struct walker *walker)
{
	while (walker->name < walker->end) {
		uint32_t child = find_child(tree, walker->node, *walker->name);

		if (!child)
			return false;

		bool adjacent = child == walker->node + 1;

		walker->node = child;
		walker->name++;
		if (!adjacent) {
			__builtin_prefetch(&tree->nodes.at[child]);
			__builtin_prefetch(&tree->nodes.at[child] + 5);
			if (walker->name < walker->end)
				hashmap_prefetch(&tree->later_children,
						 key_pair(child, *walker->name));
			return true;
		}
	}
	return false;
}

static void walk_in_step(const struct tree *tree, struct walker *walkers, size_t count)
{
	struct walker *active[WALKERS];

	for (size_t i = 0; i < count; i++)
		active[i] = &walkers[i];
	while (count)
		for (size_t i = count; i-- > 0;)
			if (!advance(tree, active[i]))
				active[i] = active[--count];
}

void tree_add_paths(struct tree *tree, const uint32_t *names, const uint32_t *ends, size_t count,
		    uint32_t *nodes_ret)
{
	struct walker walkers[WALKERS];

	for (size_t first = 0; first < count; first += WALKERS) {
		size_t group = MIN(count - first, WALKERS);

		for (size_t i = 0; i < group; i++)
			walkers[i] =
				(struct walker){ 0, names + (first + i ? ends[first + i - 1] : 0),
						 names + ends[first + i] };
		walk_in_step(tree, walkers, group);
		for (size_t i = 0; i < group; i++) {
			for (const uint32_t *name = walkers[i].name; name < walkers[i].end; name++)
				walkers[i].node = tree_child(tree, walkers[i].node, *name);
			nodes_ret[first + i] = walkers[i].node;
		}
	}
}

void path_reverse(struct path *path, size_t from)
{
	for (size_t to = path->count; from + 1 < to; from++, to--) {
		uint32_t swapped = path->at[from];

		path->at[from] = path->at[to - 1];
		path->at[to - 1] = swapped;
	}
}

void tree_get_path(const struct tree *tree, uint32_t node, struct path *names_from_root_ret)
{
	names_from_root_ret->count = 0;
	for (; node; node = tree_parent(tree, node))
		list_add(names_from_root_ret, tree_name(tree, node));
	path_reverse(names_from_root_ret, 0);
}

void tree_cursor_free(struct tree_cursor *cursor)
{
	free(cursor->names.at);
	free(cursor->nodes.at);
	free(cursor->entering.at);
}

size_t tree_cursor_move(struct tree_cursor *cursor, const struct tree *tree, uint32_t node)
{
	size_t shared = cursor->nodes.count;

	/* A node's number is higher than its parent's, so the higher one is not shared. */
	for (uint32_t old; node != (old = shared ? cursor->nodes.at[shared - 1] : 0);) {
		if (node > old) {
			list_add(&cursor->entering, node);
			node = tree_parent(tree, node);
		} else {
			shared--;
		}
	}
	cursor->names.count = cursor->nodes.count = shared;
	while (cursor->entering.count) {
		node = cursor->entering.at[--cursor->entering.count];
		list_add(&cursor->nodes, node);
		list_add(&cursor->names, tree_name(tree, node));
	}
	return shared;
}

void tree_sum_upwards(const struct tree *tree, uint64_t *weights)
{
	for (size_t node = tree->nodes.count - 1; node; node--)
		weights[tree_parent(tree, node)] += weights[node];
}

/* All that the walk needs of a node, side by side, because it visits them in no order. */
struct family {
	uint32_t first_child, next_sibling;
};

struct pending {
	uint32_t node, rank;
};

static int highest_rank_first(const void *a, const void *b)
{
	return COMPARE(((const struct pending *)b)->rank, ((const struct pending *)a)->rank);
}

void tree_walk_in_order(const struct tree *tree, const bool *wanted, const uint32_t *name_ranks,
			struct path *nodes_ret)
{
	AUTO_FREE struct family *families = allocate(tree->nodes.count, sizeof(*families));
	AUTO_FREE LIST(struct pending) stack = {};

	for (size_t node = 1; node < tree->nodes.count; node++) {
		if (wanted[node]) {
			families[node].next_sibling = families[tree_parent(tree, node)].first_child;
			families[tree_parent(tree, node)].first_child = node;
		}
	}
	nodes_ret->count = 0;
	list_add(&stack, (struct pending){});
	while (stack.count) {
		uint32_t node = stack.at[--stack.count].node, child;

		/* Most nodes have one child, which needs no sorting. */
		for (; (child = families[node].first_child) && !families[child].next_sibling;
		     node = child)
			list_add(nodes_ret, node);
		list_add(nodes_ret, node);

		size_t siblings = stack.count;

		for (; child; child = families[child].next_sibling)
			list_add(&stack,
				 (struct pending){ child, name_ranks[tree_name(tree, child)] });
		sort_items(stack.at + siblings, stack.count - siblings, sizeof(*stack.at),
			   highest_rank_first);
	}
}

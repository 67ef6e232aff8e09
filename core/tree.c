#include "core/tree.h"

void tree_init(struct tree *tree)
{
	*tree = (struct tree){};
	list_add(&tree->nodes, (struct node){});
}

void tree_free(struct tree *tree)
{
	free(tree->nodes.at);
	table_free(&tree->later_children);
	*tree = (struct tree){};
}

uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t name)
{
	uint32_t first = tree->nodes.at[parent].first_child, child = tree->nodes.count;

	if (!first) {
		tree->nodes.at[parent].first_child = child;
	} else if (tree_name(tree, first) == name) {
		return first;
	} else {
		uint32_t known = table_get(&tree->later_children, key_pair(parent, name));

		if (known)
			return known;
		table_set(&tree->later_children, key_pair(parent, name), child);
	}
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

void tree_sum_upwards(const struct tree *tree, uint64_t *weights)
{
	for (size_t node = tree->nodes.count - 1; node; node--)
		weights[tree_parent(tree, node)] += weights[node];
}

struct pending {
	struct visit visit;
	uint32_t rank;
};

static int highest_rank_first(const void *a, const void *b)
{
	return COMPARE(((const struct pending *)b)->rank, ((const struct pending *)a)->rank);
}

void tree_walk_in_order(const struct tree *tree, const bool *wanted, const uint32_t *name_ranks,
			struct visits *visits_ret)
{
	size_t count = tree->nodes.count;
	AUTO_FREE uint32_t *first = allocate(count, sizeof(*first));
	AUTO_FREE uint32_t *next = allocate(count, sizeof(*next));
	AUTO_FREE LIST(struct pending) stack = {};

	for (size_t node = 1; node < count; node++) {
		if (wanted[node]) {
			next[node] = first[tree_parent(tree, node)];
			first[tree_parent(tree, node)] = node;
		}
	}
	visits_ret->count = 0;
	list_add(&stack, (struct pending){});
	while (stack.count) {
		struct visit visit = stack.at[--stack.count].visit;
		size_t siblings = stack.count;

		list_add(visits_ret, visit);
		for (uint32_t child = first[visit.node]; child; child = next[child])
			list_add(&stack, (struct pending){ { child, visit.depth + 1 },
							   name_ranks[tree_name(tree, child)] });
		sort_items(stack.at + siblings, stack.count - siblings, sizeof(*stack.at),
			   highest_rank_first);
	}
}

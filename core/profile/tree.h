/*
 * A tree of frames. Node 0 is the root, and a node's number is higher than its parent's, so one
 * loop over the nodes can sum upwards or spread downwards, whatever the depth.
 */
#pragma once

#include "core/util/hashmap.h"

struct node {
	uint32_t parent, name;
	uint32_t first_child; /* most nodes have one child, and need no table entry for it */
};

/* Names or nodes, in the order that their user states. */
struct path {
	uint32_t *at;
	size_t count, capacity;
};

struct tree {
	LIST(struct node) nodes;
	struct hashmap later_children;
	struct path first_names; /* those of the root's children */
};

void tree_init(struct tree *tree);
void tree_free(struct tree *tree);

/* Finds or adds. */
uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t name);
uint32_t tree_add_path(struct tree *tree, const struct path *names_from_root);
/*
 * The same for paths that lie one after the other in `names`, and faster: they are followed in
 * step, and so wait for memory together.
 */
void tree_add_paths(struct tree *tree, const uint32_t *names, const uint32_t *ends, size_t count,
		    uint32_t *nodes_ret);
void tree_get_path(const struct tree *tree, uint32_t node, struct path *names_from_root_ret);
void path_reverse(struct path *path, size_t from);

/* A path that is changed, not built anew, for visiting stacks in order. Zeroed, it is at the root.
 */
struct tree_cursor {
	struct path names, nodes; /* from the root */
	struct path entering;
};

void tree_cursor_free(struct tree_cursor *cursor);
/* Returns how many frames the new path shares with the old. */
size_t tree_cursor_move(struct tree_cursor *cursor, const struct tree *tree, uint32_t node);

static inline uint32_t tree_parent(const struct tree *tree, uint32_t node)
{
	return tree->nodes.at[node].parent;
}

static inline uint32_t tree_name(const struct tree *tree, uint32_t node)
{
	return tree->nodes.at[node].name;
}

/* Turns each node's own weight into that of its whole subtree. */
void tree_sum_upwards(const struct tree *tree, uint64_t *weights);

/*
 * Lists the wanted nodes, the root first, each before its children and with siblings in order of
 * rank. A wanted node's parent must be wanted too.
 */
void tree_walk_in_order(const struct tree *tree, const bool *wanted, const uint32_t *name_ranks,
			struct path *nodes_ret);

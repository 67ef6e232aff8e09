/* A new name changes the key of each stack that has it, so the tree is built anew. */
#include "core/profile/mask_frames.h"

#include "core/util/secrets.h"

static bool has_home(const struct profile *profile, const struct lines *homes)
{
	for (size_t name = 1; name < names_limit(&profile->names); name++) {
		const char *text = names_text(&profile->names, name);
		AUTO_FREE char *masked = strchr(text, '/') ? mask_homes_in(text, homes) : NULL;

		if (masked && strcmp(masked, text) != 0)
			return true;
	}
	return false;
}

static uint32_t add_masked_name(struct profile *profile, const struct profile *old, uint32_t name,
				const struct lines *homes)
{
	AUTO_FREE char *masked = mask_homes_in(profile_true_name(old, name), homes);

	for (struct side *side = profile->sides; side < profile->sides + SIDE_COUNT; side++)
		details_set_frame_info(
			&side->details, slice_of(masked),
			details_frame_info(&side->details, names_slice(&old->names, name)));
	return profile_name(profile, slice_of(masked));
}

/* Returns the new number of each old node, for the caller to free. */
static uint32_t *copy_tree(struct profile *profile, const struct profile *old,
			   const struct lines *homes)
{
	AUTO_FREE uint32_t *names = allocate(names_limit(&old->names), sizeof(*names));
	uint32_t *nodes = allocate(old->tree.nodes.count, sizeof(*nodes));

	for (size_t name = 1; name < names_limit(&old->names); name++)
		names[name] = add_masked_name(profile, old, name, homes);
	for (size_t node = 1; node < old->tree.nodes.count; node++)
		nodes[node] = tree_child(&profile->tree, nodes[tree_parent(&old->tree, node)],
					 names[tree_name(&old->tree, node)]);
	return nodes;
}

static void move_weights(struct side *side, const uint32_t *nodes, size_t node_count)
{
	uint64_t *weights = allocate(node_count, sizeof(*weights));

	for (size_t node = 0; node < side->weights.count; node++)
		weights[nodes[node]] += side->weights.at[node];
	free(side->weights.at);
	side->weights.at = weights;
	side->weights.count = side->weights.capacity = node_count;
}

static void move_details(struct details *details, const uint32_t *nodes, const uint64_t *keys)
{
	AUTO_HASHMAP struct hashmap node_of_old_key = {};

	list_for_each(detail, &details->stacks) {
		detail->node = nodes[detail->node];
		hashmap_set(&node_of_old_key, detail->recorded_key, detail->node);
		detail->key = detail->recorded_key = keys[detail->node];
	}
	/* A holder names the stack where it waited by that stack's key. */
	list_for_each(detail, &details->stacks) {
		list_for_each(cause, &detail->stats.causes) {
			uint32_t node =
				cause->stack ? hashmap_get(&node_of_old_key, cause->stack) : 0;

			if (node)
				cause->stack = keys[node];
		}
		hashmap_free(&detail->stats.causes.by_identity);
	}
	list_for_each(request, &details->kept_requests) {
		list_for_each(wait, &request->waits) {
			uint32_t node = hashmap_get(&node_of_old_key, wait->key);

			if (node)
				wait->key = keys[node];
		}
	}
	details_tidy(details);
}

void profile_mask_frames(struct profile *profile, const struct lines *homes)
{
	if (!has_home(profile, homes))
		return;

	AUTO_PROFILE struct profile *old = allocate(1, sizeof(*old));

	*old = (struct profile){ .names = profile->names,
				 .true_names = profile->true_names,
				 .true_name_of = profile->true_name_of,
				 .tree = profile->tree };
	profile->names = profile->true_names = (struct names){};
	profile->true_name_of = (struct hashmap){};
	profile->tree = (struct tree){};
	tree_init(&profile->tree);

	AUTO_FREE uint32_t *nodes = copy_tree(profile, old, homes);
	AUTO_FREE uint64_t *keys = profile_stack_keys(profile);

	for (struct side *side = profile->sides; side < profile->sides + SIDE_COUNT; side++) {
		move_weights(side, nodes, profile->tree.nodes.count);
		move_details(&side->details, nodes, keys);
	}
	list_for_each(occurrence, &profile->order)
		occurrence->node = nodes[occurrence->node];
}

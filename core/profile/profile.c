#include "core/profile/profile.h"

#include "core/profile/frame.h"

struct profile *profile_new(void)
{
	struct profile *profile = allocate(1, sizeof(*profile));

	tree_init(&profile->tree);
	return profile;
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		free(profile->sides[side].weights.at);
		details_free(&profile->sides[side].details);
	}
	names_free(&profile->names);
	names_free(&profile->true_names);
	hashmap_free(&profile->true_name_of);
	tree_free(&profile->tree);
	list_for_each(metric, &profile->metrics)
		profile_free(*metric);
	free(profile->metrics.at);
	free(profile->metric_name);
	free(profile->order.at);
	free(profile);
}

void profile_free_indirect(struct profile **profile)
{
	profile_free(*profile);
}

uint32_t profile_name(struct profile *profile, struct slice text)
{
	uint32_t name = names_find(&profile->names, text), true_name = 0;

	if (name || frame_is_tracer(text))
		return name;

	AUTO_TEXT struct text plain = {};

	text_add_printable(&plain, text.at, text.length);
	if (strchr(plain.at, ';'))
		true_name = names_add(&profile->true_names, slice_of(plain.at));
	for (char *semicolon = plain.at; (semicolon = strchr(semicolon, ';'));)
		*semicolon = ':';
	name = names_add(&profile->names, slice_of(plain.at));
	if (true_name)
		hashmap_set(&profile->true_name_of, name, true_name);
	return name;
}

void profile_add_names(struct profile *profile, const struct slice *texts, size_t count,
		       struct path *path)
{
	list_reserve(path, count + 1);

	uint32_t *found = path->at + path->count;

	names_find_all(&profile->names, texts, count, found);
	for (size_t i = 0; i < count; i++) {
		path->at[path->count] = found[i] ?: profile_name(profile, texts[i]);
		path->count += path->at[path->count] != 0;
	}
}

void profile_add_folded_names(struct profile *profile, struct slice folded, struct path *path)
{
	for (const char *start = folded.at, *end; start < slice_end(folded); start = end + 1) {
		end = memchr(start, ';', slice_end(folded) - start) ?: slice_end(folded);

		struct slice frame = slice_between(start, end);

		profile_add_names(profile, &frame, 1, path);
	}
}

const char *profile_true_name(const struct profile *profile, uint32_t name)
{
	uint32_t true_name = hashmap_get(&profile->true_name_of, name);

	return true_name ? names_text(&profile->true_names, true_name)
			 : names_text(&profile->names, name);
}

void profile_spell_stack(const struct profile *profile, uint32_t node, struct text *text)
{
	AUTO_FREE struct path path = {};

	tree_get_path(&profile->tree, node, &path);
	list_for_each(name, &path)
		text_printf(text, "%s%s", name > path.at ? ";" : "",
			    names_text(&profile->names, *name));
}

uint32_t profile_child(struct profile *profile, uint32_t parent, struct slice text)
{
	uint32_t name = profile_name(profile, text);

	return name ? tree_child(&profile->tree, parent, name) : parent;
}

static bool overflow(struct error *error)
{
	return fail(error, "the sum of the weights overflows 64 bits; scale them down first");
}

bool profile_align_decimals(struct profile *profile, struct decimal *weight, struct error *error)
{
	if (weight->decimals <= profile->decimals)
		return !__builtin_mul_overflow(weight->digits,
					       power_of_ten(profile->decimals - weight->decimals),
					       &weight->digits) ||
		       overflow(error);

	uint64_t factor = power_of_ten(weight->decimals - profile->decimals);

	if (MAX(profile->sides[AFTER].total, profile->sides[BEFORE].total) > UINT64_MAX / factor)
		return overflow(error);
	for (struct side *side = profile->sides; side < profile->sides + SIDE_COUNT; side++) {
		side->total *= factor;
		list_for_each(known, &side->weights)
			*known *= factor;
		list_for_each(detail, &side->details.stacks)
			detail->weight = scale_rounded(detail->weight, factor, 1);
	}
	list_for_each(occurrence, &profile->order)
		occurrence->weight *= factor;
	profile->decimals = weight->decimals;
	return true;
}

bool profile_add(struct profile *profile, enum side_index side, uint32_t node,
		 struct decimal weight, struct error *error)
{
	struct side *into = &profile->sides[side];

	if (profile->names.list.count > MAX_FRAME_NAMES ||
	    profile->tree.nodes.count > MAX_TREE_NODES)
		return fail(
			error,
			"more than %s names or %s distinct frames, which is the limit; filter or split the input",
			format_count(MAX_FRAME_NAMES).text, format_count(MAX_TREE_NODES).text);
	if (!weight.digits)
		return true;
	if (weight.decimals != profile->decimals &&
	    !profile_align_decimals(profile, &weight, error))
		return false;
	if (weight.digits > UINT64_MAX - into->total)
		return overflow(error);
	if (!node || (!tree_parent(&profile->tree, node) &&
		      !names_slice(&profile->names, tree_name(&profile->tree, node)).length))
		node = profile_child(profile, 0, slice_of(FRAME_NO_STACK));
	if (into->weights.count <= node) {
		size_t added = node + 1 - into->weights.count;

		list_reserve(&into->weights, added);
		memset(into->weights.at + into->weights.count, 0,
		       added * sizeof(*into->weights.at));
		into->weights.count += added;
	}
	into->weights.at[node] += weight.digits;
	into->total += weight.digits;
	if (profile->keeps_order && side == AFTER)
		list_add(&profile->order, (struct occurrence){ node, weight.digits });
	return true;
}

uint64_t *profile_stack_keys(const struct profile *profile)
{
	const struct tree *tree = &profile->tree;
	uint64_t *keys = allocate(tree->nodes.count, sizeof(*keys));

	for (size_t node = 1; node < tree->nodes.count; node++) {
		uint32_t parent = tree_parent(tree, node);
		struct slice name = names_slice(&profile->names, tree_name(tree, node));

		keys[node] = hash_fnv(parent ? hash_fnv(keys[parent], ";", 1) : FNV_START, name.at,
				      name.length);
	}
	return keys;
}

void profile_refresh_keys(struct profile *profile)
{
	AUTO_FREE uint64_t *keys = profile_stack_keys(profile);

	for (enum side_index side = 0; side < SIDE_COUNT; side++)
		list_for_each(detail, &profile->sides[side].details.stacks)
			detail->key = keys[detail->node];
}

/* A file describes each frame once, for all its metrics. */
static void share_frame_infos(const struct profile *profile, struct profile *metric)
{
	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		const struct details *from = &profile->sides[side].details;

		for (size_t i = 1; from->frames.list.count && i < names_limit(&metric->names);
		     i++) {
			struct slice frame = names_slice(&metric->names, i);

			details_set_frame_info(&metric->sides[side].details, frame,
					       details_frame_info(from, frame));
		}
	}
}

void profile_link_details(struct profile *profile)
{
	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		struct details *details = &profile->sides[side].details;

		details_add_queued_endpoints(details);
		if (!details->stacks.count)
			continue;

		AUTO_FREE uint64_t *keys = profile_stack_keys(profile);
		AUTO_HASHMAP struct hashmap node_of = {};

		for (size_t node = 1; node < profile->tree.nodes.count; node++)
			if (profile_weight(profile, side, node))
				hashmap_set(&node_of, keys[node], node);
		list_for_each(detail, &details->stacks) {
			if (detail->node)
				detail->key = keys[detail->node];
			detail->recorded_key = detail->recorded_key ?: detail->key;
			detail->node = hashmap_get(&node_of, detail->key);
		}
		details_tidy(details);
	}
	list_for_each(metric, &profile->metrics) {
		share_frame_infos(profile, *metric);
		profile_link_details(*metric);
	}
}

const char *profile_fact_at(const struct profile *profile, size_t offset)
{
	return details_common_at(&profile->sides[AFTER].details, offset)
		       ?: details_common_at(&profile->sides[BEFORE].details, offset);
}

struct frame_info profile_frame_info(const struct profile *profile, uint32_t name)
{
	struct slice text = names_slice(&profile->names, name);
	struct frame_info info = details_frame_info(&profile->sides[AFTER].details, text);

	return info.kind ? info : details_frame_info(&profile->sides[BEFORE].details, text);
}

struct unit profile_unit(const struct profile *profile, bool off_cpu)
{
	const char *name = profile_fact(profile, unit);
	struct unit unit = unit_named(name ?: off_cpu ? "us" : "samples", profile->decimals);

	unit.guessed = !name;
	return unit;
}

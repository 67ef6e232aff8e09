#include "core/profile/metrics.h"

#include "core/formats/wait_events.h"
#include "core/profile/frame.h"
#include "core/rules/stack_shape.h"

const char *metric_name(const struct profile *profile)
{
	return profile->metric_name ?: profile_fact(profile, "metric") ?:
	       profile_is_off_cpu(profile) ? METRIC_OFF_CPU : "samples";
}

struct profile *metric_find(const struct profile *profile, const char *name)
{
	list_for_each(metric, &profile->metrics)
		if (!strcmp((*metric)->metric_name, name))
			return *metric;
	return NULL;
}

struct profile *metric_profile(struct profile *profile, const char *name)
{
	AUTO_FREE char *printable = printable_copy(name);
	struct profile *metric = metric_find(profile, printable);
	size_t place = 0;

	if (metric)
		return metric;
	metric = profile_new();
	metric->metric_name = copy_string(printable);
	metric->is_comparison = profile->is_comparison;
	/* In order of name, so that the order of the input changes no byte. */
	while (place < profile->metrics.count &&
	       strcmp(profile->metrics.at[place]->metric_name, printable) < 0)
		place++;
	list_insert(&profile->metrics, place, metric);
	return metric;
}

static bool refuse_metric(const struct profile *profile, const char *name, struct error *error)
{
	AUTO_TEXT struct text names = {};

	text_add_string(&names, metric_name(profile));
	list_for_each(metric, &profile->metrics)
		text_printf(&names, ", %s", (*metric)->metric_name);
	return fail(error, "%s no metric '%.80s'; record it with --events, or choose from %s",
		    profile->is_comparison ? "the two recordings share" : "the recording has", name,
		    names.at);
}

bool metric_select(struct profile **profile, const char *name, struct error *error)
{
	struct profile *old = *profile, *chosen = metric_find(old, name);
	AUTO_FREE char *old_name = copy_string(metric_name(old));

	if (!strcmp(name, old_name))
		return true;
	if (!chosen)
		return refuse_metric(old, name, error);

	list_for_each(metric, &old->metrics)
		if (*metric != chosen)
			list_add(&chosen->metrics, *metric);
	old->metrics.count = 0;
	free(chosen->metric_name);
	chosen->metric_name = NULL;

	struct profile *place = metric_profile(chosen, old_name), vacant = *place;
	old->metric_name = copy_string(old_name);
	*place = *old;
	*old = vacant;
	profile_free(old);
	*profile = chosen;
	return true;
}

bool is_metric_detail(const json_t *object)
{
	const char *type = json_string_at(object, "type") ?: "";

	if (!json_string_at(object, "metric") || !strcmp(type, "recording"))
		return false;
	return !strcmp(type, "stack")
		       ? json_string_at(object, "frames") != NULL
		       : slice_matches(slice_of(type), "metric thread waits timeline");
}

static bool add_plain_weight(struct profile *metric, enum side_index side, const json_t *object,
			     struct error *error)
{
	struct decimal weight = { json_count_at(object, "weight"), 0 };
	AUTO_FREE struct path path = {};

	if (json_string_at(object, "weight"))
		decimal_parse(slice_of(json_string_at(object, "weight")), &weight);
	profile_add_folded_names(metric, slice_of(json_string_at(object, "frames")), &path);
	path.count = MIN(path.count, MAX_STACK_DEPTH);
	return profile_add(metric, side, tree_add_path(&metric->tree, &path), weight, error);
}

bool metrics_add_detail(struct profile *profile, enum side_index side, const json_t *object,
			struct error *error)
{
	const char *type = json_string_at(object, "type"), *name = json_string_at(object, "metric");
	AUTO_JSON json_t *own = must_have(json_copy((json_t *)object));

	if (profile->metrics.count >= MAX_METRICS && !metric_find(profile, name))
		return fail(error,
			    "more than %d metrics, which is the limit; draw the inputs apart",
			    MAX_METRICS);
	struct profile *metric = metric_profile(profile, name);
	if (!strcmp(type, "metric"))
		json_object_set_new(own, "type", json_string("recording"));
	else
		json_object_del(own, "metric");
	if (!strcmp(type, "stack") && !add_plain_weight(metric, side, own, error))
		return false;
	/* Without a key, it is a plain line and nothing more. */
	return (!strcmp(type, "stack") && !json_at(own, "key")) ||
	       profile_add_detail(metric, side, own, error);
}

struct listed_stack {
	uint32_t node;
	uint64_t weight;
	size_t first_detail, end_detail;
};

struct listing {
	struct profile *metric;
	enum side_index side;
	const char *id;
	struct lines *lines;
	size_t bytes;
};

static void add_object(struct listing *listing, json_t *owned)
{
	json_object_set_new(owned, "metric", json_string(listing->metric->metric_name));
	lines_add_json(listing->lines, owned);
	listing->bytes += strlen(*list_last(listing->lines));
}

static void add_with_frames(struct listing *listing, json_t *owned, const char *frames)
{
	json_object_set_new(owned, "frames", json_string(frames));
	add_object(listing, owned);
}

static void add_bare_stack(struct listing *listing, const char *frames, uint64_t weight)
{
	add_with_frames(listing,
			json_pack("{ss ss so}", "type", "stack", "id", listing->id, "weight",
				  json_weight(weight, listing->metric->decimals)),
			frames);
}

static void add_stack(struct listing *listing, const struct listed_stack *stack)
{
	const struct profile *metric = listing->metric;
	const struct details *details = &metric->sides[listing->side].details;
	AUTO_TEXT struct text frames = {};
	uint64_t left = stack->weight;

	profile_spell_stack(metric, stack->node, &frames);
	for (size_t i = stack->first_detail; i < stack->end_detail; i++) {
		const struct stack_detail *detail = &details->stacks.at[i];
		if (!detail->weight || detail->weight > left)
			continue;
		left -= detail->weight;
		json_t *object = stack_detail_to_json(details, detail, metric->decimals);
		if (detail->reason == REASON_OTHER)
			json_object_del(object, "reason");
		add_with_frames(listing, object, frames.at);
	}
	if (left)
		add_bare_stack(listing, frames.at, left);
}

static int heaviest_first(const void *left, const void *right, void *keys)
{
	const struct listed_stack *a = left, *b = right;
	return COMPARE(b->weight, a->weight)
		       ?: COMPARE(((uint64_t *)keys)[a->node], ((uint64_t *)keys)[b->node]);
}

/* A leaf in brackets, such as [socket], is kept, so that the totals by kind stay exact too. */
static void add_thin_stacks(struct listing *listing, const struct listed_stack *stacks,
			    size_t count)
{
	const struct profile *metric = listing->metric;
	AUTO_FREE uint64_t *weights = allocate(names_limit(&metric->names), sizeof(*weights));

	for (size_t i = 0; i < count; i++) {
		uint32_t leaf = tree_name(&metric->tree, stacks[i].node);
		weights[metric_kind(metric, stacks[i].node).length ? leaf : 0] += stacks[i].weight;
	}
	for (size_t leaf = 0; leaf < names_limit(&metric->names); leaf++) {
		if (!weights[leaf])
			continue;
		AUTO_FREE char *frames =
			format_string(FRAME_THIN "%s%s", leaf ? ";" : "",
				      leaf ? names_text(&metric->names, leaf) : "");
		add_bare_stack(listing, frames, weights[leaf]);
	}
}

static void list_stacks(struct listing *listing, size_t room)
{
	const struct side *side = &listing->metric->sides[listing->side];
	AUTO_FREE uint64_t *keys = profile_stack_keys(listing->metric);
	AUTO_FREE LIST(struct listed_stack) stacks = {};
	size_t end = 0, listed = 0;

	details_tidy(&listing->metric->sides[listing->side].details);
	for (size_t node = 1; node < side->weights.count; node++) {
		size_t first = end;
		while (end < side->details.stacks.count &&
		       side->details.stacks.at[end].node == node)
			end++;
		if (side->weights.at[node])
			list_add(&stacks,
				 (struct listed_stack){ node, side->weights.at[node], first, end });
	}
	if (!stacks.count)
		return;
	qsort_r(stacks.at, stacks.count, sizeof(*stacks.at), heaviest_first, keys);
	while (listed < stacks.count && listing->bytes < room)
		add_stack(listing, &stacks.at[listed++]);
	add_thin_stacks(listing, stacks.at + listed, stacks.count - listed);
}

static int fewest_nodes_first(const void *left, const void *right)
{
	const struct profile *a = *(struct profile *const *)left,
			     *b = *(struct profile *const *)right;
	return COMPARE(a->tree.nodes.count, b->tree.nodes.count)
		       ?: strcmp(a->metric_name, b->metric_name);
}

void metrics_list_details(const struct profile *profile, enum side_index side, size_t room,
			  struct lines *lines)
{
	AUTO_FREE LIST(struct profile *) metrics = {};

	/* What a small one leaves of its share goes to the larger ones. */
	list_for_each(metric, &profile->metrics)
		list_add(&metrics, *metric);
	list_sort(&metrics, fewest_nodes_first);
	for (size_t i = 0; i < metrics.count; i++) {
		const struct details *details = &metrics.at[i]->sides[side].details;
		struct listing listing = { metrics.at[i], side, details_common(details, "id") ?: "",
					   lines };

		list_for_each(recording, &details->recordings) {
			json_t *object = must_have(json_copy(*recording));
			json_object_set_new(object, "type", json_string("metric"));
			add_object(&listing, object);
		}
		for (size_t other = 1; room == SIZE_MAX && other < names_limit(&details->others);
		     other++)
			add_object(&listing,
				   must_have(json_loads(names_text(&details->others, other), 0,
							NULL)));
		list_stacks(&listing, room / (metrics.count - i));
		if (room == SIZE_MAX)
			wait_events_list_details(details, NULL, room, metrics.at[i]->metric_name,
						 lines);
		room -= room == SIZE_MAX ? 0 : MIN(room, listing.bytes);
	}
}

struct slice metric_kind(const struct profile *metric, uint32_t node)
{
	struct slice leaf = names_slice(&metric->names, tree_name(&metric->tree, node));

	if (!tree_parent(&metric->tree, node) || !slice_starts(leaf, "[") ||
	    !slice_ends(leaf, "]") || slice_is(leaf, FRAME_TRUNCATED) || frame_suffix(leaf))
		return (struct slice){ "", 0 };
	return slice_between(leaf.at + 1, slice_end(leaf) - 1);
}

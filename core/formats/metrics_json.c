#include "core/formats/metrics_json.h"

#include "core/formats/recording_json.h"
#include "core/formats/requests_json.h"
#include "core/formats/services_json.h"
#include "core/formats/stack_json.h"
#include "core/formats/wait_events.h"
#include "core/profile/frame.h"
#include "core/profile/metrics.h"

/* An earlier release would take a detail of the plain type for the target's own. */
#define OWN_TYPE_PREFIX "metric-"

bool is_metric_detail(const json_t *object)
{
	const char *type = json_string_at(object, "type") ?: "";

	if (!json_string_at(object, "metric") || !strcmp(type, "recording"))
		return false;
	return !strcmp(type, "stack")
		       ? json_string_at(object, "frames") != NULL
		       : slice_matches(slice_of(type),
				       "metric thread waits timeline " OWN_TYPE_PREFIX
				       "service " OWN_TYPE_PREFIX "endpoint");
}

static bool add_plain_weight(struct profile *metric, enum side_index side, const json_t *object,
			     struct error *error)
{
	AUTO_FREE struct path path = {};

	profile_add_folded_names(metric, slice_of(json_string_at(object, "frames")), &path);
	path.count = MIN(path.count, MAX_STACK_DEPTH);
	return profile_add(metric, side, tree_add_path(&metric->tree, &path),
			   json_weight_at(object, "weight"), error);
}

bool read_metric_detail(const struct detail_input *input)
{
	struct profile *profile = input->profile;
	const json_t *object = input->object;
	const char *type = json_string_at(object, "type"), *name = json_string_at(object, "metric");
	AUTO_JSON json_t *own = must_have(json_copy((json_t *)object));

	if (profile->metrics.count >= MAX_METRICS && !metric_find(profile, name))
		return fail(input->error,
			    "more than %d metrics, which is the limit; draw the inputs apart",
			    MAX_METRICS);
	struct profile *metric = metric_profile(profile, metric_current_name(name));
	if (!strcmp(type, "metric"))
		json_object_set_new(own, "type", json_string("recording"));
	else
		json_object_del(own, "metric");
	if (starts_with(type, OWN_TYPE_PREFIX))
		json_object_set_new(own, "type", json_string(type + strlen(OWN_TYPE_PREFIX)));
	if (!strcmp(type, "stack") && !add_plain_weight(metric, input->side, own, input->error))
		return false;
	/* Without a key, it is a plain line and nothing more. */
	return (!strcmp(type, "stack") && !json_at(own, "key")) ||
	       read_detail(metric, input->side, own, input->error);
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

static void list_services_and_endpoints(struct listing *listing, const struct details *details)
{
	CLEANUP(lines_free) struct lines lines = {};
	struct detail_output output = { listing->metric, listing->side, details, listing->id,
					.lines = &lines };

	list_service_details(&output);
	list_endpoint_details(&output);
	list_for_each(line, &lines) {
		json_t *object = must_have(json_loads(*line, 0, NULL));

		json_object_set_new(
			object, "type",
			json_sprintf(OWN_TYPE_PREFIX "%s", json_string_at(object, "type")));
		add_object(listing, object);
	}
}

/* Only a file without a limit on its size has these. */
static void list_threads_and_events(struct listing *listing, const struct details *details)
{
	list_for_each(thread, &details->threads)
		add_object(listing, thread_detail_to_json(thread));
	for (size_t i = 1; i < names_limit(&details->others); i++)
		add_object(listing,
			   must_have(json_loads(names_text(&details->others, i), 0, NULL)));
	wait_events_list_details(details, NULL, SIZE_MAX, listing->metric->metric_name,
				 listing->lines);
}

void list_metric_details(const struct detail_output *output)
{
	enum side_index side = output->side;
	size_t room = output->choice->metric_room;
	AUTO_FREE LIST(struct profile *) metrics = {};

	/* What a small one leaves of its share goes to the larger ones. */
	list_for_each(metric, &output->profile->metrics)
		list_add(&metrics, *metric);
	list_sort(&metrics, fewest_nodes_first);
	for (size_t i = 0; i < metrics.count; i++) {
		const struct details *details = &metrics.at[i]->sides[side].details;
		struct listing listing = { metrics.at[i], side, details_common(details, id) ?: "",
					   output->lines };

		list_for_each(recording, &details->recordings) {
			json_t *object = recording_to_json(recording);
			json_object_set_new(object, "type", json_string("metric"));
			add_object(&listing, object);
		}
		list_services_and_endpoints(&listing, details);
		list_stacks(&listing, room / (metrics.count - i));
		if (room == SIZE_MAX)
			list_threads_and_events(&listing, details);
		else
			room -= MIN(room, listing.bytes);
	}
}

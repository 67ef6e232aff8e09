#include "core/profile/merge.h"

enum {
	MAX_KEPT_THREADS = 64,
	MAX_KEPT_CAUSES = 12, /* of each kind */
};

void profile_label_recordings(struct profile *profile, size_t first, const char *label)
{
	struct details *details = &profile->sides[AFTER].details;

	for (size_t i = first; label && i < details->recordings.count; i++)
		json_object_set_new(details->recordings.at[i], "label", json_printable(label));
}

const char *label_of_recording(const struct details *details, const char *id)
{
	list_for_each(recording, &details->recordings)
		if (!strcmp(json_string_at(*recording, "id") ?: "", id))
			return json_string_at(*recording, "label");
	return NULL;
}

static char *merged_id(const char *label)
{
	return format_string("many%s%.200s", label ? ":" : "", label ?: "");
}

static void keep_heaviest_causes(struct causes *causes)
{
	const struct cause *heaviest[MAX_KEPT_CAUSES];
	struct causes kept = {};

	if (causes->count <= MAX_KEPT_CAUSES)
		return;
	for (enum cause_kind kind = 0; kind < CAUSE_COUNT; kind++)
		for (size_t i = 0, count = causes_heaviest(causes, kind, heaviest, MAX_KEPT_CAUSES);
		     i < count; i++)
			causes_add(&kept, kind, heaviest[i]->name, heaviest[i]->amount);
	causes_free(causes);
	*causes = kept;
}

static void merge_stacks(struct details *details)
{
	AUTO_FREE uint32_t *new_id = allocate(names_limit(&details->ids), sizeof(*new_id));
	struct names ids = {};

	for (size_t id = 1; id < names_limit(&details->ids); id++) {
		AUTO_FREE char *folded =
			merged_id(label_of_recording(details, names_text(&details->ids, id)));
		new_id[id] = names_add(&ids, slice_of(folded));
	}
	names_free(&details->ids);
	details->ids = ids;
	list_for_each(detail, &details->stacks) {
		detail->recording = new_id[detail->recording];
		free(detail->stats.events.at);
		memset(&detail->stats.events, 0, sizeof(detail->stats.events));
	}
	details_tidy(details);
	list_for_each(detail, &details->stacks) {
		detail->stats.tids.count = MIN(detail->stats.tids.count, MAX_KEPT_THREADS);
		keep_heaviest_causes(&detail->stats.causes);
	}
}

static int by_label_and_time(const void *left, const void *right)
{
	const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
	return strcmp(json_string_at(a, "label") ?: "", json_string_at(b, "label") ?: "")
		       ?: COMPARE(json_count_at(a, "start_ns"), json_count_at(b, "start_ns"));
}

static uint64_t end_of(const json_t *recording)
{
	return json_count_at(recording, "start_ns") + json_count_at(recording, "duration_ns");
}

static bool can_join(const json_t *earlier, const json_t *later)
{
	static const char *const shared[] = { "id", "unit", "metric", "filters" };

	for (size_t i = 0; i < ARRAY_SIZE(shared); i++)
		if (json_at(earlier, shared[i]) != json_at(later, shared[i]) &&
		    !json_equal(json_at(earlier, shared[i]), json_at(later, shared[i])))
			return false;
	return json_count_at(later, "start_ns") <= end_of(earlier) &&
	       !json_count_at(earlier, "duration_ns") == !json_count_at(later, "duration_ns");
}

static void add_counts(json_t *into, json_t *from)
{
	const char *key;
	json_t *value;

	json_object_foreach(from, key, value) {
		uint64_t known = json_count_at(into, key), more = json_count_at(from, key);
		json_set_count(into, key,
			       slice_matches(slice_of(key), "longest_* from_ns") ? MAX(known, more)
										 : known + more);
	}
}

static void join(json_t *earlier, const json_t *later)
{
	static const char *const summed[] = { "stacks", "losses", "cost", "sampling", "amounts" };

	json_set_count(earlier, "duration_ns",
		       MAX(end_of(earlier), end_of(later)) - json_count_at(earlier, "start_ns"));
	json_set_count(earlier, "files",
		       MAX(json_count_at(earlier, "files"), 1) +
			       MAX(json_count_at(later, "files"), 1));
	json_set_count(earlier, "waits",
		       json_count_at(earlier, "waits") + json_count_at(later, "waits"));
	json_set_count(earlier, "threads",
		       MAX(json_count_at(earlier, "threads"), json_count_at(later, "threads")));
	if (!json_equal(json_at(earlier, "target"), json_at(later, "target")))
		json_object_del(earlier, "target");
	for (size_t i = 0; i < ARRAY_SIZE(summed); i++) {
		if (json_at(later, summed[i]) && !json_at(earlier, summed[i]))
			json_object_set_new(earlier, summed[i], json_object());
		add_counts(json_object_get(earlier, summed[i]), json_object_get(later, summed[i]));
	}
}

static void merge_objects(struct details *details)
{
	struct names others = {};
	size_t kept = 0;

	list_sort(&details->recordings, by_label_and_time);
	list_for_each(recording, &details->recordings) {
		AUTO_FREE char *id = merged_id(json_string_at(*recording, "label"));
		json_object_set_new(*recording, "id", json_printable(id));
		json_object_del(*recording, "timeline");
		json_object_del(*recording, "unnamed");
		if (kept && can_join(details->recordings.at[kept - 1], *recording)) {
			join(details->recordings.at[kept - 1], *recording);
			json_decref(*recording);
		} else {
			details->recordings.at[kept++] = *recording;
		}
	}
	details->recordings.count = kept;

	for (size_t i = 1; i < names_limit(&details->others); i++)
		if (!ends_with(names_text(&details->others, i), "\"type\":\"thread\"}"))
			names_add(&others, names_slice(&details->others, i));
	names_free(&details->others);
	details->others = others;
}

static void merge(struct profile *profile)
{
	for (enum side_index side = 0; side < profile_side_count(profile); side++) {
		merge_stacks(&profile->sides[side].details);
		merge_objects(&profile->sides[side].details);
	}
}

void profile_merge_recordings(struct profile *profile)
{
	profile_link_details(profile);
	merge(profile);
	list_for_each(metric, &profile->metrics)
		merge(*metric);
}

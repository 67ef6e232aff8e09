#include "core/profile/merge.h"

enum {
	MAX_KEPT_THREADS = 64,
	MAX_KEPT_CAUSES = 12,	    /* of each kind */
	MAX_RECORDINGS_APART = 100, /* of one label: every output carries them all */
};

void profile_label_recordings(struct profile *profile, size_t first, const char *label)
{
	struct details *details = &profile->sides[AFTER].details;

	for (size_t i = first; label && i < details->recordings.count; i++) {
		free(details->recordings.at[i].label);
		details->recordings.at[i].label = printable_copy(label);
	}
}

void profile_note_filter(struct profile *profile, const char *options)
{
	AUTO_FREE char *printable = printable_copy(options);

	for (enum side_index side = 0; side < profile_side_count(profile); side++) {
		struct details *details = &profile->sides[side].details;

		if (!details->recordings.count)
			details_add_recording(details,
					      (struct recording){ .id = copy_string(INPUT_ID) });
		list_for_each(recording, &details->recordings) {
			AUTO_FREE char *earlier = recording->filters.stacks;

			recording->filters.present = true;
			recording->filters.stacks = format_string("%s%s%s", earlier ?: "",
								  earlier ? " " : "", printable);
		}
	}
	list_for_each(metric, &profile->metrics)
		profile_note_filter(*metric, options);
}

const char *label_of_recording(const struct details *details, const char *id)
{
	const struct recording *recording = details_recording(details, id);

	return recording ? recording->label : NULL;
}

bool is_merged_id(const char *id)
{
	return !strcmp(id, MERGED_ID) || starts_with(id, MERGED_ID ":");
}

char *merged_id(const char *label)
{
	AUTO_FREE char *id = format_string(MERGED_ID "%s%.200s", label ? ":" : "", label ?: "");

	return printable_copy(id);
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
			causes_add_copy(&kept, heaviest[i]);
	causes_free(causes);
	*causes = kept;
}

static void merge_stacks_and_endpoints(struct details *details)
{
	AUTO_FREE uint32_t *new_id = allocate(names_limit(&details->ids), sizeof(*new_id));
	CLEANUP(endpoints_free) struct endpoints endpoints = details_take_endpoints(details);
	struct names ids = {};

	for (size_t id = 1; id < names_limit(&details->ids); id++) {
		AUTO_FREE char *merged =
			merged_id(label_of_recording(details, names_text(&details->ids, id)));
		new_id[id] = names_add(&ids, slice_of(merged));
	}
	details_drop_services_by_recording(details);
	names_free(&details->ids);
	details->ids = ids;
	list_for_each(endpoint, &endpoints)
		details_add_endpoint(
			details, names_text(&details->ids, new_id[endpoint->recording]), *endpoint);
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
	const struct recording *a = left, *b = right;

	return strcmp(a->label ?: "", b->label ?: "") ?: COMPARE(a->start_ns, b->start_ns);
}

static void merge_recordings(struct details *details)
{
	AUTO_FREE LIST(struct recording) merged = {};

	list_sort(&details->recordings, by_label_and_time);
	list_for_each(recording, &details->recordings) {
		free(recording->id);
		recording->id = merged_id(recording->label);
		recording_prepare_merge(recording);
		if (!merged.count || !recording_merge(list_last(&merged), recording))
			list_add(&merged, recording_copy(recording));
	}
	details_drop_recordings(details);
	list_for_each(recording, &merged)
		details_add_recording(details, *recording);
}

static void merge(struct profile *profile)
{
	for (enum side_index side = 0; side < profile_side_count(profile); side++) {
		merge_stacks_and_endpoints(&profile->sides[side].details);
		merge_recordings(&profile->sides[side].details);
		details_drop_threads(&profile->sides[side].details);
	}
}

void profile_merge_recordings(struct profile *profile)
{
	profile_link_details(profile);
	merge(profile);
	list_for_each(metric, &profile->metrics)
		merge(*metric);
}

/* Takes the recordings of one label, in order of time. The last one keeps the true end. */
static void close_gaps_of_label(struct details *into, const struct recording *recordings,
				size_t count)
{
	struct recording sum = recording_copy(&recordings[0]);

	for (size_t i = 1; i < count; i++) {
		struct recording moved = recordings[i];
		bool closes = count > MAX_RECORDINGS_APART && i + 1 < count;

		moved.start_ns = MIN(moved.start_ns, recording_end_ns(&sum));
		if (closes && recording_merge(&sum, &moved))
			continue;
		details_add_recording(into, sum);
		sum = recording_copy(&recordings[i]);
	}
	details_add_recording(into, sum);
}

static void close_gaps(struct details *details)
{
	CLEANUP(details_free) struct details apart = {};

	if (details->recordings.count <= MAX_RECORDINGS_APART)
		return;
	apart.recordings = details->recordings;
	memset(&details->recordings, 0, sizeof(details->recordings));
	details_drop_recordings(details);

	const struct recording *recordings = apart.recordings.at;

	for (size_t start = 0, end = 0; start < apart.recordings.count; start = end) {
		while (end < apart.recordings.count &&
		       !strcmp(recordings[end].label ?: "", recordings[start].label ?: ""))
			end++;
		close_gaps_of_label(details, &recordings[start], end - start);
	}
}

void profile_close_gaps(struct profile *profile)
{
	close_gaps(&profile->sides[AFTER].details);
	list_for_each(metric, &profile->metrics)
		close_gaps(&(*metric)->sides[AFTER].details);
}

uint64_t count_unserved_clients(const struct details *details)
{
	AUTO_HASHMAP struct hashmap most_of_series = {};
	uint64_t count = 0;

	list_for_each(recording, &details->recordings) {
		uint32_t most = hashmap_get(&most_of_series, recording_series(recording));
		uint32_t clients = MIN(recording->work.unserved_clients, UINT32_MAX);

		if (clients > most) {
			count += clients - most;
			hashmap_set(&most_of_series, recording_series(recording), clients);
		}
	}
	return count;
}

/* Labels tell machines apart, whose thread ids may be the same. */
uint64_t count_threads(const struct details *details)
{
	AUTO_HASHMAP struct hashmap seen = {};
	AUTO_HASHMAP struct hashmap most_of_label = {};
	uint64_t at_least = 0;

	list_for_each(thread, &details->threads) {
		const char *label = label_of_recording(details, thread->recording ?: "");

		hashmap_set(&seen,
			    hash_string(hash_mix(hash_mix(1, thread->pid), thread->tid), label),
			    true);
	}
	/* Merging, or a limit on size, may have dropped the threads' own details. */
	list_for_each(recording, &details->recordings) {
		uint64_t key = hash_string(FNV_START, recording->label);
		uint32_t most = hashmap_get(&most_of_label, key),
			 threads = MIN(recording->threads, UINT32_MAX);

		if (threads > most) {
			at_least += threads - most;
			hashmap_set(&most_of_label, key, threads);
		}
	}
	return MAX(seen.count, at_least);
}

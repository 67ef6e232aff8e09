#include "core/profile/recording.h"

#include "core/util/names.h"

/* clang-format off */
#define TYPE_OF(field)                          \
	_Generic(((struct recording *)0)->field, \
		 uint64_t: KEY_COUNT,            \
		 bool: KEY_FLAG,                 \
		 char *: KEY_STRING,             \
		 struct unnamed_files: KEY_FILES, \
		 struct lines: KEY_LINES)
#define KEY(field, merge) { #field, offsetof(struct recording, field), TYPE_OF(field), merge }
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a field's name cannot be in parentheses */
#define GROUP(field, merge) { #field, offsetof(struct recording, field.present), KEY_GROUP, merge }
/* clang-format on */

const struct recording_key recording_keys[] = {
	KEY(id, MERGE_MUST_MATCH),
	KEY(metric, MERGE_MUST_MATCH),
	KEY(unit, MERGE_MUST_MATCH),
	KEY(target, MERGE_IF_EQUAL),
	KEY(label, MERGE_FIRST),
	KEY(imported_from, MERGE_FIRST),
	KEY(version, MERGE_FIRST),
	KEY(kernel, MERGE_FIRST),
	KEY(backend, MERGE_FIRST),
	KEY(hook, MERGE_FIRST),
	KEY(ended_by, MERGE_FIRST),
	KEY(workers, MERGE_FIRST),
	KEY(task_noun, MERGE_IF_EQUAL),
	KEY(without_threads, MERGE_DROP),
	KEY(evidence, MERGE_IF_EQUAL),
	KEY(start_ns, MERGE_FIRST),
	KEY(duration_ns, MERGE_FIRST),
	KEY(threads, MERGE_MAX),
	KEY(waits, MERGE_SUM),
	KEY(files, MERGE_FIRST),
	KEY(sample_period_ns, MERGE_FIRST),
	KEY(poll_interval_ns, MERGE_FIRST),
	KEY(per_thread, MERGE_FIRST),
	KEY(whole_system, MERGE_FIRST),
	GROUP(filters, MERGE_MUST_MATCH),
	KEY(filters.min_ns, MERGE_MUST_MATCH),
	KEY(filters.max_ns, MERGE_MUST_MATCH),
	KEY(filters.threshold_ns, MERGE_MUST_MATCH),
	KEY(filters.slower_than_ns, MERGE_MUST_MATCH),
	KEY(filters.state, MERGE_MUST_MATCH),
	KEY(filters.frames, MERGE_MUST_MATCH),
	KEY(filters.stacks, MERGE_MUST_MATCH),
	KEY(filters.no_children, MERGE_MUST_MATCH),
	KEY(filters.wakers, MERGE_MUST_MATCH),
	KEY(filters.wall, MERGE_MUST_MATCH),
	KEY(filters.summary, MERGE_MUST_MATCH),
	KEY(stacks.complete_ns, MERGE_SUM),
	KEY(stacks.truncated_ns, MERGE_SUM),
	KEY(stacks.lost_ns, MERGE_SUM),
	KEY(stacks.not_sampled_ns, MERGE_SUM),
	GROUP(sampling, MERGE_UNION),
	KEY(sampling.from_ns, MERGE_MAX),
	KEY(sampling.active_ns, MERGE_SUM),
	KEY(sampling.longest_period_ns, MERGE_MAX),
	KEY(sampling.estimated_ns, MERGE_SUM),
	KEY(windows.budget_ppm, MERGE_MAX),
	KEY(windows.active_ns, MERGE_SUM),
	KEY(windows.gaps_ns, MERGE_SUM),
	KEY(windows.samples, MERGE_SUM),
	KEY(windows.exchanges, MERGE_SUM),
	KEY(windows.for_stalls, MERGE_SUM),
	KEY(windows.error_ppm, MERGE_MAX),
	KEY(windows.longest_poll_interval_ns, MERGE_MAX),
	KEY(windows.long_waits_missed, MERGE_SUM),
	KEY(losses.ring_full, MERGE_SUM),
	KEY(losses.sums_full, MERGE_SUM),
	KEY(losses.threads_untraced, MERGE_SUM),
	KEY(losses.thread_totals, MERGE_SUM),
	KEY(losses.backwards_clock, MERGE_SUM),
	KEY(losses.unended_waits, MERGE_SUM),
	KEY(losses.events_missed, MERGE_SUM),
	KEY(losses.single_waits, MERGE_SUM),
	KEY(losses.perf_records, MERGE_SUM),
	KEY(losses.live_waits, MERGE_SUM),
	KEY(losses.old_stalls, MERGE_SUM),
	KEY(losses.connections_full, MERGE_SUM),
	KEY(losses.cut_files, MERGE_SUM),
	KEY(cost.user_space_ns, MERGE_SUM),
	KEY(cost.start_ns, MERGE_SUM),
	KEY(cost.finish_ns, MERGE_SUM),
	KEY(cost.hooks_ns, MERGE_SUM),
	KEY(cost.capture_ns, MERGE_SUM),
	KEY(cost.captures, MERGE_SUM),
	KEY(cost.misses, MERGE_SUM),
	KEY(cost.rules, MERGE_SUM),
	KEY(work.running_ns, MERGE_SUM),
	KEY(work.serving_running_ns, MERGE_SUM),
	KEY(work.unserved_clients, MERGE_MAX),
	GROUP(timeline, MERGE_DROP),
	KEY(timeline.floor_ns, MERGE_DROP),
	KEY(timeline.left_out, MERGE_DROP),
	GROUP(range, MERGE_FIRST),
	KEY(range.from_ns, MERGE_FIRST),
	KEY(range.to_ns, MERGE_FIRST),
	KEY(range.untimed_ns, MERGE_FIRST),
	KEY(unnamed, MERGE_DROP),
	KEY(warnings, MERGE_UNION),
	KEY(group, MERGE_FIRST),
	KEY(events, MERGE_FIRST),
	KEY(machine_wide, MERGE_FIRST),
	KEY(amounts.estimated, MERGE_SUM),
	KEY(amounts.lost, MERGE_SUM),
	KEY(amounts.truncated, MERGE_SUM),
	KEY(amounts.torn, MERGE_SUM),
	{},
};

_Static_assert(ARRAY_SIZE(recording_keys) <= MAX_RECORDING_KEYS, "raise MAX_RECORDING_KEYS");

static bool lies_within(const struct recording_key *key, size_t offset, size_t size)
{
	return key->offset >= offset && key->offset < offset + size;
}

/* 0 for an empty field, and otherwise equal for equal values. */
static uint64_t hash_field(const struct recording *recording, const struct recording_key *key)
{
	const void *field = recording_field(recording, key);
	uint64_t hash = 0;

	switch (key->type) {
	case KEY_COUNT:
		return *(const uint64_t *)field;
	case KEY_FLAG:
	case KEY_GROUP:
		return *(const bool *)field;
	case KEY_STRING:
		return hash_string(0, *(char *const *)field);
	case KEY_FILES:
		list_for_each(file, (const struct unnamed_files *)field)
			hash = hash_string(hash_mix(hash, file->frame_ns), file->path);
		break;
	case KEY_LINES:
		list_for_each(line, (const struct lines *)field)
			hash = hash_string(hash, *line);
		break;
	}
	return hash;
}

static void clear_field(struct recording *recording, const struct recording_key *key)
{
	void *field = recording_field(recording, key);
	struct unnamed_files *files = field;

	recording->written_if_zero[key - recording_keys] = false;
	switch (key->type) {
	case KEY_COUNT:
		*(uint64_t *)field = 0;
		break;
	case KEY_FLAG:
	case KEY_GROUP:
		*(bool *)field = false;
		break;
	case KEY_STRING:
		free(*(char **)field);
		*(char **)field = NULL;
		break;
	case KEY_FILES:
		list_for_each(file, files)
			free(file->path);
		free(files->at);
		*files = (struct unnamed_files){};
		break;
	case KEY_LINES:
		lines_free(field);
		break;
	}
}

static void copy_field(struct recording *into, const struct recording *from,
		       const struct recording_key *key)
{
	void *field = recording_field(into, key);
	const void *value = recording_field(from, key);

	clear_field(into, key);
	into->written_if_zero[key - recording_keys] = from->written_if_zero[key - recording_keys];
	switch (key->type) {
	case KEY_COUNT:
		*(uint64_t *)field = *(const uint64_t *)value;
		break;
	case KEY_FLAG:
	case KEY_GROUP:
		*(bool *)field = *(const bool *)value;
		break;
	case KEY_STRING:
		*(char **)field = copy_if_any(*(char *const *)value);
		break;
	case KEY_FILES:
		list_for_each(file, (const struct unnamed_files *)value)
			list_add((struct unnamed_files *)field,
				 (struct unnamed_file){ copy_string(file->path), file->frame_ns });
		break;
	case KEY_LINES:
		list_for_each(line, (const struct lines *)value)
			list_add((struct lines *)field, copy_string(*line));
		break;
	}
}

void recording_keep_zero(struct recording *recording, size_t offset)
{
	for (const struct recording_key *key = recording_keys; key->path; key++)
		if (key->offset == offset)
			recording->written_if_zero[key - recording_keys] = true;
}

void recording_clear_span(struct recording *recording, size_t offset, size_t size)
{
	for (const struct recording_key *key = recording_keys; key->path; key++)
		if (lies_within(key, offset, size))
			clear_field(recording, key);
}

void recording_copy_span(struct recording *into, const struct recording *from, size_t offset,
			 size_t size)
{
	for (const struct recording_key *key = recording_keys; key->path; key++)
		if (lies_within(key, offset, size))
			copy_field(into, from, key);
}

void recording_free(struct recording *recording)
{
	recording_clear_span(recording, 0, sizeof(*recording));
	free(recording->unknown_keys);
}

struct recording recording_copy(const struct recording *recording)
{
	struct recording copy = { .unknown_keys = copy_if_any(recording->unknown_keys) };

	recording_copy_span(&copy, recording, 0, sizeof(copy));
	return copy;
}

bool recording_has(const struct recording *recording, const struct recording_key *key)
{
	return recording->written_if_zero[key - recording_keys] || hash_field(recording, key);
}

bool recording_has_filters(const struct recording *recording)
{
	for (const struct recording_key *key = recording_keys; key->path; key++)
		if (lies_within(key, RECORDING_SPAN(filters)) && key->type != KEY_GROUP &&
		    recording_has(recording, key))
			return true;
	return false;
}

uint64_t recording_hash(const struct recording *recording)
{
	uint64_t hash = hash_string(FNV_START, recording->unknown_keys);

	for (const struct recording_key *key = recording_keys; key->path; key++)
		hash = hash_mix(hash, hash_field(recording, key));
	return hash;
}

void recording_prepare_merge(struct recording *recording)
{
	for (const struct recording_key *key = recording_keys; key->path; key++)
		if (key->merge == MERGE_DROP)
			clear_field(recording, key);
}

static bool can_merge(const struct recording *earlier, const struct recording *later)
{
	for (const struct recording_key *key = recording_keys; key->path; key++)
		if (key->merge == MERGE_MUST_MATCH &&
		    hash_field(earlier, key) != hash_field(later, key))
			return false;
	return later->start_ns <= recording_end_ns(earlier) &&
	       !earlier->duration_ns == !later->duration_ns;
}

static void merge_field(struct recording *earlier, const struct recording *later,
			const struct recording_key *key)
{
	void *field = recording_field(earlier, key);
	const void *value = recording_field(later, key);

	if (key->merge == MERGE_IF_EQUAL && hash_field(earlier, key) != hash_field(later, key))
		clear_field(earlier, key);
	if (key->merge == MERGE_SUM || key->merge == MERGE_MAX) {
		uint64_t *count = field, more = *(const uint64_t *)value;

		*count = key->merge == MERGE_SUM ? add_saturated(*count, more) : MAX(*count, more);
		earlier->written_if_zero[key - recording_keys] |= recording_has(later, key);
	}
	if (key->merge == MERGE_UNION && key->type == KEY_GROUP)
		*(bool *)field |= *(const bool *)value;
	if (key->merge == MERGE_UNION && key->type == KEY_LINES)
		list_for_each(line, (const struct lines *)value)
			lines_add_once(field, *line, MAX_RECORDING_WARNINGS);
}

bool recording_merge(struct recording *earlier, const struct recording *later)
{
	if (!can_merge(earlier, later))
		return false;
	for (const struct recording_key *key = recording_keys; key->path; key++)
		merge_field(earlier, later, key);
	recording_set(earlier, duration_ns,
		      MAX(recording_end_ns(earlier), recording_end_ns(later)) - earlier->start_ns);
	earlier->files = add_saturated(MAX(earlier->files, 1), MAX(later->files, 1));
	recording_keep_zero(earlier, offsetof(struct recording, waits));
	recording_keep_zero(earlier, offsetof(struct recording, threads));
	return true;
}

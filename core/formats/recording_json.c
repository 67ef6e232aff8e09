/*
 * A reader moves each key that it understands out of a copy of the object. What remains is kept as
 * text, and the writer starts from that. So a key of a newer version, or one with an unexpected
 * type, is written back as it was read.
 */
#include "core/formats/recording_json.h"

#include "core/profile/metrics.h"

static char *text_of_rest(json_t *rest)
{
	struct text text = {};

	json_object_del(rest, "type");
	if (json_object_size(rest))
		text_add_json(&text, rest);
	return text.at;
}

static json_t *object_from_rest(const char *unknown_keys, const char *type)
{
	json_t *object = must_have(json_loads(unknown_keys ?: "{}", 0, NULL));

	json_object_set_new(object, "type", json_string(type));
	return object;
}

static bool is_count(const json_t *value)
{
	return json_is_integer(value) && json_integer_value(value) >= 0;
}

static void read_files(const json_t *array, struct unnamed_files *files)
{
	const json_t *item;
	size_t index;

	json_array_foreach(array, index, item)
		list_add(files,
			 (struct unnamed_file){ copy_string(json_string_at(item, "file") ?: ""),
						json_count_at(item, "frame_ns") });
}

static void read_lines(const json_t *array, struct lines *lines)
{
	const json_t *item;
	size_t index;

	json_array_foreach(array, index, item)
		if (json_is_string(item))
			lines_add_once(lines, json_string_value(item), MAX_RECORDING_WARNINGS);
}

/* Returns whether the value has the key's type. */
static bool read_field(void *field, enum key_type type, const json_t *value)
{
	switch (type) {
	case KEY_COUNT:
		*(uint64_t *)field = json_count_value(value);
		return is_count(value);
	case KEY_FLAG:
		*(bool *)field = json_is_true(value);
		return json_is_boolean(value);
	case KEY_STRING:
		*(char **)field = copy_if_any(json_string_value(value));
		return json_is_string(value);
	case KEY_GROUP:
		*(bool *)field = json_is_object(value);
		return false; /* its keys are read one by one */
	case KEY_FILES:
		read_files(value, field);
		return json_is_array(value);
	case KEY_LINES:
		read_lines(value, field);
		return json_is_array(value);
	}
	return false;
}

static json_t *field_json(const void *field, enum key_type type)
{
	json_t *array = type == KEY_FILES ? json_array() : NULL;

	switch (type) {
	case KEY_COUNT:
		return json_count(*(const uint64_t *)field);
	case KEY_FLAG:
		return json_boolean(*(const bool *)field);
	case KEY_STRING:
		return json_string(*(char *const *)field);
	case KEY_GROUP:
		return json_object();
	case KEY_FILES:
		list_for_each(file, (const struct unnamed_files *)field)
			json_array_append_new(array,
					      json_pack("{ss so}", "file", file->path, "frame_ns",
							json_count(file->frame_ns)));
		break;
	case KEY_LINES:
		return json_lines(field);
	}
	return array;
}

/* A group goes with its last key. */
static void delete_at(json_t *object, const char *path)
{
	size_t length = strcspn(path, ".");
	json_t *group = json_object_getn(object, path, length);

	if (path[length])
		json_object_del(group, path + length + 1);
	if (!path[length] || !json_object_size(group))
		json_object_deln(object, path, length);
}

static void set_at(json_t *object, const char *path, json_t *owned)
{
	size_t length = strcspn(path, ".");

	if (!path[length]) {
		json_object_set_new(object, path, owned);
		return;
	}
	if (!json_is_object(json_object_getn(object, path, length)))
		json_object_setn_new(object, path, length, json_object());
	json_object_set_new(json_object_getn(object, path, length), path + length + 1, owned);
}

struct recording recording_from_json(const json_t *object)
{
	AUTO_JSON json_t *rest = json_is_object(object) ? json_deep_copy(object) : json_object();
	struct recording recording = {};

	for (const struct recording_key *key = recording_keys; key->path; key++) {
		const json_t *value = json_at(rest, key->path);
		bool is_read = read_field(recording_field(&recording, key), key->type, value);

		recording.written_if_zero[key - recording_keys] = is_read;
		if (is_read ||
		    (key->type == KEY_GROUP && json_is_object(value) && !json_object_size(value)))
			delete_at(rest, key->path);
	}
	recording.unknown_keys = text_of_rest(rest);
	return recording;
}

json_t *recording_to_json(const struct recording *recording)
{
	json_t *object = object_from_rest(recording->unknown_keys, "recording");

	for (const struct recording_key *key = recording_keys; key->path; key++) {
		bool is_written = recording_has(recording, key);

		if (key->type == KEY_GROUP && json_is_object(json_at(object, key->path))) {
			if (!is_written)
				delete_at(object, key->path);
		} else if (is_written) {
			set_at(object, key->path,
			       field_json(recording_field(recording, key), key->type));
		}
	}
	return object;
}

void text_add_filters(struct text *text, const struct recording *recording)
{
	AUTO_JSON json_t *object = recording_to_json(recording);

	text_add_json(text, json_at(object, "filters"));
}

bool read_recording_detail(const struct detail_input *input)
{
	struct recording recording = recording_from_json(input->object);

	if (recording.metric && metric_current_name(recording.metric) != recording.metric) {
		char *name = copy_string(metric_current_name(recording.metric));

		free(recording.metric);
		free(recording.task_noun);
		recording.metric = name;
		recording.task_noun = copy_string(FIRST_TASK_NOUN);
	}
	details_add_recording(input->details, recording);
	return true;
}

void list_recording_details(const struct detail_output *output)
{
	list_for_each(recording, &output->details->recordings)
		lines_add_json(output->lines, recording_to_json(recording));
}

static char *take_string(json_t *rest, const char *key)
{
	char *string = copy_if_any(json_string_at(rest, key));

	if (string)
		json_object_del(rest, key);
	return string;
}

static uint64_t take_count(json_t *rest, const char *key)
{
	uint64_t count = json_count_at(rest, key);

	if (count)
		json_object_del(rest, key);
	return count;
}

static void take_totals(json_t *rest, struct thread_detail *thread)
{
	json_t *states = json_object_get(rest, "states"), *total;
	const char *state;
	void *next;

	thread->has_totals = json_is_object(states);
	json_object_foreach_safe(states, next, state, total)
	{
		if (strlen(state) != 1 || json_object_size(total) != 2 ||
		    !is_count(json_at(total, "count")) || !is_count(json_at(total, "ns")))
			continue;
		list_add(&thread->totals,
			 (struct thread_total){ state[0], json_count_at(total, "count"),
						json_count_at(total, "ns") });
		json_object_del(states, state);
	}
	if (thread->has_totals && !json_object_size(states))
		json_object_del(rest, "states");
}

bool read_thread_detail(const struct detail_input *input)
{
	AUTO_JSON json_t *rest = must_have(json_deep_copy(input->object));
	struct thread_detail thread = { .recording = take_string(rest, "id"),
					.pid = take_count(rest, "pid"),
					.tid = take_count(rest, "tid"),
					.name = take_string(rest, "name") };

	take_totals(rest, &thread);
	thread.unknown_keys = text_of_rest(rest);
	details_add_thread(input->details, thread);
	return true;
}

json_t *thread_detail_to_json(const struct thread_detail *thread)
{
	json_t *object = object_from_rest(thread->unknown_keys, "thread");

	json_object_update_new(
		object, json_pack("{ss* ss* so* so*}", "id", thread->recording, "name",
				  thread->name, "pid", thread->pid ? json_count(thread->pid) : NULL,
				  "tid", thread->tid ? json_count(thread->tid) : NULL));
	if (!thread->has_totals) {
		json_object_del(object, "states");
		return object;
	}
	if (!json_at(object, "states"))
		json_object_set_new(object, "states", json_object());
	list_for_each(total, &thread->totals)
		json_object_setn_new(json_object_get(object, "states"), &total->state, 1,
				     json_pack("{so so}", "count", json_count(total->count), "ns",
					       json_count(total->ns)));
	return object;
}

void list_thread_details(const struct detail_output *output)
{
	if (!output->choice->without_threads)
		list_for_each(thread, &output->details->threads)
			lines_add_json(output->lines, thread_detail_to_json(thread));
}

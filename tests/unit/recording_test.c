#include "core/analysis/compare/diff.h"
#include "core/formats/recording_json.h"
#include "tests/unit/unit.h"

static char *text_of(const json_t *value)
{
	struct text text = {};

	text_add_json(&text, value);
	return text_take(&text);
}

static struct recording parse(const char *json)
{
	AUTO_JSON json_t *object = json_loads(json, 0, NULL);

	return recording_from_json(object);
}

/* Often of a type that the key does not have. */
static json_t *random_value(void)
{
	static const char *const values[] = { "0",    "7",	"-1",	 "1.5", "true",
					      "\"\"", "\"us\"", "false", "null" };

	return json_loads(values[random_below(ARRAY_SIZE(values))], JSON_DECODE_ANY, NULL);
}

static json_t *random_recording(void)
{
	json_t *object =
		json_pack("{ss s{so}}", "type", "recording", "future", "key", random_value());

	for (const struct recording_key *key = recording_keys; key->path; key++) {
		size_t length = strcspn(key->path, ".");

		if (random_below(2))
			continue;
		if (!key->path[length]) {
			json_object_set_new(object, key->path,
					    key->type == KEY_GROUP ? json_object()
								   : random_value());
			continue;
		}
		if (!json_object_getn(object, key->path, length))
			json_object_setn_new(object, key->path, length, json_object());
		json_object_set_new(json_object_getn(object, key->path, length),
				    random_below(4) ? key->path + length + 1 : "future",
				    random_value());
	}
	return object;
}

START_TEST(a_recording_is_written_back_as_it_was_read)
{
	for (int i = 0; i < 300; i++) {
		AUTO_JSON json_t *given = random_recording();
		CLEANUP(recording_free) struct recording read = recording_from_json(given);
		CLEANUP(recording_free) struct recording copy = recording_copy(&read);
		AUTO_JSON json_t *written = recording_to_json(&copy);
		AUTO_FREE char *before = text_of(given);
		AUTO_FREE char *after = text_of(written);

		ck_assert_str_eq(before, after);
		ck_assert_uint_eq(recording_hash(&read), recording_hash(&copy));
	}
}

START_TEST(recordings_merge_by_each_keys_rule)
{
	CLEANUP(recording_free)
	struct recording first = parse(
		"{\"start_ns\":10,\"duration_ns\":5,\"threads\":3,\"target\":\"a\",\"warnings\":[\"x\"],\"losses\":{\"ring_full\":1}}");
	CLEANUP(recording_free)
	struct recording second = parse(
		"{\"start_ns\":15,\"duration_ns\":5,\"threads\":2,\"target\":\"b\",\"warnings\":[\"y\",\"x\"],\"losses\":{\"ring_full\":2}}");
	CLEANUP(recording_free)
	struct recording later = parse("{\"start_ns\":21,\"duration_ns\":5}");
	CLEANUP(recording_free)
	struct recording filtered =
		parse("{\"start_ns\":20,\"duration_ns\":5,\"filters\":{\"min_ns\":1}}");

	ck_assert(recording_merge(&first, &second));
	ck_assert(!recording_merge(&first, &later));
	ck_assert(!recording_merge(&first, &filtered));
	ck_assert_uint_eq(first.duration_ns, 10);
	ck_assert_uint_eq(first.files, 2);
	ck_assert_uint_eq(first.threads, 3);
	ck_assert_uint_eq(first.losses.ring_full, 3);
	ck_assert_uint_eq(first.warnings.count, 2);
	ck_assert_ptr_null(first.target);
}

static const char *const frames[] = { "read", "a;b\x01", "serve.isra.0" };

static struct profile *profile_of_frames(void)
{
	struct profile *profile = profile_new();
	uint32_t node = profile_child(profile, 0, slice_of("thread"));
	struct error error;

	for (size_t i = 0; i < ARRAY_SIZE(frames); i++)
		node = profile_child(profile, node, slice_of(frames[i]));
	ck_assert(profile_add(profile, AFTER, node, (struct decimal){ 1 }, &error));
	return profile;
}

static struct frame_info info_of(struct profile *profile, const char *frame)
{
	return profile_frame_info(profile, profile_name(profile, slice_of(frame)));
}

START_TEST(frames_keep_their_modules_through_a_file_and_a_diff)
{
	AUTO_PROFILE struct profile *recorded = profile_of_frames();
	AUTO_PROFILE struct profile *read = profile_of_frames();
	struct details *details = &recorded->sides[AFTER].details;
	struct frame_info library = { FRAME_KIND_LIBRARY, "libc.so.6" };
	CLEANUP(lines_free) struct lines lines = {};
	struct error error;

	details_set_frame_info(details, slice_of("read"), library);
	details_set_frame_info(details, slice_of("read"),
			       (struct frame_info){ FRAME_KIND_EXECUTABLE, "shop" });
	details_set_frame_info(details, slice_of("read"), library);
	details_set_frame_info(details, slice_of(frames[1]),
			       (struct frame_info){ FRAME_KIND_INTERPRETED, NULL, "app.rb", 12 });
	details_set_frame_info(details, slice_of(frames[2]), library);
	details_set_frame_info(details, slice_of("in no stack"),
			       (struct frame_info){ FRAME_KIND_KERNEL });
	list_details(recorded, AFTER, &(struct detail_choice){}, &lines);
	ck_assert_uint_eq(lines.count, 3);
	list_for_each(line, &lines) {
		AUTO_JSON json_t *object = json_loads(*line, 0, NULL);

		ck_assert(read_detail(read, AFTER, object, &error));
	}
	ck_assert_str_eq(info_of(read, "read").module, "shop");
	ck_assert_str_eq(info_of(read, frames[1]).file, "app.rb");
	ck_assert_uint_eq(info_of(read, frames[1]).line, 12);
	ck_assert_int_eq(info_of(read, "thread").kind, FRAME_KIND_UNKNOWN);

	AUTO_PROFILE struct profile *both = compare_profiles(recorded, read, NULL, &error);

	ck_assert_int_eq(info_of(both, "serve").kind, FRAME_KIND_LIBRARY);
}

UNIT_SUITE("recording", a_recording_is_written_back_as_it_was_read,
	   recordings_merge_by_each_keys_rule, frames_keep_their_modules_through_a_file_and_a_diff)

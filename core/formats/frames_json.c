/*
 * One detail lists the frames of one kind in one module, by source file. A frame is its key in
 * hex, and its line where that is known. The empty name stands for an unknown file:
 *
 *	{"type":"frames","kind":"library","module":"libpq.so.5",
 *	 "files":{"":"9f31c07a2b44 03be5d1c8e72","fe-misc.c":"5a0e77c1d203:1042"}}
 */
#include "core/formats/frames_json.h"

#include <inttypes.h>

enum {
	KEY_DIGITS = FRAME_KEY_BITS / 4,
	MAX_DETAIL_BYTES = 128 << 10, /* before escaping, which keeps a line under 1 MB */
};

static const char *const kind_names[FRAME_KIND_COUNT] = { "", "executable", "interpreted",
							  "library", "kernel" };

static void read_frames(struct frame_infos *infos, struct slice rest, struct frame_info info)
{
	for (struct slice word; (word = slice_take_word(&rest)).length;) {
		uint64_t line = 0;

		if (word.length < KEY_DIGITS ||
		    !slice_is_hex((struct slice){ word.at, KEY_DIGITS }))
			continue;
		if (word.length > KEY_DIGITS &&
		    (word.at[KEY_DIGITS] != ':' ||
		     !slice_to_number(slice_between(word.at + KEY_DIGITS + 1, slice_end(word)),
				      &line)))
			continue;
		info.line = line <= UINT32_MAX ? line : 0;
		frame_infos_set(infos, strtoull(word.at, NULL, 16), info);
	}
}

bool read_frames_detail(const struct detail_input *input)
{
	const char *kind = json_string_at(input->object, "kind") ?: "";
	struct frame_info info = { .module = json_string_at(input->object, "module") };
	json_t *frames;

	for (enum frame_kind known = 0; known < FRAME_KIND_COUNT; known++)
		if (!strcmp(kind, kind_names[known]))
			info.kind = known;
	if (info.kind == FRAME_KIND_UNKNOWN)
		return keep_unknown_detail(input);
	json_object_foreach(json_object_get(input->object, "files"), info.file, frames)
		read_frames(&input->details->frames, slice_of(json_string_value(frames) ?: ""),
			    info);
	return true;
}

struct listed_frame {
	uint64_t key;
	struct frame_info info;
};

struct listed_frames {
	struct listed_frame *at;
	size_t count, capacity;
	struct hashmap seen;
};

static void add_frame(struct listed_frames *frames, const struct profile *profile,
		      enum side_index side, uint32_t name)
{
	uint64_t key = frame_key(names_slice(&profile->names, name));
	struct frame_info info = frame_infos_get(&profile->sides[side].details.frames, key);

	if (info.kind == FRAME_KIND_UNKNOWN || hashmap_get(&frames->seen, key))
		return;
	hashmap_set(&frames->seen, key, true);
	list_add(frames, (struct listed_frame){ key, info });
}

static void add_all_frames(struct listed_frames *frames, const struct profile *profile,
			   enum side_index side)
{
	if (profile->sides[side].details.frames.list.count)
		for (size_t name = 1; name < names_limit(&profile->names); name++)
			add_frame(frames, profile, side, name);
	list_for_each(metric, &profile->metrics)
		add_all_frames(frames, *metric, side);
}

static int compare_frames(const void *left, const void *right)
{
	const struct listed_frame *a = left, *b = right;

	return frame_info_compare(&a->info, &b->info) ?: COMPARE(a->key, b->key);
}

static bool share_module(const struct listed_frame *a, const struct listed_frame *b)
{
	return a->info.kind == b->info.kind && !strcmp(a->info.module ?: "", b->info.module ?: "");
}

/* Returns the first frame that it left for the next detail. */
static const struct listed_frame *add_detail(const struct detail_output *output,
					     const struct listed_frame *first,
					     const struct listed_frame *end)
{
	const struct listed_frame *frame = first;
	json_t *files = json_object();

	for (size_t bytes = 0;
	     frame < end && share_module(frame, first) && bytes < MAX_DETAIL_BYTES;) {
		const char *file = frame->info.file ?: "";
		AUTO_TEXT struct text keys = {};

		do {
			text_printf(&keys, " %0*" PRIx64, KEY_DIGITS, frame->key);
			if (frame->info.line)
				text_printf(&keys, ":%" PRIu32, frame->info.line);
		} while (++frame < end && share_module(frame, first) &&
			 !strcmp(frame->info.file ?: "", file) &&
			 bytes + keys.length < MAX_DETAIL_BYTES);
		json_object_set_new(files, file, json_string(keys.at + 1));
		bytes += strlen(file) + keys.length;
	}
	lines_add_json(output->lines, json_pack("{ss ss ss ss* so}", "type", "frames", "id",
						output->id, "kind", kind_names[first->info.kind],
						"module", first->info.module, "files", files));
	return frame;
}

void list_frames_details(const struct detail_output *output)
{
	AUTO_FREE struct listed_frames frames = {};

	if (!output->choice->names)
		add_all_frames(&frames, output->profile, output->side);
	else if (output->details->frames.list.count)
		list_for_each(name, output->choice->names)
			add_frame(&frames, output->profile, output->side, *name);
	hashmap_free(&frames.seen);
	list_sort(&frames, compare_frames);
	for (const struct listed_frame *next = frames.at; next && next < frames.at + frames.count;)
		next = add_detail(output, next, frames.at + frames.count);
}

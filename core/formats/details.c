#include "core/formats/details.h"

#include "core/formats/frames_json.h"
#include "core/formats/metrics_json.h"
#include "core/formats/recording_json.h"
#include "core/formats/requests_json.h"
#include "core/formats/services_json.h"
#include "core/formats/stack_json.h"
#include "core/formats/wait_events.h"

static bool read_name(const struct detail_input *input)
{
	const char *name = json_string_at(input->object, "name");

	if (!name)
		return keep_unknown_detail(input);
	profile_name(input->profile, slice_of(name));
	return true;
}

static bool read_cut_off(const struct detail_input *input)
{
	struct side *side = &input->profile->sides[input->side];
	double share = json_number_value(json_at(input->object, "share"));

	side->cut_off = MAX(side->cut_off, MIN(share, 1));
	return true;
}

static void list_cut_off(const struct detail_output *output)
{
	if (output->choice->cut_off > 0)
		lines_add_json(output->lines,
			       json_pack("{ss ss sf}", "type", "cut-off", "id", output->id, "share",
					 output->choice->cut_off));
}

static const struct detail_type {
	const char *name;
	bool (*read)(const struct detail_input *input);
	void (*list)(const struct detail_output *output);
} types[] = {
	{ "recording", read_recording_detail, list_recording_details }, /* comes first in a file */
	{ "thread", read_thread_detail, list_thread_details },
	{ "stack", read_stack_detail, list_stack_details },
	{ "waits", read_stack_detail, list_wait_event_details },
	{ "metric", keep_unknown_detail, list_metric_details }, /* see is_metric_detail() */
	{ "frames", read_frames_detail, list_frames_details },
	{ "service", read_service_detail, list_service_details },
	{ "endpoint", read_endpoint_detail, list_endpoint_details },
	{ "request", read_request_detail, list_request_details },
	{ "cut-off", read_cut_off, list_cut_off },
	{ "name", read_name, NULL }, /* only plain lines need these, so their writer lists them */
};

bool keep_unknown_detail(const struct detail_input *input)
{
	AUTO_TEXT struct text text = {};

	text_add_json(&text, input->object);
	names_add(&input->details->others, (struct slice){ text.at, text.length });
	return true;
}

bool read_detail(struct profile *profile, enum side_index side, const json_t *object,
		 struct error *error)
{
	struct detail_input input = { profile, side, &profile->sides[side].details, object, error };
	const char *name = json_string_at(object, "type") ?: "";

	if (is_metric_detail(object) && !profile->metric_name)
		return read_metric_detail(&input);
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (!strcmp(name, types[i].name))
			return types[i].read(&input);
	return keep_unknown_detail(&input);
}

void list_details(const struct profile *profile, enum side_index side,
		  const struct detail_choice *choice, struct lines *lines_ret)
{
	const struct details *details = &profile->sides[side].details;
	struct detail_output output = { profile, side,
					details, details_common(details, id) ?: "",
					choice,	 lines_ret };

	types[0].list(&output);
	lines_sort_from(lines_ret, 0);

	size_t recordings = lines_ret->count;

	for (size_t i = 1; i < ARRAY_SIZE(types); i++)
		if (types[i].list)
			types[i].list(&output);
	for (size_t i = 1; i < names_limit(&details->others); i++)
		list_add(lines_ret, copy_string(names_text(&details->others, i)));
	lines_sort_from(lines_ret, recordings);
}

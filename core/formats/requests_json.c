#include "core/formats/requests_json.h"

#include <inttypes.h>

#include "core/formats/services_json.h"
#include "core/formats/stack_json.h"

static const char *const role_names[ENDPOINT_ROLE_COUNT] = { "served", "called" };

static void read_series(const json_t *object, struct time_series *series)
{
	const json_t *point;
	size_t index;

	time_series_coarsen(series, json_count_at(object, "step_s"));
	json_array_foreach(json_at(object, "series"), index, point)
		time_series_add(series, (struct series_point){
						json_count_value(json_array_get(point, 0)),
						json_count_value(json_array_get(point, 1)),
						json_count_value(json_array_get(point, 2)),
						json_count_value(json_array_get(point, 3)) });
}

static void set_series(json_t *object, const struct time_series *series)
{
	if (!series->count)
		return;

	json_t *points = json_array();

	list_for_each(point, series)
		json_array_append_new(points, json_pack("[oooo]", json_count(point->second),
							json_count(point->count),
							json_count(point->total_ns),
							json_count(point->queued_ns)));
	json_set_count(object, "step_s", time_series_step_seconds(series));
	json_object_set_new(object, "series", points);
}

bool read_endpoint_detail(const struct detail_input *input)
{
	const char *role = json_string_at(input->object, "role") ?: "";
	AUTO_FREE char *name = printable_copy(json_string_at(input->object, "name") ?: "");
	struct endpoint endpoint = { .lengths.has_fine_bins = true };

	while (endpoint.role < ENDPOINT_ROLE_COUNT && strcmp(role, role_names[endpoint.role]) != 0)
		endpoint.role++;
	if (endpoint.role == ENDPOINT_ROLE_COUNT || !*name)
		return keep_unknown_detail(input);
	for (const struct endpoint_key *key = endpoint_keys; key->name; key++)
		*endpoint_count(&endpoint, key) = json_count_at(input->object, key->name);
	read_lengths(input->object, &endpoint.lengths);
	endpoint.lengths.estimated = json_is_true(json_at(input->object, "estimated"));
	read_series(input->object, &endpoint.series);
	endpoint.service = service_id_at(input->object, "service");
	endpoint.callee = service_id_at(input->object, "callee");
	for (enum unfollowed why = UNFOLLOWED_REMOTE; why < UNFOLLOWED_COUNT; why++)
		if (!strcmp(json_string_at(input->object, "unfollowed") ?: "",
			    unfollowed_names[why]))
			endpoint.unfollowed = why;
	endpoint.name = copy_string(name);
	details_queue_endpoint(input->details, json_string_at(input->object, "id") ?: "", endpoint);
	return true;
}

/* Returns the size of its line. */
static size_t list_endpoint(struct lines *lines, const char *id, const struct endpoint *endpoint)
{
	json_t *object = must_have(json_pack("{ss ss ss ss}", "type", "endpoint", "id", id, "role",
					     role_names[endpoint->role], "name", endpoint->name));

	for (const struct endpoint_key *key = endpoint_keys; key->name; key++)
		if (*endpoint_count(endpoint, key))
			json_set_count(object, key->name, *endpoint_count(endpoint, key));
	set_lengths(object, &endpoint->lengths);
	if (endpoint->lengths.estimated)
		json_object_set_new(object, "estimated", json_true());
	set_series(object, &endpoint->series);
	set_service_id(object, "service", endpoint->service);
	set_service_id(object, "callee", endpoint->callee);
	if (endpoint->unfollowed)
		json_object_set_new(object, "unfollowed",
				    json_string(unfollowed_names[endpoint->unfollowed]));
	lines_add_json(lines, object);
	return strlen(*list_last(lines));
}

static int longest_first(const void *left, const void *right)
{
	const struct endpoint *a = left, *b = right;

	return COMPARE(add_saturated(b->total_ns, b->open_ns),
		       add_saturated(a->total_ns, a->open_ns))
		       ?: endpoint_compare(a, b);
}

/* Each peer's calls are summed over the recordings, and the peers with the least time go. */
static void list_calls_within(const struct detail_output *output, size_t room)
{
	CLEANUP(endpoints_free) struct endpoints sums = {};
	size_t bytes = 0;

	list_for_each(endpoint, &output->details->endpoints_by_recording) {
		struct endpoint calls = *endpoint;

		calls.recording = 0;
		if (calls.role == ENDPOINT_CALLED)
			endpoints_add(&sums, &calls);
	}
	list_sort(&sums, longest_first);
	for (size_t i = 0; i < sums.count && bytes < room; i++)
		bytes += list_endpoint(output->lines, output->id, &sums.at[i]);
}

void list_endpoint_details(const struct detail_output *output)
{
	size_t calls_room = output->choice ? output->choice->calls_room : 0;

	list_for_each(endpoint, &output->details->endpoints_by_recording)
		if (endpoint->role == ENDPOINT_SERVED || !calls_room)
			list_endpoint(output->lines,
				      names_text(&output->details->ids, endpoint->recording),
				      endpoint);
	if (calls_room)
		list_calls_within(output, calls_room);
}

bool read_request_detail(const struct detail_input *input)
{
	const json_t *object = input->object, *item;
	size_t index;

	if (!json_count_at(object, "latency_ns") || !json_string_at(object, "endpoint"))
		return keep_unknown_detail(input);

	struct kept_request request = {
		.recording = copy_string(json_string_at(object, "id") ?: ""),
		.endpoint = printable_copy(json_string_at(object, "endpoint")),
		.start_ns = json_count_at(object, "start_ns"),
		.latency_ns = json_count_at(object, "latency_ns"),
		.queued_ns = json_count_at(object, "queued_ns"),
		.tid = json_count_at(object, "tid"),
	};

	json_array_foreach(json_at(object, "waits"), index, item) {
		const char *key = json_string_value(json_array_get(item, 0));

		if (key && slice_is_hex(slice_of(key)))
			kept_request_add_wait(
				&request,
				(struct kept_wait){ strtoull(key, NULL, 16),
						    json_count_value(json_array_get(item, 1)),
						    json_count_value(json_array_get(item, 2)) });
	}
	kept_requests_add(&input->details->kept_requests, request);
	return true;
}

void list_request_details(const struct detail_output *output)
{
	list_for_each(request, &output->details->kept_requests) {
		json_t *waits = json_array();
		json_t *object = must_have(json_pack("{ss ss ss so}", "type", "request", "id",
						     request->recording, "endpoint",
						     request->endpoint, "waits", waits));

		list_for_each(wait, &request->waits)
			json_array_append_new(
				waits,
				json_pack("[ooo*]", json_sprintf("%016" PRIx64, wait->key),
					  json_count(wait->ns),
					  wait->start_ns ? json_count(wait->start_ns) : NULL));
		json_set_count(object, "start_ns", request->start_ns);
		json_set_count(object, "latency_ns", request->latency_ns);
		json_set_count(object, "queued_ns", request->queued_ns);
		json_set_count(object, "tid", request->tid);
		lines_add_json(output->lines, object);
	}
}

#include "core/formats/requests_json.h"

#include "core/formats/stack_json.h"

static const char *const role_names[ENDPOINT_ROLE_COUNT] = { "served", "called" };

bool read_endpoint_detail(const struct detail_input *input)
{
	const char *role = json_string_at(input->object, "role") ?: "";
	AUTO_FREE char *name = printable_copy(json_string_at(input->object, "name") ?: "");
	struct endpoint endpoint = { .name = name };

	while (endpoint.role < ENDPOINT_ROLE_COUNT && strcmp(role, role_names[endpoint.role]) != 0)
		endpoint.role++;
	if (endpoint.role == ENDPOINT_ROLE_COUNT || !*name)
		return keep_unknown_detail(input);
	for (const struct endpoint_key *key = endpoint_keys; key->name; key++)
		*endpoint_count(&endpoint, key) = json_count_at(input->object, key->name);
	read_lengths(input->object, &endpoint.lengths);
	details_add_endpoint(input->details, json_string_at(input->object, "id") ?: "", endpoint);
	stats_free(&endpoint.lengths);
	return true;
}

void list_endpoint_details(const struct detail_output *output)
{
	list_for_each(endpoint, &output->details->endpoints_by_recording) {
		const char *id = names_text(&output->details->ids, endpoint->recording);
		json_t *object =
			must_have(json_pack("{ss ss ss ss}", "type", "endpoint", "id", id, "role",
					    role_names[endpoint->role], "name", endpoint->name));

		for (const struct endpoint_key *key = endpoint_keys; key->name; key++)
			if (*endpoint_count(endpoint, key))
				json_set_count(object, key->name, *endpoint_count(endpoint, key));
		set_lengths(object, &endpoint->lengths);
		lines_add_json(output->lines, object);
	}
}

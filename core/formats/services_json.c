#include "core/formats/services_json.h"

#include <inttypes.h>

uint32_t service_id_at(const json_t *object, const char *key)
{
	const char *id = json_string_at(object, key);

	return id && strlen(id) == 8 && slice_is_hex(slice_of(id)) ? strtoul(id, NULL, 16) : 0;
}

void set_service_id(json_t *object, const char *key, uint32_t id)
{
	if (id)
		json_object_set_new(object, key, json_sprintf("%08" PRIx32, id));
}

bool read_service_detail(const struct detail_input *input)
{
	const json_t *object = input->object, *pid, *session;
	size_t index;
	struct service service = {
		.id = service_id_at(object, "service"),
		.is_job = json_is_true(json_at(object, "job")),
		.workers = json_count_at(object, "workers"),
		.running_ns = json_count_at(object, "running_ns"),
		.serving_running_ns = json_count_at(object, "serving_running_ns"),
		.unserved_clients = json_count_at(object, "unserved_clients"),
		.ending = { json_count_at(object, "exit_signal"),
			    json_count_at(object, "exit_status"),
			    json_count_at(object, "exit_after_ns") },
		.overflows = json_count_at(object, "overflows"),
		.backlog = json_count_at(object, "backlog"),
		.is_followed = json_is_true(json_at(object, "followed")),
		.traced_ns = json_count_at(object, "traced_ns"),
		.other_requests = json_count_at(object, "other_requests"),
	};

	if (!service.id)
		return keep_unknown_detail(input);
	service.program = printable_copy(json_string_at(object, "program") ?: "");
	json_array_foreach(json_at(object, "pids"), index, pid)
		service_add_pid(&service, json_count_value(pid));
	json_array_foreach(json_at(object, "sessions"), index, session)
		service_add_session(&service,
				    (struct client_session){
					    (char *)json_string_at(session, "client"),
					    (char *)json_string_at(session, "in_transaction") });
	details_add_service(input->details, json_string_at(object, "id") ?: "", &service);
	service_free(&service);
	return true;
}

static void set_ending(json_t *object, struct ending ending)
{
	if (!ending_is_set(ending))
		return;
	json_set_count(object, ending.signal ? "exit_signal" : "exit_status",
		       ending.signal ?: ending.status);
	json_set_count(object, "exit_after_ns", ending.after_ns);
}

static void set_clients(json_t *object, const struct service *service)
{
	if (service->overflows) {
		json_set_count(object, "overflows", service->overflows);
		json_set_count(object, "backlog", service->backlog);
	}
	if (service->sessions.count)
		json_object_set_new(object, "sessions", json_array());
	list_for_each(session, &service->sessions)
		json_array_append_new(json_object_get(object, "sessions"),
				      json_pack("{ss* ss*}", "client", session->client,
						"in_transaction", session->server));
	if (!service->is_followed)
		return;
	json_object_set_new(object, "followed", json_true());
	json_set_count(object, "traced_ns", service->traced_ns);
	json_set_count(object, "other_requests", service->other_requests);
}

void list_service_details(const struct detail_output *output)
{
	list_for_each(service, &output->details->services) {
		json_t *pids = json_array();
		json_t *object = must_have(json_pack("{ss ss ss sb so}", "type", "service", "id",
						     output->id, "program", service->program, "job",
						     service->is_job, "pids", pids));

		list_for_each(pid, &service->pids)
			json_array_append_new(pids, json_count(*pid));
		set_service_id(object, "service", service->id);
		json_set_count(object, "workers", service->workers);
		json_set_count(object, "running_ns", service->running_ns);
		json_set_count(object, "serving_running_ns", service->serving_running_ns);
		json_set_count(object, "unserved_clients", service->unserved_clients);
		set_ending(object, service->ending);
		set_clients(object, service);
		lines_add_json(output->lines, object);
	}
}

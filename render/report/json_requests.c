#include "render/report/json_requests.h"

#include "core/analysis/account/single_requests.h"
#include "core/formats/services_json.h"
#include "render/wording/uncounted.h"

static json_t *exchanges_json(const struct endpoint *endpoint)
{
	const struct wait_stats *lengths = &endpoint->lengths;

	return json_pack(
		"{so* so so so so so so so so}", "estimated",
		lengths->estimated ? json_true() : NULL, "count", json_count(lengths->count),
		"mean_ns", json_count(endpoint->total_ns / MAX(lengths->count, 1)), "median_ns",
		json_count(stats_quantile(lengths, 0.5)), "p99_ns",
		json_count(stats_quantile(lengths, 0.99)), "open", json_count(endpoint->open),
		"unanswered", json_count(endpoint->unanswered), "unanswered_mean_ns",
		json_count(endpoint->unanswered_ns / MAX(endpoint->unanswered, 1)), "errors",
		json_count(endpoint->errors));
}

static json_t *parts_json(const struct account *requests)
{
	static const char *const kinds[] = { "queued",	 "running",	  "waiting",
					     "upstream", "behind-others", "unexplained",
					     "other",	 "upload",	  "held-back" };
	json_t *parts = json_array();

	list_for_each(part, &requests->parts)
		json_array_append_new(
			parts,
			json_pack("{ss ss* ss* sf}", "kind", kinds[part->kind], "reason",
				  part->kind == PART_WAITING ? reason_name(part->reason) : NULL,
				  "peer", part->peer, "share", part->ns / requests->whole_ns));
	return parts;
}

static json_t *series_json(const struct time_series *series)
{
	json_t *array = json_array();

	list_for_each(point, series) {
		uint64_t count = MAX(point->count, 1);

		json_array_append_new(
			array, json_pack("{so so so so}", "start_s", json_count(point->second),
					 "count", json_count(point->count), "mean_ns",
					 json_count(point->total_ns / count), "queued_mean_ns",
					 json_count(point->queued_ns / count)));
	}
	return array;
}

json_t *requests_json(const struct account *requests)
{
	const struct endpoint *served = &requests->served;
	json_t *object = exchanges_json(served);

	json_set_count(object, "connections", served->connections);
	json_set_count(object, "accept_queue_mean_ns",
		       served->connections_queued_ns / MAX(served->connections, 1));
	json_set_count(object, "streams", served->uncounted[UNCOUNTED_FOR_STREAM]);
	json_object_set_new(object, "parts", parts_json(requests));
	if (served->series.count) {
		json_set_count(object, "step_s", time_series_step_seconds(&served->series));
		json_object_set_new(object, "series", series_json(&served->series));
	}
	return object;
}

json_t *services_json(const struct accounts *accounts, bool of_followed)
{
	json_t *array = json_array();

	list_for_each(account, accounts) {
		const struct service *service = &account->service;

		if (!service->id || service->is_followed != of_followed)
			continue;

		json_t *pids = json_array();
		json_t *object = json_pack("{ss sb so so so}", "program", service->program, "job",
					   service->is_job, "pids", pids, "workers",
					   json_count(service->workers), "running_ns",
					   json_count(service->running_ns));

		set_service_id(object, "id", service->id);
		list_for_each(pid, &service->pids)
			json_array_append_new(pids, json_count(*pid));
		if (service->overflows)
			json_set_count(object, "overflows", service->overflows);
		if (service->is_followed)
			json_set_count(object, "other_requests", service->other_requests);
		if (account->port)
			json_object_set_new(object, "endpoint", json_string(account->port));
		if (requests_exist(account))
			json_object_set_new(object, "requests", requests_json(account));
		if (service->is_job)
			json_object_set_new(object, "parts", parts_json(account));
		json_array_append_new(array, object);
	}
	return array;
}

json_t *link_json(const struct link *link)
{
	static const char *const delays[DELAY_COUNT] = { NULL,		"connecting", "round-trips",
							 "retransmits", "nagle",      "peers-nagle",
							 "full-window" };
	json_t *object = json_pack("{ss sf ss* ss*}", "peer", link->peer, "network_share",
				   link->delay_share, "network", delays[link->delay], "unfollowed",
				   unfollowed_names[link->unfollowed]);

	if (link->mean_ns >= 1)
		json_set_count(object, "call_mean_ns", (uint64_t)link->mean_ns);
	return object;
}

json_t *endpoints_json(const struct endpoints *endpoints)
{
	json_t *array = json_array();

	list_for_each(endpoint, endpoints) {
		json_t *object = exchanges_json(endpoint);

		json_object_set_new(object, "name", json_string(endpoint->name));
		json_object_set_new(object, "served",
				    json_boolean(endpoint->role == ENDPOINT_SERVED));
		if (why_uncounted(endpoint))
			json_object_set_new(object, "uncounted",
					    json_string(why_uncounted(endpoint)));
		json_array_append_new(array, object);
	}
	return array;
}

static const char *name_if_any(const struct profile *profile, uint32_t name)
{
	return name ? profile_true_name(profile, name) : NULL;
}

static json_t *single_request_json(const struct profile *profile,
				   const struct single_request *request)
{
	const struct kept_request *kept = request->kept;
	json_t *waits = json_array();

	list_for_each(wait, &request->waits)
		json_array_append_new(
			waits,
			json_pack("{ss ss* ss* so so*}", "reason", reason_name(wait->reason),
				  "function", name_if_any(profile, wait->function), "callee",
				  name_if_any(profile, wait->callee), "ns", json_count(wait->ns),
				  "start_ns", wait->start_ns ? json_count(wait->start_ns) : NULL));
	return json_pack("{ss so so so ss* so}", "endpoint", kept->endpoint, "start_ns",
			 json_count(kept->start_ns), "latency_ns", json_count(kept->latency_ns),
			 "queued_ns", json_count(kept->queued_ns), "handler",
			 name_if_any(profile, request->handler), "waits", waits);
}

json_t *single_requests_json(const struct waits *waits)
{
	CLEANUP(single_requests_free) struct single_requests requests;
	json_t *array = json_array();

	list_single_requests(&requests, waits);
	list_for_each(request, &requests)
		json_array_append_new(array, single_request_json(waits->profile, request));
	return array;
}

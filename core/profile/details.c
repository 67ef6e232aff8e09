#include "core/profile/details.h"

#include "core/util/time_of_day.h"

void details_drop_recordings(struct details *details)
{
	list_for_each(recording, &details->recordings)
		recording_free(recording);
	details->recordings.count = 0;
	hashmap_free(&details->recording_of_hash);
	hashmap_free(&details->recording_of_id);
}

void details_drop_threads(struct details *details)
{
	list_for_each(thread, &details->threads)
		thread_detail_free(thread);
	details->threads.count = 0;
	hashmap_free(&details->known_threads);
}

void details_drop_services_by_recording(struct details *details)
{
	list_for_each(services, &details->services_by_recording)
		services_free(services);
	details->services_by_recording.count = 0;
}

void details_free(struct details *details)
{
	list_for_each(detail, &details->stacks)
		stats_free(&detail->stats);
	details_drop_recordings(details);
	details_drop_threads(details);
	free(details->stacks.at);
	free(details->recordings.at);
	free(details->threads.at);
	frame_infos_free(&details->frames);
	services_free(&details->services);
	details_drop_services_by_recording(details);
	free(details->services_by_recording.at);
	endpoints_free(&details->endpoints);
	endpoints_free(&details->endpoints_by_recording);
	endpoints_free(&details->queued_endpoints);
	kept_requests_free(&details->kept_requests);
	names_free(&details->ids);
	names_free(&details->others);
	*details = (struct details){};
}

void details_add_recording(struct details *details, struct recording recording)
{
	uint64_t hash = recording_hash(&recording), id = hash_string(FNV_START, recording.id ?: "");
	uint32_t known = hashmap_get(&details->recording_of_hash, hash);

	/* The known one may have been given a label since. */
	if (known && recording_hash(&details->recordings.at[known - 1]) == hash) {
		recording_free(&recording);
		return;
	}
	list_add(&details->recordings, recording);
	hashmap_set(&details->recording_of_hash, hash, details->recordings.count);
	if (!hashmap_get(&details->recording_of_id, id))
		hashmap_set(&details->recording_of_id, id, details->recordings.count);
}

const struct recording *details_recording(const struct details *details, const char *id)
{
	uint32_t number = hashmap_get(&details->recording_of_id, hash_string(FNV_START, id));

	return number ? &details->recordings.at[number - 1] : NULL;
}

void details_add_thread(struct details *details, struct thread_detail thread)
{
	uint64_t hash = thread_detail_hash(&thread);

	if (hashmap_get(&details->known_threads, hash)) {
		thread_detail_free(&thread);
		return;
	}
	list_add(&details->threads, thread);
	hashmap_set(&details->known_threads, hash, true);
}

void details_set_frame_info(struct details *details, struct slice frame, struct frame_info info)
{
	frame_infos_set(&details->frames, frame_key(frame), info);
}

struct frame_info details_frame_info(const struct details *details, struct slice frame)
{
	return details->frames.list.count ? frame_infos_get(&details->frames, frame_key(frame))
					  : (struct frame_info){};
}

void details_add_stack(struct details *details, const char *id, struct stack_detail detail)
{
	detail.recording = names_add(&details->ids, slice_of(id));
	list_add(&details->stacks, detail);
}

void details_add_service(struct details *details, const char *id, const struct service *service)
{
	uint32_t number = names_add(&details->ids, slice_of(id));

	while (details->services_by_recording.count <= number)
		list_add(&details->services_by_recording, (struct services){});
	services_add(&details->services_by_recording.at[number], service);
	services_add(&details->services, service);
}

const struct services *details_services_of(const struct details *details, const char *id)
{
	uint32_t number = names_find(&details->ids, slice_of(id));

	if (!number || number >= details->services_by_recording.count ||
	    !details->services_by_recording.at[number].count)
		return NULL;
	return &details->services_by_recording.at[number];
}

void details_add_endpoint(struct details *details, const char *id, struct endpoint endpoint)
{
	endpoint.recording = names_add(&details->ids, slice_of(id));
	endpoints_add(&details->endpoints_by_recording, &endpoint);
	endpoint.recording = endpoint.service = 0;
	endpoints_add(&details->endpoints, &endpoint);
}

void details_queue_endpoint(struct details *details, const char *id, struct endpoint endpoint)
{
	endpoint.recording = names_add(&details->ids, slice_of(id));
	list_add(&details->queued_endpoints, endpoint);
}

void details_add_queued_endpoints(struct details *details)
{
	if (!details->queued_endpoints.count)
		return;

	CLEANUP(endpoints_free) struct endpoints all = details_take_endpoints(details);

	list_for_each(endpoint, &details->queued_endpoints)
		list_add(&all, *endpoint);
	details->queued_endpoints.count = 0;
	list_sort(&all, endpoint_compare);
	list_for_each(endpoint, &all)
		details_add_endpoint(details, names_text(&details->ids, endpoint->recording),
				     *endpoint);
}

struct endpoint details_served(const struct details *details)
{
	struct endpoint served = {};

	list_for_each(recording, &details->recordings)
		if (recording->range.present)
			return served;
	list_for_each(endpoint, &details->endpoints)
		if (endpoint->role == ENDPOINT_SERVED)
			endpoint_merge(&served, endpoint);
	return served;
}

struct endpoints details_take_endpoints(struct details *details)
{
	struct endpoints taken = details->endpoints_by_recording;

	endpoints_free(&details->endpoints);
	details->endpoints_by_recording = (struct endpoints){};
	return taken;
}

struct stack_detail stack_detail_copy(const struct stack_detail *detail)
{
	struct stack_detail copy = *detail;

	copy.stats = (struct wait_stats){};
	stats_merge(&copy.stats, &detail->stats);
	return copy;
}

void details_copy_objects(struct details *into, const struct details *from)
{
	list_for_each(recording, &from->recordings)
		details_add_recording(into, recording_copy(recording));
	list_for_each(thread, &from->threads)
		details_add_thread(into, thread_detail_copy(thread));
	list_for_each(service, &from->services)
		services_add(&into->services, service);
	frame_infos_merge(&into->frames, &from->frames);
	into->selection = from->selection;
	list_for_each(endpoint, &from->endpoints_by_recording)
		details_add_endpoint(into, names_text(&from->ids, endpoint->recording), *endpoint);
	list_for_each(request, &from->kept_requests)
		kept_requests_add(&into->kept_requests, kept_request_copy(request));
	for (size_t i = 1; i < names_limit(&from->others); i++)
		names_add(&into->others, names_slice(&from->others, i));
}

static bool is_counted(const struct stack_detail *detail)
{
	return detail->stats.count || detail->stats.events.count;
}

static int compare_identity(const struct stack_detail *a, const struct stack_detail *b,
			    const struct names *ids)
{
	return COMPARE(a->node, b->node)	      ?:
		       COMPARE(a->reason, b->reason)  ?:
		       COMPARE(a->kind, b->kind)      ?: COMPARE(a->evidence, b->evidence) ?:
		       COMPARE(a->service, b->service) ?:
		       COMPARE((unsigned char)a->state, (unsigned char)b->state) ?:
		       COMPARE(is_counted(a), is_counted(b)) ?:
		       COMPARE(a->recorded_key, b->recorded_key) ?:
		       strcmp(names_text(ids, a->recording), names_text(ids, b->recording));
}

static int compare_stacks(const void *left, const void *right, void *ids)
{
	const struct stack_detail *a = left, *b = right;

	/* Merging rounds, so its order must not depend on the order of the input. */
	return compare_identity(a, b, ids) ?: COMPARE(a->key, b->key) ?: COMPARE(a->weight, b->weight);
}

void details_tidy(struct details *details)
{
	size_t kept = 0;

	if (details->stacks.count > 1)
		qsort_r(details->stacks.at, details->stacks.count, sizeof(*details->stacks.at),
			compare_stacks, &details->ids);
	list_for_each(detail, &details->stacks) {
		struct stack_detail *last = kept ? &details->stacks.at[kept - 1] : NULL;

		if (!detail->node) {
			stats_free(&detail->stats);
		} else if (last && !compare_identity(last, detail, &details->ids)) {
			last->weight = add_saturated(last->weight, detail->weight);
			stats_merge(&last->stats, &detail->stats);
			stats_free(&detail->stats);
		} else {
			details->stacks.at[kept++] = *detail;
		}
	}
	details->stacks.count = kept;
}

bool details_have_evidence(const struct details *details, uint32_t evidence)
{
	list_for_each(detail, &details->stacks)
		if (detail->evidence & evidence)
			return true;
	return false;
}

static int compare_ranges(const void *a, const void *b)
{
	return COMPARE(((const struct time_range *)a)->start,
		       ((const struct time_range *)b)->start);
}

uint64_t details_start_ns(const struct details *details)
{
	uint64_t start_ns = details->recordings.count ? UINT64_MAX : 0;

	list_for_each(recording, &details->recordings)
		start_ns = MIN(start_ns, recording->start_ns);
	return start_ns;
}

uint64_t details_end_ns(const struct details *details)
{
	uint64_t end_ns = 0;

	list_for_each(recording, &details->recordings)
		end_ns = MAX(end_ns, recording_end_ns(recording));
	return end_ns;
}

bool details_span_days(const struct details *details)
{
	uint64_t start_ns = details_start_ns(details);

	return start_ns && !is_same_day(start_ns, details_end_ns(details));
}

uint64_t details_duration_ns(const struct details *details)
{
	AUTO_FREE LIST(struct time_range) ranges = {};
	uint64_t duration = 0, covered_to = 0;

	list_for_each(recording, &details->recordings) {
		if (!recording->duration_ns)
			return 0;
		list_add(&ranges,
			 (struct time_range){ recording->start_ns, recording_end_ns(recording) });
	}
	list_sort(&ranges, compare_ranges);
	list_for_each(range, &ranges) {
		if (range->end > covered_to) {
			duration += range->end - MAX(range->start, covered_to);
			covered_to = range->end;
		}
	}
	return duration;
}

uint64_t details_sum_at(const struct details *details, size_t offset)
{
	uint64_t sum = 0;

	list_for_each(recording, &details->recordings)
		sum = add_saturated(sum, *(const uint64_t *)((char *)recording + offset));
	return sum;
}

const char *details_common_at(const struct details *details, size_t offset)
{
	const char *common = NULL;

	list_for_each(recording, &details->recordings) {
		const char *value = *(char **)((char *)recording + offset);

		if (value && common && strcmp(value, common) != 0)
			return NULL;
		common = value ?: common;
	}
	return common;
}

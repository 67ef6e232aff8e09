#include "core/formats/stack_json.h"

#include <inttypes.h>

#include "core/formats/services_json.h"
#include "core/formats/wait_events.h"

enum {
	/* Keeps a line under 1 MB. */
	MAX_LISTED_THREADS = 65536,
	MAX_LISTED_CAUSES = 12, /* of each kind */
};

static const char *const kind_names[] = { "stall", "idle", "idle-guessed", "woken", "", "running" };

/* To add a count to a stack's detail, add a row here and merge it in stats_merge(). */
static const struct count_key {
	const char *name;
	size_t offset;
	bool written_if_zero;
} count_keys[] = {
	{ "count", offsetof(struct wait_stats, count), true },
	{ "longest_ns", offsetof(struct wait_stats, longest_ns), true },
	{ "run_queue_ns", offsetof(struct wait_stats, run_queue_ns) },
};

static uint64_t *count_in(const struct wait_stats *stats, const struct count_key *key)
{
	return (uint64_t *)((char *)stats + key->offset);
}

static uint64_t read_holder_stack(const char *spelled)
{
	if (!strcmp(spelled, "running"))
		return HOLDER_RUNNING;
	return slice_is_hex(slice_of(spelled)) ? strtoull(spelled, NULL, 16) : HOLDER_UNKNOWN;
}

static void read_causes(const json_t *array, struct causes *causes)
{
	const json_t *item;
	size_t index;

	json_array_foreach(array, index, item) {
		const char *kind = json_string_value(json_array_get(item, 0)) ?: "";
		AUTO_FREE char *name =
			printable_copy(json_string_value(json_array_get(item, 1)) ?: "");

		for (enum cause_kind known = 0; *name && known < CAUSE_COUNT; known++)
			if (!strcmp(kind, cause_kind_names[known]))
				causes_add_copy(
					causes,
					&(struct cause){
						known, name,
						json_count_value(json_array_get(item, 2)),
						read_holder_stack(
							json_string_value(json_array_get(item, 3))
								?: "") });
	}
}

static uint32_t read_evidence(const json_t *array)
{
	const json_t *item;
	size_t index;
	uint32_t evidence = 0;

	json_array_foreach(array, index, item)
		for (unsigned bit = 0; bit < EVIDENCE_BITS; bit++)
			evidence |= !strcmp(json_string_value(item) ?: "", evidence_names[bit])
				    << bit;
	return evidence;
}

void set_evidence(json_t *object, uint32_t evidence)
{
	AUTO_JSON json_t *array = json_array();

	for (unsigned bit = 0; bit < EVIDENCE_BITS; bit++)
		if (evidence >> bit & 1)
			json_array_append_new(array, json_string(evidence_names[bit]));
	if (evidence)
		json_object_set(object, "evidence", array);
}

void read_lengths(const json_t *object, struct wait_stats *stats)
{
	const json_t *item;
	size_t index;

	for (size_t i = 0; i < ARRAY_SIZE(count_keys); i++)
		*count_in(stats, &count_keys[i]) = json_count_at(object, count_keys[i].name);
	json_array_foreach(json_at(object, "histogram"), index, item)
		stats_add_bin(stats,
			      (struct length_bin){ json_count_value(json_array_get(item, 0)),
						   json_count_value(json_array_get(item, 1)) });
}

/* Fills all but the weight and the recording. Returns false if the object is no stack of ours. */
static bool stack_detail_from_json(const json_t *object, struct stack_detail *detail_ret)
{
	const char *key = json_string_at(object, "key"), *state = json_string_at(object, "state");
	const char *reason = json_string_at(object, "reason"),
		   *kind = json_string_at(object, "kind");
	enum reason parsed = REASON_OTHER;
	const json_t *item;
	size_t index;

	/* Another metric's stack that lacks its frames is kept, like an unknown type. */
	if (!key || strlen(key) != 16 || !slice_is_hex(slice_of(key)) || json_at(object, "metric"))
		return false;
	if (reason)
		reason_parse(slice_of(reason), &parsed);
	*detail_ret = (struct stack_detail){
		.key = strtoull(key, NULL, 16),
		.recorded_key = strtoull(json_string_at(object, "recorded_key") ?: "", NULL, 16),
		.state = (char)(state && state[0] >= '?' && state[0] <= 'Z' ? state[0] : 0),
		.reason = parsed,
		.kind = KIND_UNDECIDED,
		.evidence = read_evidence(json_at(object, "evidence")),
		.service = service_id_at(object, "service"),
		.stats.estimated = json_is_true(json_at(object, "estimated")),
	};
	read_lengths(object, &detail_ret->stats);
	for (size_t i = 0; kind && i < ARRAY_SIZE(kind_names); i++)
		if (!strcmp(kind, kind_names[i]))
			detail_ret->kind = i;

	json_array_foreach(json_at(object, "threads"), index, item)
		stats_add_thread(&detail_ret->stats, json_count_value(item));
	json_array_foreach(json_at(object, "by_latency"), index, item)
		stats_add_latency_part(
			&detail_ret->stats,
			(struct latency_part){ json_count_value(json_array_get(item, 0)),
					       json_count_value(json_array_get(item, 1)),
					       json_count_value(json_array_get(item, 2)),
					       json_count_value(json_array_get(item, 3)) });
	read_causes(json_at(object, "causes"), &detail_ret->stats.causes);
	wait_events_from_json(object, &detail_ret->stats);
	return true;
}

static json_t *latency_part_json(const struct latency_part *part)
{
	json_t *array = json_pack("[oo]", json_count(part->latency_ns), json_count(part->ns));

	if (part->requests)
		json_array_append_new(array, json_count(part->requests));
	if (part->requests && part->total_latency_ns)
		json_array_append_new(array, json_count(part->total_latency_ns));
	return array;
}

static json_t *cause_json(const struct cause *cause)
{
	json_t *array = json_pack("[sso]", cause_kind_names[cause->kind], cause->name,
				  json_count(cause->amount));

	if (cause->stack)
		json_array_append_new(array, cause->stack == HOLDER_RUNNING
						     ? json_string("running")
						     : json_sprintf("%016" PRIx64, cause->stack));
	return array;
}

static json_t *causes_json(const struct causes *causes)
{
	const struct cause *listed[MAX_LISTED_CAUSES];
	json_t *array = json_array();

	for (enum cause_kind kind = 0; kind < CAUSE_COUNT; kind++)
		for (size_t i = 0, count = causes_heaviest(causes, kind, listed, MAX_LISTED_CAUSES);
		     i < count; i++)
			json_array_append_new(array, cause_json(listed[i]));
	return array;
}

void set_lengths(json_t *object, const struct wait_stats *stats)
{
	json_t *histogram = json_array();

	list_for_each(bin, &stats->histogram)
		json_array_append_new(histogram, json_pack("[oo]", json_count(bin->mean_ns),
							   json_count(bin->count)));

	for (const struct count_key *key = count_keys; key < count_keys + ARRAY_SIZE(count_keys);
	     key++)
		if (key->written_if_zero || *count_in(stats, key))
			json_set_count(object, key->name, *count_in(stats, key));
	json_object_set_new(object, "histogram", histogram);
}

static void add_stats(json_t *object, const struct wait_stats *stats)
{
	json_t *threads = json_array();

	for (size_t i = 0; i < MIN(stats->tids.count, MAX_LISTED_THREADS); i++)
		json_array_append_new(threads, json_count(stats->tids.at[i]));
	set_lengths(object, stats);
	json_object_set_new(object, "threads", threads);
	if (stats->by_latency.count)
		json_object_set_new(object, "by_latency", json_array());
	list_for_each(part, &stats->by_latency)
		json_array_append_new(json_object_get(object, "by_latency"),
				      latency_part_json(part));
	if (stats->causes.count)
		json_object_set_new(object, "causes", causes_json(&stats->causes));
	if (stats->estimated)
		json_object_set_new(object, "estimated", json_true());
}

json_t *stack_detail_to_json(const struct details *details, const struct stack_detail *detail,
			     unsigned decimals)
{
	json_t *weight = json_weight(detail->weight, decimals);
	json_t *object = must_have(json_pack("{ss ss so so ss}", "type", "stack", "id",
					     names_text(&details->ids, detail->recording), "key",
					     json_sprintf("%016" PRIx64, detail->key), "weight",
					     weight, "reason", reason_name(detail->reason)));

	/* Holders go on naming a stack by its first key, after a comparison has renamed its frames.
	 */
	if (detail->recorded_key && detail->recorded_key != detail->key)
		json_object_set_new(object, "recorded_key",
				    json_sprintf("%016" PRIx64, detail->recorded_key));
	if (detail->state)
		json_object_set_new(object, "state", json_stringn(&detail->state, 1));
	if (detail->kind != KIND_UNDECIDED)
		json_object_set_new(object, "kind", json_string(kind_names[detail->kind]));
	set_evidence(object, detail->evidence);
	set_service_id(object, "service", detail->service);
	if (detail->stats.count || detail->stats.estimated)
		add_stats(object, &detail->stats);
	return object;
}

bool read_stack_detail(const struct detail_input *input)
{
	struct decimal weight = json_weight_at(input->object, "weight");
	struct stack_detail detail;

	if (!stack_detail_from_json(input->object, &detail))
		return keep_unknown_detail(input);
	if (!profile_align_decimals(input->profile, &weight, input->error)) {
		stats_free(&detail.stats);
		return false;
	}
	detail.weight = weight.digits;
	details_add_stack(input->details, json_string_at(input->object, "id") ?: "", detail);
	return true;
}

void list_stack_details(const struct detail_output *output)
{
	const struct details *details = output->details;
	const bool *wanted = output->choice->wanted;
	/* A picture has a renamed wait at its new node, and plain lines have it at its key. */
	AUTO_FREE uint64_t *keys = wanted && output->profile->is_comparison
					   ? profile_stack_keys(output->profile)
					   : NULL;

	list_for_each(detail, &details->stacks) {
		struct stack_detail listed = *detail;

		listed.key = keys ? keys[detail->node] : detail->key;
		if ((!wanted || wanted[detail - details->stacks.at]) &&
		    (detail->weight || detail->stats.count))
			lines_add_json(
				output->lines,
				stack_detail_to_json(details, &listed, output->profile->decimals));
	}
}

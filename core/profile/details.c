#include "core/profile/details.h"
#include "core/formats/wait_events.h"

#include <inttypes.h>

enum {
	/* Keeps a line under 1 MB. */
	MAX_LISTED_THREADS = 65536,
	MAX_LISTED_CAUSES = 12, /* of each kind */
};

static const char *const kind_names[] = { "stall", "idle", "idle-guessed", "woken", "", "running" };

void details_free(struct details *details)
{
	list_for_each(detail, &details->stacks)
		stats_free(&detail->stats);
	list_for_each(recording, &details->recordings)
		json_decref(*recording);
	free(details->stacks.at);
	free(details->recordings.at);
	names_free(&details->ids);
	names_free(&details->others);
	*details = (struct details){};
}

void details_add_object(struct details *details, json_t *object)
{
	const char *type = json_string_at(object, "type");

	if (type && !strcmp(type, "recording")) {
		list_for_each(known, &details->recordings) {
			if (json_equal(*known, object)) {
				json_decref(object);
				return;
			}
		}
		list_add(&details->recordings, object);
		return;
	}

	AUTO_TEXT struct text text = {};

	text_add_json(&text, object);
	names_add(&details->others, (struct slice){ text.at, text.length });
	json_decref(object);
}

void details_add_stack(struct details *details, const char *id, struct stack_detail detail)
{
	detail.recording = names_add(&details->ids, slice_of(id));
	list_add(&details->stacks, detail);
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
		details_add_object(into, json_incref(*recording));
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
		       COMPARE(a->kind, b->kind)      ?:
		       COMPARE(a->state, b->state)    ?:
		       COMPARE(is_counted(a), is_counted(b)) ?:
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

static uint64_t count_of(const json_t *value)
{
	return json_integer_value(value) > 0 ? json_integer_value(value) : 0;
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
				causes_add(causes, known, name, count_of(json_array_get(item, 2)));
	}
}

bool stack_detail_from_json(const json_t *object, struct stack_detail *detail_ret)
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
		.state = (char)(state && state[0] >= '?' && state[0] <= 'Z' ? state[0] : 0),
		.reason = parsed,
		.kind = KIND_UNDECIDED,
		.stats.count = json_count_at(object, "count"),
		.stats.longest_ns = json_count_at(object, "longest_ns"),
		.stats.run_queue_ns = json_count_at(object, "run_queue_ns"),
		.stats.estimated = json_is_true(json_at(object, "estimated")),
	};
	for (size_t i = 0; kind && i < ARRAY_SIZE(kind_names); i++)
		if (!strcmp(kind, kind_names[i]))
			detail_ret->kind = i;
	json_array_foreach(json_at(object, "histogram"), index, item)
		stats_add_bin(&detail_ret->stats,
			      (struct length_bin){ count_of(json_array_get(item, 0)),
						   count_of(json_array_get(item, 1)) });
	json_array_foreach(json_at(object, "threads"), index, item)
		stats_add_thread(&detail_ret->stats, count_of(item));
	read_causes(json_at(object, "causes"), &detail_ret->stats.causes);
	wait_events_from_json(object, &detail_ret->stats);
	return true;
}

static json_t *causes_json(const struct causes *causes)
{
	const struct cause *listed[MAX_LISTED_CAUSES];
	json_t *array = json_array();

	for (enum cause_kind kind = 0; kind < CAUSE_COUNT; kind++)
		for (size_t i = 0, count = causes_heaviest(causes, kind, listed, MAX_LISTED_CAUSES);
		     i < count; i++)
			json_array_append_new(array, json_pack("[sso]", cause_kind_names[kind],
							       listed[i]->name,
							       json_count(listed[i]->amount)));
	return array;
}

static void add_stats(json_t *object, const struct wait_stats *stats)
{
	json_t *histogram = json_array(), *threads = json_array();

	list_for_each(bin, &stats->histogram)
		json_array_append_new(histogram, json_pack("[oo]", json_count(bin->mean_ns),
							   json_count(bin->count)));
	for (size_t i = 0; i < MIN(stats->tids.count, MAX_LISTED_THREADS); i++)
		json_array_append_new(threads, json_count(stats->tids.at[i]));
	json_object_set_new(object, "count", json_count(stats->count));
	json_object_set_new(object, "longest_ns", json_count(stats->longest_ns));
	json_object_set_new(object, "histogram", histogram);
	json_object_set_new(object, "threads", threads);
	if (stats->run_queue_ns)
		json_object_set_new(object, "run_queue_ns", json_count(stats->run_queue_ns));
	if (stats->causes.count)
		json_object_set_new(object, "causes", causes_json(&stats->causes));
	if (stats->estimated)
		json_object_set_new(object, "estimated", json_true());
}

json_t *json_weight(uint64_t weight, unsigned decimals)
{
	return decimals || weight > INT64_MAX ? json_string(format_decimal(weight, decimals).text)
					      : json_count(weight);
}

json_t *stack_detail_to_json(const struct details *details, const struct stack_detail *detail,
			     unsigned decimals)
{
	json_t *weight = json_weight(detail->weight, decimals);
	json_t *object = must_have(json_pack("{ss ss so so ss}", "type", "stack", "id",
					     names_text(&details->ids, detail->recording), "key",
					     json_sprintf("%016" PRIx64, detail->key), "weight",
					     weight, "reason", reason_name(detail->reason)));

	if (detail->state)
		json_object_set_new(object, "state", json_stringn(&detail->state, 1));
	if (detail->kind != KIND_UNDECIDED)
		json_object_set_new(object, "kind", json_string(kind_names[detail->kind]));
	if (detail->stats.count)
		add_stats(object, &detail->stats);
	return object;
}

static int add_json_piece(const char *piece, size_t length, void *text)
{
	size_t plain_from = 0;

	/* These can only occur inside strings, where an escape means the same. */
	for (size_t i = 0; i < length; i++) {
		if (piece[i] == '<' || piece[i] == '>' || piece[i] == '&' || piece[i] == 0x7f) {
			text_add(text, piece + plain_from, i - plain_from);
			text_printf(text, "\\u%04x", piece[i]);
			plain_from = i + 1;
		}
	}
	text_add(text, piece + plain_from, length - plain_from);
	return 0;
}

void text_add_json(struct text *text, const json_t *value)
{
	json_dump_callback(value, add_json_piece, text,
			   JSON_COMPACT | JSON_SORT_KEYS | JSON_ENSURE_ASCII | JSON_ENCODE_ANY |
				   JSON_REAL_PRECISION(15));
}

json_t *json_printable(const char *string)
{
	AUTO_FREE char *printable = printable_copy(string);

	return must_have(json_string(printable));
}

const json_t *json_at(const json_t *object, const char *path)
{
	for (;;) {
		const char *end = strchrnul(path, '.');

		object = json_object_getn(object, path, end - path);
		if (!*end)
			return object;
		path = end + 1;
	}
}

uint64_t json_count_at(const json_t *object, const char *path)
{
	return count_of(json_at(object, path));
}

const char *json_string_at(const json_t *object, const char *path)
{
	return json_string_value(json_at(object, path));
}

json_t *json_count(uint64_t count)
{
	return json_integer((json_int_t)MIN(count, INT64_MAX));
}

void json_set_count(json_t *object, const char *key, uint64_t count)
{
	json_object_set_new(object, key, json_count(count));
}

static int compare_ranges(const void *a, const void *b)
{
	return COMPARE(((const struct time_range *)a)->start,
		       ((const struct time_range *)b)->start);
}

uint64_t details_duration_ns(const struct details *details)
{
	AUTO_FREE LIST(struct time_range) ranges = {};
	uint64_t duration = 0, covered_to = 0;

	list_for_each(recording, &details->recordings) {
		uint64_t start = json_count_at(*recording, "start_ns");
		uint64_t length = json_count_at(*recording, "duration_ns");

		if (!length)
			return 0;
		list_add(&ranges, (struct time_range){ start, start + length });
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

uint64_t details_sum(const struct details *details, const char *path)
{
	uint64_t sum = 0;

	list_for_each(recording, &details->recordings)
		sum = add_saturated(sum, json_count_at(*recording, path));
	return sum;
}

const char *details_common(const struct details *details, const char *path)
{
	const char *common = NULL;

	list_for_each(recording, &details->recordings) {
		const char *value = json_string_at(*recording, path);

		if (value && common && strcmp(value, common) != 0)
			return NULL;
		common = value ?: common;
	}
	return common;
}

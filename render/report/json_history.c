#include "render/report/json_history.h"

#include "core/analysis/history/outliers.h"
#include "render/wording/history.h"
#include "render/wording/wording.h"

enum {
	MAX_OUTLIERS = 100,
};

static void set_marked(json_t *object, const char *key, const char *marked)
{
	AUTO_TEXT struct text plain = {};

	add_unmarked(&plain, marked);
	if (plain.length)
		json_object_set_new(object, key, json_string(plain.at));
}

static void set_time(json_t *object, const char *key, double ns)
{
	json_set_count(object, key, (uint64_t)MIN(ns, 0x1p62));
}

static json_t *period_json(const struct history *history, const struct interval *first,
			   const struct interval *last)
{
	json_t *object = json_pack("{so so}", "start_ns", json_count(first->time.start),
				   "duration_ns", json_count(last->time.end - first->time.start));

	set_marked(object, "source", history_words(history, first->source));
	return object;
}

static json_t *interval_requests_json(const struct interval_requests *requests)
{
	const struct wait_stats *lengths = &requests->lengths;

	return json_pack("{so so so so so}", "count", json_count(lengths->count), "failed",
			 json_count(requests->failed), "mean_ns",
			 json_count(requests->total_ns / MAX(lengths->count, 1)), "p99_ns",
			 json_count(stats_quantile(lengths, 0.99)), "longest_ns",
			 json_count(lengths->longest_ns));
}

json_t *intervals_json(const struct history *history)
{
	json_t *array = json_array();

	list_for_each(interval, &history->intervals) {
		const struct interval_stall *stall = interval_main_stall(interval);
		json_t *object = period_json(history, interval, interval);

		if (interval->requests.exist)
			json_object_set_new(object, "requests",
					    interval_requests_json(&interval->requests));
		set_time(object, "stall_ns", interval->stall_ns);
		if (stall)
			set_marked(object, "main_stall",
				   history_words(history, stall->brief_words));
		json_object_set_new(object, "stands_out", json_boolean(interval->stands_out));
		json_array_append_new(array, object);
	}
	return array;
}

static json_t *outlier_json(const struct history *history, const struct outlier *outlier)
{
	static const char *const kinds[] = { [OUTLIER_LONG_WAIT] = "long-wait",
					     [OUTLIER_SLOW_REQUEST] = "slow-request",
					     [OUTLIER_LATENCY] = "latency",
					     [OUTLIER_FAILURES] = "failures" };
	json_t *object = period_json(history, outlier->first, outlier->last);
	AUTO_TEXT struct text sentence = {};

	json_set_count(object, "intervals", outlier->last - outlier->first + 1);
	json_object_set_new(object, "kind", json_string(kinds[outlier->kind]));
	add_outlier(&sentence, history, outlier);
	set_marked(object, "sentence", sentence.at);
	if (outlier->cause) {
		set_marked(object, "cause", history_words(history, outlier->cause->brief_words));
		set_time(object, "cause_ns", outlier_cause_ns(outlier));
	}
	json_set_count(object, "repeats", outlier->repeats);
	return object;
}

json_t *outliers_json(const struct history *history)
{
	json_t *array = json_array();

	for (size_t i = 0; i < MIN(history->outliers.count, MAX_OUTLIERS); i++)
		json_array_append_new(array, outlier_json(history, &history->outliers.at[i]));
	return array;
}

json_t *selection_json(const struct selection *selection)
{
	json_t *object = json_pack("{so so}", "kept", json_count(selection->kept), "recordings",
				   json_count(selection->total));

	if (selection->range.start)
		json_set_count(object, "from_ns", selection->range.start);
	if (selection->range.end != UINT64_MAX)
		json_set_count(object, "to_ns", selection->range.end);
	return object;
}

#include "render/report/json_gate.h"

#include <math.h>

#include "core/formats/services_json.h"
#include "core/profile/frame.h"
#include "render/wording/verdict.h"
#include "render/wording/wording.h"

static const char *cause_name(const struct verdict *verdict)
{
	static const char *const outages[] = { [OUTAGE_ENDED] = "ended",
					       [OUTAGE_EXITED] = "ended",
					       [OUTAGE_UNANSWERED] = "unanswered",
					       [OUTAGE_ERRORS] = "errors" };
	static const char *const others[] = { [BY_LATENCY] = "latency",
					      [BY_STALL_TIME] = "stall-time",
					      [BY_RECOVERY] = "recovery",
					      [BY_LACK_OF_LOAD] = "no-load",
					      [BY_FAILURES] = "both-fail" };

	return verdict->basis == BY_OUTAGE ? outages[verdict->outage.kind] : others[verdict->basis];
}

json_t *gate_json(const struct analysis *analysis)
{
	static const char *const statuses[] = {
		[GATE_PASSED] = "passed", [GATE_FAILED] = "failed", [GATE_UNDECIDED] = "undecided"
	};
	const struct verdict *verdict = analysis->verdict;
	struct text marked = {};

	add_verdict(&marked, analysis);

	AUTO_FREE char *sentence = take_unmarked(&marked);
	json_t *object = json_pack("{sb ss ss ss}", "exceeded", verdict->status == GATE_FAILED,
				   "status", statuses[verdict->status], "by", cause_name(verdict),
				   "sentence", sentence);

	if (verdict->runs_needed)
		json_set_count(object, "runs_needed", verdict->runs_needed);
	if (verdict->requests_needed)
		json_set_count(object, "requests_needed", verdict->requests_needed);
	return object;
}

static json_t *side_json(const struct latency *latency, enum side_index side)
{
	return json_pack("{sf so}", "ns", round(latency->ns[side]), "count",
			 json_count(latency->counts[side]));
}

json_t *latencies_json(const struct analysis *analysis)
{
	static const char *const kinds[] = { [LATENCY_MEAN] = "mean",
					     [LATENCY_PERCENTILE] = "percentile",
					     [LATENCY_OF_RUN] = "run" };
	json_t *array = json_array();

	list_for_each(latency, &analysis->findings.compared.latencies) {
		struct ratio ratio = latency->ratio;
		json_t *object =
			json_pack("{ss so so sf s[ff]}", "kind", kinds[latency->kind], "before",
				  side_json(latency, BEFORE), "after", side_json(latency, AFTER),
				  "ratio", ratio.estimate, "interval", ratio.low, ratio.high);

		if (latency->percentile)
			json_set_count(object, "percentile", latency->percentile);
		set_service_id(object, "service", latency->service);
		if (latency->handler) {
			struct slice name = frame_function(slice_of(
				profile_true_name(analysis->waits->profile, latency->handler)));

			json_object_set_new(object, "handler", json_stringn(name.at, name.length));
		}
		json_array_append_new(array, object);
	}
	return array;
}

/* The findings for scripts. docs/findings.schema.json is the contract. */
#include <math.h>

#include "core/analysis/account/functions.h"
#include "core/analysis/account/site.h"
#include "core/analysis/account/slow_requests.h"
#include "core/analysis/judge/call_site.h"
#include "core/formats/json.h"
#include "core/formats/services_json.h"
#include "core/profile/frame.h"
#include "core/profile/metrics.h"
#include "render/report/json_gate.h"
#include "render/report/json_history.h"
#include "render/report/json_requests.h"
#include "render/report/section_tables.h"
#include "render/wording/causes.h"
#include "render/wording/change.h"
#include "render/wording/requests.h"
#include "render/wording/route.h"
#include "render/wording/wording.h"

enum {
	SCHEMA_VERSION = 1,
	MAX_ENTRIES = 100,
	MAX_CAUSES = 5, /* of each kind */
};

static const char *const side_keys[SIDE_COUNT] = { "after", "before" };

static json_t *take_string(struct text *marked)
{
	AUTO_FREE char *plain = take_unmarked(marked);

	return json_string(plain);
}

static json_t *number_json(double number)
{
	return number == floor(number) && fabs(number) < 0x1p63 ? json_integer((json_int_t)number)
								: json_real(number);
}

/* In the profile's unit. */
static json_t *figure_json(const struct analysis *analysis, double figure)
{
	return number_json(figure / (double)power_of_ten(analysis->scale.unit.decimals));
}

static json_t *weight_json(const struct analysis *analysis, uint64_t weight)
{
	return analysis->scale.unit.decimals || weight > INT64_MAX
		       ? figure_json(analysis, (double)weight)
		       : json_count(weight);
}

static json_t *name_json(const struct analysis *analysis, uint32_t name)
{
	struct slice text =
		frame_function(slice_of(profile_true_name(analysis->waits->profile, name)));

	return json_stringn(text.at, text.length);
}

static void set_name(json_t *object, const char *key, const struct analysis *analysis,
		     uint32_t name)
{
	if (name)
		json_object_set_new(object, key, name_json(analysis, name));
}

static void set_count(json_t *object, const char *key, uint64_t count)
{
	if (count)
		json_object_set_new(object, key, json_count(count));
}

/* A comparison has an object for each side. Otherwise the one side's keys are the parent's own. */
static json_t *side_object(json_t *parent, const struct analysis *analysis, enum side_index side)
{
	if (!analysis_is_comparison(analysis))
		return parent;
	json_object_set_new(parent, side_keys[side], json_object());
	return json_object_get(parent, side_keys[side]);
}

static void set_finding_side(json_t *object, const struct analysis *analysis,
			     const struct finding *finding, enum side_index index)
{
	const struct finding_side *side = &finding->sides[index];
	uint64_t whole = analysis->findings.totals.by_panel[index][kind_panel(finding->kind)];

	json_object_set_new(object, "weight", weight_json(analysis, side->weight));
	json_object_set_new(object, "share",
			    json_real(whole ? (double)side->weight / (double)whole : 0));
	if (side->calls_each > 0)
		json_object_set_new(object, "calls_per_request", json_real(side->calls_each));
	set_count(object, "threads", side->threads);
	set_count(object, "blocked_throughout", side->blocked_throughout);
	if (!finding_is_counted(side))
		return;
	set_count(object, "count", side->stats.count);
	set_count(object, "median_ns", stats_quantile(&side->stats, 0.5));
	set_count(object, "p99_ns", stats_quantile(&side->stats, 0.99));
	set_count(object, "longest_ns", side->stats.longest_ns);
	if (finding->kind == KIND_STALL)
		set_count(object, "run_queue_ns", side->stats.run_queue_ns);
	json_object_set_new(object, "estimated", json_boolean(side->stats.estimated));
}

static json_t *cause_json(const struct analysis *analysis, const struct finding *finding,
			  const struct cause *cause)
{
	json_t *object = json_pack("{ss ss sf}", "kind", cause_kind_names[cause->kind], "name",
				   cause->name, "share", cause_share(analysis, finding, cause));

	if (cause->kind != CAUSE_OWNER && cause->kind != CAUSE_WAKER)
		return object;

	struct actor actor = actor_of(analysis->waits->profile, cause->name);

	set_name(object, "name", analysis, actor.thread);
	set_name(object, "function", analysis, actor.function);
	if (cause->kind == CAUSE_OWNER && strchr(cause->name, ';'))
		json_object_set_new(object, "stack", json_string(cause->name));
	return object;
}

static json_t *causes_json(const struct analysis *analysis, const struct finding *finding)
{
	const struct cause *causes[MAX_CAUSES];
	json_t *array = json_array();

	for (enum cause_kind kind = 0; kind <= CAUSE_DEADLOCK; kind++)
		for (size_t i = 0, count = causes_heaviest(&finding->sides[AFTER].stats.causes,
							   kind, causes, MAX_CAUSES);
		     i < count; i++)
			json_array_append_new(array, cause_json(analysis, finding, causes[i]));
	return array;
}

static json_t *holders_json(const struct analysis *analysis, const struct chain *chain)
{
	json_t *array = json_array();

	for (const struct chain_link *link = chain->links; link < chain->links + chain->count;
	     link++) {
		json_t *object = json_pack("{sf}", "share", link->share);

		set_name(object, "thread", analysis, link->thread);
		set_name(object, "process", analysis, link->process);
		set_name(object, "client", analysis, link->client);
		if (link->is_explained) {
			json_object_set_new(object, "reason",
					    json_string(reason_name(link->reason)));
			set_name(object, "function", analysis, link->function);
			set_name(object, "callee", analysis, link->callee);
			set_name(object, "on", analysis, link->resource);
		}
		json_array_append_new(array, object);
	}
	return array;
}

static json_t *hop_json(const struct analysis *site, const struct hop *hop)
{
	static const char *const kinds[] = { "cause", "proxy", "pool", "parked", "plain" };
	json_t *object = link_json(&hop->link);
	struct text name = {};

	add_hop_name(&name, hop);
	json_object_update_new(object, json_pack("{ss so sf}", "kind", kinds[hop->kind], "process",
						 take_string(&name), "share", hop->share));
	set_service_id(object, "service", hop->account->service_id);
	if (!hop->cause)
		return object;
	json_object_set_new(object, "reason", json_string(reason_name(hop->cause->reason)));
	set_name(object, "function", site, hop->cause->function);
	set_name(object, "callee", site, hop->cause->callee);
	if (hop->cause->chain.count)
		json_object_set_new(object, "holders", holders_json(site, &hop->cause->chain));
	return object;
}

static json_t *callees_json(const struct followed_finding *followed)
{
	json_t *array = json_array();

	for (size_t i = 0; i < followed->route.count; i++)
		json_array_append_new(array,
				      hop_json(&followed->analysis, &followed->route.hops[i]));
	return array;
}

static void set_judgement(json_t *object, const struct analysis *analysis,
			  const struct finding *finding)
{
	const char *source = finding_source(analysis, finding);
	struct followed_finding followed = follow_finding(analysis, finding);
	struct text why = {};

	add_grounds(&why, finding);
	json_object_set_new(object, "why", take_string(&why));
	json_object_set_new(object, "guess",
			    json_boolean(finding->kind == KIND_IDLE_GUESSED || finding->is_guess));
	if (source)
		json_object_set_new(object, "source", json_string(source));
	if (followed.finding->chain.count)
		json_object_set_new(object, "holders",
				    holders_json(&followed.analysis, &followed.finding->chain));
	if (followed.route.count)
		json_object_set_new(object, "callees", callees_json(&followed));
	if (followed.route.last.delay || followed.route.last.unfollowed)
		json_object_set_new(object, "last_call", link_json(&followed.route.last));
	if (finding->sender)
		json_object_set_new(
			object, "sender",
			json_string(profile_true_name(analysis->waits->profile, finding->sender)));
	if (finding->is_of_tasks)
		json_object_set_new(object, "tasks", json_string(waiter_of(analysis, finding)));
	if (finding->is_of_tasks && !strcmp(waiter_of(analysis, finding), FIRST_TASK_NOUN))
		json_object_set_new(object, FIRST_TASK_NOUN "s", json_true());
}

static void set_delay(json_t *object, const struct analysis *analysis,
		      const struct finding *finding)
{
	set_service_id(object, "service", finding->service);
	set_count(object, "cost_ns", (uint64_t)finding->cost_ns);
	set_count(object, "accounted_ns", (uint64_t)finding->sides[AFTER].accounted_ns);
	set_count(object, "queue_ns", (uint64_t)finding->queue_ns);
	set_count(object, "requests",
		  finding->sides[AFTER].stats.estimated ? 0 : finding_requests(finding));
	set_count(object, "functions", finding->sites);
	set_name(object, "telling_caller", analysis, finding->telling_caller);
	set_name(object, "handler", analysis, finding->handler);
	set_count(object, "worst_s", finding->worst.second);
	set_count(object, "burst_s", finding->worst.burst_seconds);
	if (finding->function && finding->function_share < 1)
		json_object_set_new(object, "function_share", json_real(finding->function_share));
}

static void set_change(json_t *object, const struct analysis *analysis, struct change change)
{
	json_object_set_new(object, "change", figure_json(analysis, change.estimate));
	if (change.is_known)
		json_object_set_new(object, "interval",
				    json_pack("[oo]", figure_json(analysis, change.low),
					      figure_json(analysis, change.high)));
}

static json_t *finding_json(const struct analysis *analysis, const struct finding *finding)
{
	static const char *const statuses[] = { "changed", "new", "removed" };
	json_t *callers = json_array();
	struct text text = {};

	add_finding_sentence(&text, analysis, finding);

	json_t *object = json_pack("{so so}", "sentence", take_string(&text), "callers", callers);

	if (analysis->waits->off_cpu)
		json_object_set_new(object, "reason", json_string(reason_name(finding->reason)));
	set_name(object, "thread", analysis, finding->thread);
	set_name(object, "function", analysis, finding->function);
	set_name(object, "callee", analysis, finding->callee);
	for (size_t i = 0; i < MAX_CALLERS && finding->callers[i]; i++)
		json_array_append_new(callers, name_json(analysis, finding->callers[i]));
	if (finding->sides[AFTER].stats.causes.count)
		json_object_set_new(object, "causes", causes_json(analysis, finding));
	if (analysis->waits->off_cpu)
		set_judgement(object, analysis, finding);
	if (findings_have_answer(analysis->waits) && kind_panel(finding->kind) == PANEL_STALLS &&
	    analysis->waits->unit.ns > 0)
		set_delay(object, analysis, finding);
	if (kind_panel(finding->kind) != PANEL_IDLE && finding_advice(analysis, finding))
		json_object_set_new(object, "advice",
				    json_string(finding_advice(analysis, finding)));
	for (enum side_index side = 0; side < profile_side_count(analysis->waits->profile); side++)
		set_finding_side(side_object(object, analysis, side), analysis, finding, side);
	if (!analysis_is_comparison(analysis))
		return object;
	json_object_set_new(object, "status", json_string(statuses[finding->presence]));
	set_change(object, analysis, finding->change);
	set_service_id(object, "service", finding->service);
	set_name(object, "moved_from", analysis, finding->moved_from);
	if (finding->is_queue || finding->is_parked)
		json_object_set_new(object, "part",
				    json_string(finding->is_queue ? "queued" : "unexplained"));
	if (finding->queue_change != 0)
		json_object_set_new(object, "queue_change",
				    figure_json(analysis, finding->queue_change));
	add_slowdown_warning(&text, analysis, finding);
	if (text.length)
		json_object_set_new(object, "warning", take_string(&text));
	return object;
}

static json_t *findings_json(const struct analysis *analysis, const struct finding_list *findings)
{
	json_t *array = json_array();

	for (size_t i = 0; i < MIN(findings->count, MAX_ENTRIES); i++)
		json_array_append_new(array, finding_json(analysis, &findings->at[i]));
	return array;
}

static json_t *functions_json(const struct analysis *analysis)
{
	AUTO_FREE struct functions functions = {};
	json_t *array = json_array();

	functions_gather(&functions, analysis->waits, &analysis->scale,
			 (struct function_choice){ MAX_ENTRIES });
	list_for_each(function, &functions) {
		json_t *object = json_pack("{so}", "name", name_json(analysis, function->name));

		for (enum side_index side = 0; side < profile_side_count(analysis->waits->profile);
		     side++)
			json_object_update_new(
				side_object(object, analysis, side),
				json_pack("{so so}", "inclusive",
					  figure_json(analysis, function->total[side]), "self",
					  figure_json(analysis, function->self[side])));
		json_array_append_new(array, object);
	}
	return array;
}

static void set_totals(json_t *object, const struct analysis *analysis, enum side_index side)
{
	const struct wait_totals *totals = &analysis->findings.totals;
	const char *target = details_common(analysis_details(analysis, side), target);

	json_object_set_new(object, "total",
			    weight_json(analysis, analysis->waits->profile->sides[side].total));
	set_count(object, "duration_ns", details_duration_ns(analysis_details(analysis, side)));
	set_count(object, "start_ns", details_start_ns(analysis_details(analysis, side)));
	if (target)
		json_object_set_new(object, "target", json_printable(target));
	if (analysis_details(analysis, side)->selection.total)
		json_object_set_new(object, "selection",
				    selection_json(&analysis_details(analysis, side)->selection));
	if (analysis_is_comparison(analysis))
		json_object_set_new(object, "factor", number_json(analysis->scale.factors[side]));
	if (!analysis->waits->off_cpu)
		return;

	json_t *reasons = json_object();

	for (enum reason reason = 0; reason < REASON_COUNT; reason++) {
		uint64_t stalls = totals->by_reason[side][PANEL_STALLS][reason];
		uint64_t idle = totals->by_reason[side][PANEL_IDLE][reason];

		if (stalls || idle)
			json_object_set_new(reasons, reason_name(reason),
					    json_pack("{so so}", "stall_total",
						      weight_json(analysis, stalls), "idle_total",
						      weight_json(analysis, idle)));
	}
	json_object_set_new(object, "stall_total",
			    weight_json(analysis, totals->by_panel[side][PANEL_STALLS]));
	json_object_set_new(object, "idle_total",
			    weight_json(analysis, totals->by_panel[side][PANEL_IDLE]));

	if (analysis->findings.running.count)
		json_object_set_new(object, "running_total",
				    weight_json(analysis, totals->by_panel[side][PANEL_RUNNING]));
	json_object_set_new(object, "reasons", reasons);
}

static json_t *shares_json(const struct analysis *metric, enum breakdown breakdown)
{
	CLEANUP(shares_free) struct shares shares = {};
	json_t *array = json_array();

	shares_gather(&shares, &(struct section){ .metrics = { metric }, 1 }, breakdown);
	for (size_t i = 0; i < MIN(shares.list.count, MAX_ENTRIES); i++) {
		struct text name = {};
		text_add_string(&name, names_text(&shares.names, shares.list.at[i].name));
		json_t *object = json_pack("{so}", "name", take_string(&name));
		for (enum side_index side = 0; side < profile_side_count(metric->waits->profile);
		     side++)
			json_object_set_new(
				side_object(object, metric, side), "weight",
				figure_json(metric, shares.list.at[i].figures[0][side]));
		json_array_append_new(array, object);
	}
	return array;
}

static json_t *metrics_json(const struct analysis *analysis)
{
	json_t *metrics = json_object();

	list_for_each(each, &analysis->metrics) {
		const struct analysis *metric = *each;
		json_t *object = json_pack(
			"{ss sb so so so}", "unit", metric->scale.unit.name, "machine_wide",
			metric_is_machine_wide(metric), "findings",
			findings_json(metric, &metric->findings.stalls), "kinds",
			shares_json(metric, BY_KIND), "subjects", shares_json(metric, BY_RESOURCE));
		for (enum side_index side = 0; side < profile_side_count(metric->waits->profile);
		     side++)
			set_totals(side_object(object, metric, side), metric, side);
		json_object_set_new(metrics, metric_name(metric->waits->profile), object);
	}
	return metrics;
}

static json_t *sentences_json(const struct lines *marked)
{
	json_t *array = json_array();

	list_for_each(line, marked) {
		struct text text = {};

		text_add_string(&text, *line);
		json_array_append_new(array, take_string(&text));
	}
	return array;
}

static json_t *slowest_json(const struct analysis *analysis, const struct slow_requests *slow)
{
	AUTO_FREE struct slow_waits waits;
	json_t *array = json_array();

	list_slow_waits(&waits, &analysis->findings, analysis_details(analysis, AFTER), slow);
	list_for_each(wait, &waits) {
		json_t *object = json_pack("{ss sf sf}", "reason",
					   reason_name(wait->finding->reason), "slow_ns",
					   round(wait->slow_ns), "other_ns", round(wait->other_ns));

		set_name(object, "function", analysis, wait->finding->function);
		set_name(object, "callee", analysis, wait->finding->callee);
		if (wait->finding->upstream)
			json_object_set_new(object, "peer", json_string(wait->finding->upstream));
		json_array_append_new(array, object);
	}
	return json_pack("{so so so}", "count", json_count(slow->count), "least_ns",
			 json_count(slow->least_ns), "waits", array);
}

static void set_comparison(json_t *root, const struct analysis *analysis)
{
	const struct comparison *total = &analysis->findings.compared;
	CLEANUP(lines_free) struct lines notes = {};

	set_change(root, analysis, total->change);
	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		json_t *object = json_object_get(root, side_keys[side]);

		json_set_count(object, "runs", count_runs(analysis_details(analysis, side)));
		json_object_set_new(object, "compared",
				    figure_json(analysis, total->figures[side]));
		if (analysis->waits->off_cpu)
			json_object_set_new(object, "cpu_wait",
					    figure_json(analysis, total->cpu_figures[side]));
		if (requests_exist(comparison_front(total, side)))
			json_object_set_new(object, "requests",
					    requests_json(comparison_front(total, side)));
		if (analysis_details(analysis, side)->services.count)
			json_object_set_new(object, "services",
					    services_json(&total->accounts[side], false));
	}
	json_object_set_new(root, "minor", findings_json(analysis, &analysis->findings.minor));
	list_large_new_waits(&notes, analysis);
	list_change_notes(&notes, analysis);
	json_object_set_new(root, "notes", sentences_json(&notes));
	if (total->latencies.count)
		json_object_set_new(root, "latencies", latencies_json(analysis));
}

static void set_answer(json_t *root, const struct analysis *analysis)
{
	static const char *const answers[] = {
		[ANSWER_STALLS] = "stalls", [ANSWER_UNSURE] = "unsure", [ANSWER_HEALTHY] = "healthy"
	};
	const struct endpoints *endpoints = &analysis_details(analysis, AFTER)->endpoints;
	struct slow_requests slow = find_slow_requests(&analysis->findings.requests);

	json_object_set_new(root, "answer", json_string(answers[analysis->findings.answer]));
	json_object_set_new(root, "minor", findings_json(analysis, &analysis->findings.minor));
	if (requests_exist(&analysis->findings.requests))
		json_object_set_new(root, "requests", requests_json(&analysis->findings.requests));
	if (analysis_details(analysis, AFTER)->services.count)
		json_object_set_new(root, "services",
				    services_json(&analysis->findings.accounts,
						  analysis->findings.requests.service.is_followed));
	if (slow.count)
		json_object_set_new(root, "slowest", slowest_json(analysis, &slow));
	if (analysis_details(analysis, AFTER)->kept_requests.count)
		json_object_set_new(root, "slowest_requests",
				    single_requests_json(analysis->waits));
	if (endpoints->count && !analysis->waits->is_narrowed)
		json_object_set_new(root, "endpoints", endpoints_json(endpoints));
}

bool render_json(const struct analysis *analysis, struct text *out, struct error *error)
{
	CLEANUP(lines_free) struct lines caveats = {};
	const struct site *site = analysis->findings.whole[AFTER];
	struct text headline = {};

	add_headline(&headline, analysis);

	AUTO_JSON json_t *root = must_have(
		json_pack("{si ss so ss sb}", "version", SCHEMA_VERSION, "type",
			  analysis_is_comparison(analysis) ? "diff" : "report", "headline",
			  take_string(&headline), "unit", analysis->scale.unit.name,
			  "unit_is_guess", analysis->scale.unit.guessed));

	if (analysis_is_comparison(analysis))
		json_object_set_new(root, "basis", json_string(basis_name(analysis->scale.basis)));
	if (analysis->verdict)
		json_object_set_new(root, "gate", gate_json(analysis));
	if (analysis->history)
		json_object_set_new(root, "outliers", outliers_json(analysis->history));
	json_object_set_new(root, "findings", findings_json(analysis, &analysis->findings.stalls));
	json_object_set_new(root, "idle", findings_json(analysis, &analysis->findings.idle));
	if (findings_have_answer(analysis->waits))
		set_answer(root, analysis);
	if (analysis->findings.running.count)
		json_object_set_new(root, "running",
				    findings_json(analysis, &analysis->findings.running));
	for (enum side_index side = 0; side < profile_side_count(analysis->waits->profile); side++)
		set_totals(side_object(root, analysis, side), analysis, side);
	if (analysis_is_comparison(analysis))
		set_comparison(root, analysis);
	if (site && site->has_followed)
		json_object_set_new(root, "followed",
				    services_json(&site->findings.accounts, true));
	json_object_set_new(root, "functions", functions_json(analysis));
	if (analysis->waits->metric)
		json_object_set_new(root, "metric", json_string(analysis->waits->metric));
	if (analysis->metrics.count)
		json_object_set_new(root, "metrics", metrics_json(analysis));
	if (analysis->history)
		json_object_set_new(root, "intervals", intervals_json(analysis->history));
	list_caveats(&caveats, analysis);
	json_object_set_new(root, "caveats", sentences_json(&caveats));

	AUTO_FREE char *json =
		must_have(json_dumps(root, JSON_INDENT(2) | JSON_REAL_PRECISION(12)));

	text_printf(out, "%s\n", json);
	return true;
}

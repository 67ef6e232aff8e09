/* From a profile to its outputs: the last steps of every command. */
#include "cli/commands.h"
#include "cli/messages.h"
#include "core/analysis/analysis.h"
#include "core/analysis/compare/renames.h"
#include "core/analysis/history/outliers.h"
#include "core/profile/merge.h"
#include "core/profile/metrics.h"
#include "render/wording/verdict.h"
#include "render/wording/wording.h"

static bool needs_findings(const struct waits *waits, const struct outputs *outputs,
			   bool with_summary)
{
	list_for_each(output, &outputs->list)
		if (output->format->needs_findings ||
		    (output->format->render &&
		     (waits->off_cpu || waits->metric || waits->profile->is_comparison)))
			return true;
	return with_summary || waits->profile->is_comparison;
}

static void print_summary(const struct analysis *analysis)
{
	AUTO_TEXT struct text summary = {};

	render_closing_summary(analysis, &summary);
	fputs(text_string(&summary), stderr);
}

/* Returns its exit status. */
static int announce_verdict(const struct analysis *analysis)
{
	static const int statuses[] = {
		[GATE_FAILED] = EXIT_GATE_FAILED, [GATE_UNDECIDED] = EXIT_GATE_UNDECIDED
	};
	enum gate_status status = analysis->verdict->status;
	struct text marked = {};

	add_verdict(&marked, analysis);

	AUTO_FREE char *sentence = take_unmarked(&marked);

	note(analysis->listener, status == GATE_PASSED ? NOTE_INFO : NOTE_WARNING, "%s", sentence);
	return statuses[status];
}

struct metric_analysis {
	struct waits waits;
	struct analysis analysis;
};

/* The caller frees the array with free_metric_analyses(). */
static struct metric_analysis *add_metric_analyses(struct analysis *analysis,
						   const struct settings *settings)
{
	const struct profile *profile = analysis->waits->profile;
	struct metric_analysis *metrics = allocate(profile->metrics.count, sizeof(*metrics));

	if (analysis->waits->metric)
		list_add(&analysis->metrics, analysis);
	for (size_t i = 0; i < profile->metrics.count; i++) {
		struct metric_analysis *metric = &metrics[i];
		waits_classify(&metric->waits, profile->metrics.at[i], &(struct wait_options){});
		/* These are part of the account. */
		if (metric->waits.off_cpu || is_default_metric(profile->metrics.at[i]->metric_name))
			continue;
		metric->analysis =
			(struct analysis){ &metric->waits,
					   scale_for_metric(&metric->waits, &settings->scale,
							    analysis->waits),
					   .options = analysis->options };
		analysis_gather(&metric->analysis.findings, &metric->waits, &metric->analysis.scale,
				&settings->filter);
		list_add(&analysis->metrics, &metric->analysis);
	}
	return metrics;
}

static void free_metric_analyses(struct analysis *analysis, struct metric_analysis *metrics)
{
	for (size_t i = 0; i < analysis->waits->profile->metrics.count; i++) {
		findings_free(&metrics[i].analysis.findings);
		waits_free(&metrics[i].waits);
	}
	free(metrics);
	free(analysis->metrics.at);
}

bool select_waits(struct waits *waits_ret, struct profile **whole, const struct settings *settings,
		  const struct wait_options *options, struct error *error)
{
	return analysis_select(waits_ret, whole, settings->collect.metric, options,
			       &settings->listener, error);
}

static int write_analysis(struct analysis *analysis, struct waits *waits, struct settings *settings,
			  struct outputs *outputs, bool with_summary)
{
	if (settings->draw.chart &&
	    (waits->profile->is_comparison || !waits->profile->keeps_order)) {
		note(&settings->listener, NOTE_WARNING,
		     "sums have no order, so --flamechart draws a flame graph; to see when waits happened, record with --timeline and open the report");
		settings->draw.chart = false;
	}
	if (settings->draw.chart)
		waits_put_in_order(waits);

	struct metric_analysis *metrics = add_metric_analyses(analysis, settings);
	int status = outputs_write(outputs, analysis);

	if (with_summary)
		print_summary(analysis);
	warn_of_comparison(analysis);
	free_metric_analyses(analysis, metrics);

	int gate_status = analysis->verdict ? announce_verdict(analysis) : 0;

	return status ?: gate_status;
}

int deliver_waits(struct waits *waits, const struct history *history, struct settings *settings,
		  struct outputs *outputs, bool with_summary)
{
	bool had_waits = waits->list.count;
	AUTO_PROFILE struct profile *filtered = analysis_filter(waits, &settings->filter);
	struct verdict verdict = {};
	struct error error;

	if (filtered && settings->filter_options.length)
		profile_note_filter(filtered, settings->filter_options.at);
	if (had_waits && !waits->list.count)
		note(&settings->listener, NOTE_WARNING, "the filters kept no stack");

	struct analysis analysis = { .waits = waits,
				     .scale = scale_for(waits, &settings->scale),
				     .findings.totals = waits_totals(waits),
				     .verdict = settings->gate.is_set ? &verdict : NULL,
				     .history = history,
				     .options = &settings->draw,
				     .listener = &settings->listener };

	if (settings->scale.basis == BASIS_SECOND && analysis.scale.basis != BASIS_SECOND)
		note(&settings->listener, NOTE_WARNING,
		     "a side does not say how long it was recorded, so raw totals are compared; --ops takes the two lengths");
	with_summary &= !settings->quiet && !outputs->prints_summary;
	if (waits->profile->is_comparison)
		match_renamed_stacks(waits, &analysis.scale);
	if (needs_findings(waits, outputs, with_summary))
		analysis_gather(&analysis.findings, waits, &analysis.scale, &settings->filter);
	if (history)
		doubt_health_if_outliers(&analysis.findings, history);

	struct gate_input gate = { &settings->gate, &settings->scale, &settings->filter,
				   &analysis.findings };
	int status = settings->gate.is_set && !analysis_check_gate(&verdict, waits, gate, &error)
			     ? report_error(&error)
			     : write_analysis(&analysis, waits, settings, outputs, with_summary);

	findings_free(&analysis.findings);
	return status;
}

int deliver(struct profile **whole, struct settings *settings, struct outputs *outputs,
	    bool with_summary)
{
	AUTO_WAITS struct waits waits = {};
	struct error error;

	return select_waits(&waits, whole, settings, &settings->waits, &error)
		       ? deliver_waits(&waits, NULL, settings, outputs, with_summary)
		       : report_error(&error);
}

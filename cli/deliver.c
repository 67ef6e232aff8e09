/* From a profile to its outputs: the last steps of every command. */
#include "cli/commands.h"
#include "cli/messages.h"
#include "core/analysis/range.h"
#include "core/profile/merge.h"
#include "core/profile/metrics.h"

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
	struct scale_options scale = settings->scale;

	scale.factor = 0;
	/* By share, every metric would look unchanged. */
	if (scale.basis == BASIS_SHARE)
		scale.basis = BASIS_AUTOMATIC;
	if (analysis->waits->metric)
		list_add(&analysis->metrics, analysis);
	for (size_t i = 0; i < profile->metrics.count; i++) {
		struct metric_analysis *metric = &metrics[i];
		waits_classify(&metric->waits, profile->metrics.at[i], &(struct wait_options){});
		if (metric->waits.off_cpu)
			continue;
		metric->analysis =
			(struct analysis){ &metric->waits, scale_for(&metric->waits, &scale),
					   .options = analysis->options };
		findings_gather(&metric->analysis.findings, &metric->waits,
				&metric->analysis.scale);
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

int deliver(struct profile **whole, struct settings *settings, struct outputs *outputs,
	    bool with_summary)
{
	AUTO_WAITS struct waits waits = {};
	struct verdict verdict = {};
	struct error error;

	if (settings->collect.metric && !metric_select(whole, settings->collect.metric, &error))
		return report_error(&error);
	struct profile *profile = *whole;
	if (range_is_set(settings->waits.range) &&
	    !range_check(profile, settings->waits.range, &error))
		return report_error(&error);
	if (range_is_set(settings->waits.range) &&
	    (profile->metrics.count ||
	     details_sum(&profile->sides[AFTER].details, sample_period_ns)))
		note(&settings->listener, NOTE_INFO,
		     "Only off-CPU time has a timeline, so all other measures are left out.");
	waits_classify(&waits, profile, &settings->waits);

	AUTO_PROFILE struct profile *filtered =
		filter_is_empty(&settings->filter) ? NULL : filter_apply(&settings->filter, &waits);

	if (filtered && settings->filter_options.length)
		profile_note_filter(filtered, settings->filter_options.at);
	if (filtered && !waits.list.count &&
	    (profile->sides[AFTER].total || profile->sides[BEFORE].total))
		note(&settings->listener, NOTE_WARNING, "the filters kept no stack");
	if (settings->gate.is_set &&
	    !gate_check(&settings->gate, &waits, &settings->scale, &verdict, &error))
		return report_error(&error);

	struct analysis analysis = { .waits = &waits,
				     .scale = scale_for(&waits, &settings->scale),
				     .findings.totals = waits_totals(&waits),
				     .verdict = settings->gate.is_set ? &verdict : NULL,
				     .options = &settings->draw,
				     .listener = &settings->listener };

	with_summary &= !settings->quiet && !outputs->prints_summary;
	if (needs_findings(&waits, outputs, with_summary))
		findings_gather(&analysis.findings, &waits, &analysis.scale);
	if (settings->draw.chart && (profile->is_comparison || !waits.profile->keeps_order)) {
		note(&settings->listener, NOTE_WARNING,
		     "sums have no order, so --flamechart draws a flame graph; to see when waits happened, record with --timeline and open the report");
		settings->draw.chart = false;
	}
	if (settings->draw.chart)
		waits_put_in_order(&waits);

	struct metric_analysis *metrics = add_metric_analyses(&analysis, settings);
	int status = outputs_write(outputs, &analysis);

	if (with_summary)
		print_summary(&analysis);
	warn_of_hidden_slowdowns(&analysis);
	free_metric_analyses(&analysis, metrics);
	findings_free(&analysis.findings);
	if (settings->gate.is_set)
		note(&settings->listener, verdict.exceeded ? NOTE_WARNING : NOTE_INFO, "%s",
		     verdict.text);
	return status ?: verdict.exceeded ? EXIT_GATE_EXCEEDED : 0;
}

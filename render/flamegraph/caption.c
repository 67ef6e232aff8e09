#include "render/flamegraph/caption.h"

#include <math.h>

#include "core/analysis/compare/changes.h"
#include "core/profile/frame.h"
#include "core/profile/metrics.h"
#include "render/flamegraph/marks.h"
#include "render/flamegraph/request_bar.h"
#include "render/flamegraph/task_graph.h"
#include "render/wording/change.h"
#include "render/wording/verdict.h"

static bool has_classic_palette(const struct analysis *analysis)
{
	const struct palette *palette = &analysis->options->palette;

	return palette->name || palette->remembers || palette->shading != SHADING_BY_NAME;
}

enum coloring analysis_coloring(const struct analysis *analysis)
{
	if (analysis_is_comparison(analysis))
		return COLORING_CHANGE;
	return analysis->waits->off_cpu && !has_classic_palette(analysis) ? COLORING_REASON
									  : COLORING_NAME;
}

bool analysis_is_compact(const struct analysis *analysis)
{
	const struct draw_options *options = analysis->options;

	return analysis->waits->off_cpu && !options->all_frames && !options->one_panel &&
	       !options->chart && !has_classic_palette(analysis);
}

static bool has_time(const struct analysis *analysis, enum panel panel)
{
	return analysis->findings.totals.by_panel[AFTER][panel] ||
	       analysis->findings.totals.by_panel[BEFORE][panel];
}

bool analysis_is_split(const struct analysis *analysis)
{
	return !analysis->options->one_panel && !analysis->options->chart &&
	       !has_time(analysis, PANEL_RUNNING) && has_time(analysis, PANEL_STALLS) &&
	       has_time(analysis, PANEL_IDLE);
}

uint32_t color_of_figures(const struct analysis *analysis, const double figures[SIDE_COUNT],
			  double growth)
{
	double larger = MAX(figures[AFTER], figures[BEFORE]);
	double change = larger > 0 ? growth / larger : 0;

	return color_of_change(analysis->options->negate ? -change : change);
}

uint32_t color_of_finding(const struct analysis *analysis, const struct finding *finding)
{
	return analysis_is_comparison(analysis)
		       ? color_of_figures(analysis, finding->figures,
					  finding->rank > 0 ? finding->change.estimate : 0)
		       : color_of_reason(finding->reason, false);
}

static char *default_title(const struct analysis *analysis)
{
	const struct draw_options *options = analysis->options;

	AUTO_FREE char *metric = printable_copy(has_time(analysis, PANEL_RUNNING) ? "Wall-Clock" : analysis->waits->workers ? "Stall" : analysis->waits->off_cpu ? "Off-CPU" : analysis->waits->metric ?: "");
	return format_string("%s%.80s%s%s", analysis_is_comparison(analysis) ? "Differential " : "",
			     metric, *metric ? " " : "",
			     options->chart	 ? "Flame Chart"
			     : options->inverted ? "Icicle Graph"
						 : "Flame Graph");
}

static double growth_of(const struct finding *finding)
{
	return finding->figures[AFTER] - finding->figures[BEFORE];
}

static void add_answer(struct caption *caption, const struct analysis *analysis,
		       const struct finding *finding, size_t number)
{
	AUTO_TEXT struct text text = {};
	uint32_t color = analysis_coloring(analysis) == COLORING_NAME
				 ? color_of_reason(REASON_MIXED, false)
				 : color_of_finding(analysis, finding);

	add_finding_sentence(&text, analysis, finding);
	if (kind_panel(finding->kind) == PANEL_IDLE)
		text_add_string(&text, " This counts as idle time.");
	list_add(&caption->answers,
		 (struct keyed_line){ take_unmarked(&text), color,
				      caption->compact && number <= MAX_MARKS ? number : 0 });
}

/* So that three gains cannot hide a loss, nor a fixed stall the idle wait that took its place. */
static void add_opposite_change(struct caption *caption, const struct analysis *analysis)
{
	const struct finding_list *stalls = &analysis->findings.stalls,
				  *idle = &analysis->findings.idle;
	double first = growth_of(&stalls->at[0]);
	size_t opposite = 0;

	while (opposite < stalls->count && growth_of(&stalls->at[opposite]) * first >= 0)
		opposite++;
	if (opposite < stalls->count && opposite >= MAX_ANSWERS)
		add_answer(caption, analysis, &stalls->at[opposite], opposite + 1);
	if (idle->count && growth_of(&idle->at[0]) * first < 0 &&
	    fabs(growth_of(&idle->at[0])) >= fabs(first) && idle->at[0].rank > 0 &&
	    !is_large_and_new(&idle->at[0], analysis->waits))
		add_answer(caption, analysis, &idle->at[0], 0);
}

static void write_answers(struct caption *caption, const struct analysis *analysis)
{
	const struct finding_list *stalls = &analysis->findings.stalls;
	CLEANUP(lines_free) struct lines new_waits = {};
	AUTO_TEXT struct text text = {};

	if (!analysis->waits->off_cpu && !analysis->waits->metric &&
	    !analysis_is_comparison(analysis))
		return;
	for (size_t i = 0; i < MIN(stalls->count, MAX_ANSWERS); i++)
		add_answer(caption, analysis, &stalls->at[i], i + 1);
	if (caption->answers.count && analysis_is_comparison(analysis))
		add_opposite_change(caption, analysis);
	list_large_new_waits(&new_waits, analysis);
	list_for_each(line, &new_waits) {
		text_add_string(&text, *line);
		list_add(&caption->answers,
			 (struct keyed_line){ take_unmarked(&text), color_of_change(0) });
	}
}

static uint64_t unsure_weight(const struct analysis *analysis)
{
	uint64_t weight = 0;

	list_for_each(wait, &analysis->waits->list)
		if (wait->kind == KIND_IDLE_GUESSED && wait->side == AFTER)
			weight += wait->weight;
	return weight;
}

static void add_key(struct caption *caption, const char *text, uint32_t color)
{
	list_add(&caption->legend, (struct keyed_line){ copy_string(text), color });
}

static void add_change_keys(struct caption *caption, double sign, bool has_noise)
{
	add_key(caption, "removed", color_of_change(-sign));
	add_key(caption, "shrank", color_of_change(-sign / 2));
	add_key(caption, has_noise ? "within the noise" : "unchanged", color_of_change(0));
	add_key(caption, "grew", color_of_change(sign / 2));
	add_key(caption, "new", color_of_change(sign));
}

static bool has_reason(const struct analysis *analysis, enum reason reason)
{
	for (enum panel panel = 0; panel < PANEL_COUNT; panel++)
		if (analysis->findings.totals.by_reason[AFTER][panel][reason])
			return true;
	/* Tasks are in no total. */
	list_for_each(finding, &analysis->findings.stalls)
		if (finding->reason == reason)
			return true;
	return false;
}

static void add_reason_keys(struct caption *caption, const struct analysis *analysis)
{
	for (enum reason i = 1; i <= REASON_COUNT; i++) {
		enum reason reason = i % REASON_COUNT;

		if (has_reason(analysis, reason))
			add_key(caption, reason_name(reason), color_of_reason(reason, false));
	}
	if (caption->legend.count > 1)
		add_key(caption, "several reasons", color_of_reason(REASON_MIXED, false));
	if (names_find(&analysis->waits->profile->names, slice_of(FRAME_WAKER_MARK)))
		add_key(caption,
			caption->compact ? "the waker" : "the waker, from its leaf up to its name",
			WAKER_COLOR);
}

static void write_legend(struct caption *caption, const struct analysis *analysis)
{
	if (analysis_coloring(analysis) == COLORING_CHANGE)
		add_change_keys(caption, analysis->options->negate ? -1 : 1,
				analysis->findings.compared.change.is_known);
	if (analysis_coloring(analysis) == COLORING_REASON)
		add_reason_keys(caption, analysis);
	if (caption->compact && unsure_weight(analysis)) {
		add_key(caption, "unsure: idle or a stall", color_of_reason(REASON_OTHER, false));
		list_last(&caption->legend)->hatched = true;
	}
}

static bool has_thread_findings(const struct analysis *analysis)
{
	list_for_each(finding, &analysis->findings.stalls)
		if (!finding->is_of_tasks)
			return true;
	return analysis_is_comparison(analysis);
}

/* Stalls are a strip if no finding lies in them. Idle time is one, unless it is all there is. */
static void choose_strip(struct panel_caption *panel, const struct analysis *analysis)
{
	const uint64_t *totals = analysis->findings.totals.by_panel[AFTER];

	if (!analysis_is_compact(analysis) || !analysis_is_split(analysis))
		return;
	if (panel->panel == PANEL_IDLE) {
		panel->is_strip = has_thread_findings(analysis) || has_task_findings(analysis);
		panel->strip_width = 1;
	} else {
		panel->is_strip = !has_thread_findings(analysis);
		panel->strip_width =
			MIN((double)totals[PANEL_STALLS] / (double)totals[PANEL_IDLE], 1);
	}
}

static char *explain_panel(const struct panel_caption *panel, const struct analysis *analysis)
{
	uint64_t unsure = analysis_is_compact(analysis) ? unsure_weight(analysis) : 0;
	AUTO_TEXT struct text text = {};
	const char *waiter = waiter_noun(analysis);

	if (panel->panel != PANEL_IDLE && panel->is_strip)
		return copy_string(
			"none is large enough to be a finding; drawn at the scale of the idle time");
	if (panel->panel != PANEL_IDLE)
		return format_string("%ss held up in the middle of their work", waiter);
	text_printf(&text, "%ss at rest, waiting for work", waiter);
	if (unsure)
		text_printf(&text, "; %s of it is unsure",
			    format_scaled(&analysis->scale, AFTER, unsure).text);
	if (panel->is_strip || (analysis_is_split(analysis) && !analysis_is_compact(analysis)))
		text_add_string(&text, "; drawn at its own scale");
	return text_take(&text);
}

static struct panel_caption caption_panel(const struct analysis *analysis, enum panel panel)
{
	const struct scale *scale = &analysis->scale;
	uint64_t after = analysis->findings.totals.by_panel[AFTER][panel];
	uint64_t before = analysis->findings.totals.by_panel[BEFORE][panel];
	const char *name = panel == PANEL_IDLE ? "Idle" : "Stalls";
	struct panel_caption caption = { panel, "all" };

	if (analysis_is_comparison(analysis))
		caption.heading = format_string(
			"%s: %s → %s (%s)", name, format_scaled(scale, BEFORE, before).text,
			format_scaled(scale, AFTER, after).text,
			format_growth(scaled(scale, BEFORE, before), scaled(scale, AFTER, after))
				.text);
	else
		caption.heading =
			format_string("%s: %s", name, format_scaled(scale, AFTER, after).text);
	choose_strip(&caption, analysis);
	caption.explanation = explain_panel(&caption, analysis);
	if (analysis_is_split(analysis))
		caption.root_name = panel == PANEL_IDLE ? "all idle time" : "all stalls";
	return caption;
}

static void write_panels(struct caption *caption, const struct analysis *analysis)
{
	bool stalls = has_time(analysis, PANEL_STALLS), idle = has_time(analysis, PANEL_IDLE);
	bool running = has_time(analysis, PANEL_RUNNING);

	caption->split = analysis_is_split(analysis);
	if (caption->compact && has_task_findings(analysis))
		list_add(
			&caption->panels,
			(struct panel_caption){
				PANEL_STALLS, "all stalled tasks",
				copy_string(
					capital_plural(task_noun(analysis->waits->profile)).text),
				copy_string(
					"suspended in the middle of their work; the threads are below"),
				.of_tasks = true });
	if (!running && (caption->split || (analysis->waits->off_cpu && stalls != idle))) {
		for (enum panel panel = 0; panel < PANEL_COUNT; panel++)
			if (has_time(analysis, panel))
				list_add(&caption->panels, caption_panel(analysis, panel));
	} else if (running || stalls || idle) {
		list_add(&caption->panels, (struct panel_caption){ PANEL_STALLS, "all" });
	}
}

static bool leaves_computing_out(const struct analysis *analysis)
{
	if (has_time(analysis, PANEL_RUNNING) ||
	    !metric_find(analysis->waits->profile, METRIC_ON_CPU))
		return false;
	list_for_each(finding, &analysis->findings.stalls)
		if (finding_is_computing(finding))
			return true;
	return false;
}

static void write_notes(struct caption *caption, const struct analysis *analysis, double cut_off)
{
	CLEANUP(lines_free) struct lines caveats = {};
	AUTO_TEXT struct text text = {};

	if (analysis_is_comparison(analysis))
		text_add_string(
			&text,
			"Each stack is as wide as the larger of its two sides, so what went away is drawn too. ");
	if (has_time(analysis, PANEL_RUNNING))
		text_add_string(&text, "Each thread is as wide as its lifetime in the recording. ");
	else if (analysis->waits->off_cpu && analysis->waits->unit.ns > 0 && caption->panels.count)
		text_printf(
			&text,
			"%s wait side by side, so their waiting can add up to more than the length of the recording. ",
			capital_plural(waiter_noun(analysis)).text);
	if (leaves_computing_out(analysis))
		text_add_string(&text,
				"The graph has no time on the CPU; --metric on-cpu draws that. ");
	if (analysis_coloring(analysis) == COLORING_REASON && caption->panels.count)
		text_add_string(&text, "Kernel frames are a shade darker. ");
	if (caption->compact && caption->panels.count)
		text_add_string(
			&text,
			"A pale box stands for several library or kernel frames, and start-up, scheduler and interpreter frames are left out; --frames all draws them. ");
	if (text.length) {
		text_cut(&text, text.length - 1);
		list_add(&caption->notes, text_take(&text));
	}
	list_change_notes(&caveats, analysis);
	list_caveats(&caveats, analysis, true);
	list_for_each(caveat, &caveats)
		text_printf(&text, "%s%s", text.length ? " " : "", *caveat);
	if (text.length)
		list_add(&caption->notes, take_unmarked(&text));
	if (cut_off > 0)
		list_add(
			&caption->notes,
			format_string(
				"Cut-off: to fit --max-size, stacks under %g%% of their panel were merged into their %s. Totals are exact.",
				cut_off * 100, analysis->options->reverse ? "callees" : "callers"));
}

void caption_write(struct caption *caption_ret, const struct analysis *analysis, double cut_off)
{
	const struct draw_options *options = analysis->options;
	AUTO_TEXT struct text text = {};

	*caption_ret = (struct caption){
		.title = options->title ? printable_copy(options->title) : default_title(analysis),
		.subtitle = options->subtitle ? printable_copy(options->subtitle) : NULL,
		.compact = analysis_is_compact(analysis),
		.cut_off = cut_off,
	};
	add_facts_line(&text, analysis);
	caption_ret->facts = take_unmarked(&text);
	add_verdict(&text, analysis);
	text_add_string(&text, text.length ? " " : "");
	add_headline(&text, analysis);
	caption_ret->headline = take_unmarked(&text);
	write_answers(caption_ret, analysis);
	caption_add_request_bar(caption_ret, analysis);
	write_legend(caption_ret, analysis);
	write_panels(caption_ret, analysis);
	write_notes(caption_ret, analysis, cut_off);
}

static void keyed_lines_free(struct keyed_lines *lines)
{
	list_for_each(line, lines)
		free(line->text);
	free(lines->at);
}

void caption_free(struct caption *caption)
{
	free(caption->title);
	free(caption->subtitle);
	free(caption->facts);
	free(caption->headline);
	keyed_lines_free(&caption->answers);
	keyed_lines_free(&caption->legend);
	free(caption->request_heading);
	keyed_lines_free(&caption->request_parts);
	list_for_each(panel, &caption->panels) {
		free(panel->heading);
		free(panel->explanation);
	}
	free(caption->panels.at);
	lines_free(&caption->notes);
}

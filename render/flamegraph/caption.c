#include "render/flamegraph/caption.h"

#include <math.h>

#include "core/analysis/account/requests_view.h"
#include "core/analysis/account/site.h"
#include "core/analysis/compare/changes.h"
#include "core/profile/frame.h"
#include "core/profile/metrics.h"
#include "render/flamegraph/panels.h"
#include "render/flamegraph/request_graph.h"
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

bool analysis_draws_requests(const struct analysis *analysis)
{
	const struct draw_options *options = analysis->options;
	/* These speak of the profile's own stacks and weights. */
	bool is_about_stacks =
		options->reverse || options->separate_threads || options->reference_total > 0 ||
		options->attributes.list.count ||
		(!analysis_is_comparison(analysis) && analysis->scale.factors[AFTER] != 1);

	const struct account *front = drawn_account(&analysis->findings, analysis->waits, AFTER);

	if (!front || !analysis_is_compact(analysis) || is_about_stacks ||
	    has_time(analysis, PANEL_RUNNING))
		return false;
	/* The little that an idle job does would fill the picture. */
	return !front->service.is_job || analysis->findings.stalls.count ||
	       analysis_is_comparison(analysis);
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

	if (MIN(figures[AFTER], figures[BEFORE]) > 0)
		change *= CHANGE_IN_BOTH;
	return color_of_change(analysis->options->negate ? -change : change);
}

uint32_t color_of_finding(const struct analysis *analysis, const struct finding *finding)
{
	if (!analysis_is_comparison(analysis))
		return color_of_reason(finding->reason, false);

	/* The legend's own colour for its first word, however large the change. */
	double larger = MAX(finding->figures[AFTER], finding->figures[BEFORE]);
	bool has_changed = finding->rank > 0 && finding->change.estimate != 0;

	return color_of_figures(analysis, finding->figures,
				has_changed ? copysign(larger, finding->change.estimate) : 0);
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
				      caption->compact && number <= MAX_MARKS ? number : 0,
				      .place = number });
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

static void add_key(struct caption *caption, const char *text, uint32_t color)
{
	list_add(&caption->legend, (struct keyed_line){ copy_string(text), color });
}

static void add_change_keys(struct caption *caption, double sign, bool has_noise)
{
	add_key(caption, "removed", color_of_change(-sign));
	add_key(caption, "shrank", color_of_change(-sign * CHANGE_IN_BOTH));
	add_key(caption, has_noise ? "within the noise" : "unchanged", color_of_change(0));
	add_key(caption, "grew", color_of_change(sign * CHANGE_IN_BOTH));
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
	struct drawn_colors of_requests = {};

	if (analysis_draws_requests(analysis))
		of_requests = request_graph_colors(analysis);
	if (of_requests.has_queue)
		add_key(caption, "queued", QUEUED_COLOR);
	for (enum reason i = 1; i <= REASON_COUNT; i++) {
		enum reason reason = i % REASON_COUNT;

		if (of_requests.has_reason[reason] || has_reason(analysis, reason))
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

static void add_how_to_read(struct text *text, const struct caption *caption,
			    const struct analysis *analysis)
{
	struct site *const *whole = analysis->findings.whole;
	bool draws_requests = analysis_draws_requests(analysis);

	if (analysis_is_comparison(analysis))
		text_add_string(
			text,
			"Each stack is as wide as the larger of its two sides, so what went away is drawn too. ");
	if (draws_requests)
		text_add_string(
			text,
			"A dark row is a process, and its time is shared out in proportion among the stacks that wait for it. ");
	else if (has_time(analysis, PANEL_RUNNING))
		text_add_string(text, "Each thread is as wide as its lifetime in the recording. ");
	else if (analysis->waits->off_cpu && analysis->waits->unit.ns > 0 && caption->panels.count)
		text_printf(
			text,
			"%s wait side by side, so their waiting can add up to more than the length of the recording. ",
			capital_plural(waiter_noun(analysis)).text);
	if (draws_requests && analysis_is_comparison(analysis) &&
	    whole[BEFORE]->has_followed != whole[AFTER]->has_followed)
		text_add_string(
			text,
			"Only one side followed other processes, so their frames are that side's alone. ");
	if (!draws_requests && leaves_computing_out(analysis))
		text_add_string(text,
				"The graph has no time on the CPU; --metric on-cpu draws that. ");
	if (caption->compact && analysis->findings.stalls.count)
		text_add_string(text, "A thick line is as long as a finding's time. ");
	if (analysis_coloring(analysis) == COLORING_REASON && caption->panels.count)
		text_add_string(text, "Kernel frames are a shade darker. ");
	if (caption->compact && caption->panels.count)
		text_add_string(
			text,
			"A pale box stands for several library or kernel frames, and start-up, scheduler and interpreter frames are left out; --frames all draws them. ");
}

static void write_notes(struct caption *caption, const struct analysis *analysis, double cut_off)
{
	CLEANUP(lines_free) struct lines caveats = {};
	AUTO_TEXT struct text text = {};

	add_how_to_read(&text, caption, analysis);
	if (text.length) {
		text_cut(&text, text.length - 1);
		list_add(&caption->notes, text_take(&text));
	}
	list_change_notes(&caveats, analysis);
	list_picture_caveats(&caveats, analysis);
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
	write_legend(caption_ret, analysis);
	caption_add_panels(caption_ret, analysis);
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
	list_for_each(panel, &caption->panels) {
		free(panel->root_name);
		free(panel->heading);
		free(panel->explanation);
	}
	free(caption->panels.at);
	lines_free(&caption->notes);
}

#include "render/flamegraph/panels.h"

#include "core/analysis/account/requests_view.h"
#include "core/profile/metrics.h"
#include "render/wording/requests.h"
#include "render/wording/steps.h"

uint64_t unsure_weight(const struct analysis *analysis)
{
	uint64_t weight = 0;

	list_for_each(wait, &analysis->waits->list)
		if (wait->kind == KIND_IDLE_GUESSED && wait->side == AFTER)
			weight += wait->weight;
	return weight;
}

/* Whether a finding of tasks, or else of threads, needs their own panel to be seen. */
static bool has_findings_for(const struct analysis *analysis, bool of_tasks)
{
	const struct findings *findings = &analysis->findings;
	bool draws_requests = analysis_draws_requests(analysis);

	for (size_t i = 0; i < findings->stalls.count; i++) {
		const struct finding *finding = &findings->stalls.at[i];
		bool is_shown =
			draws_requests &&
			(i >= MAX_ANSWERS || requests_view_has(findings, analysis->waits, finding));

		if (finding->is_of_tasks == of_tasks && !is_shown)
			return true;
	}
	return !of_tasks && !draws_requests && analysis_is_comparison(analysis);
}

/* Stalls are a strip if no finding needs them. Idle time is one, unless it is all there is. */
static void choose_strip(struct panel_caption *panel, const struct analysis *analysis)
{
	const uint64_t *totals = analysis->findings.totals.by_panel[AFTER];
	bool draws_requests = analysis_draws_requests(analysis);

	if (!analysis_is_compact(analysis) || (!analysis_is_split(analysis) && !draws_requests))
		return;
	panel->strip_width = 1;
	if (panel->panel == PANEL_IDLE) {
		panel->is_strip = draws_requests || has_findings_for(analysis, false) ||
				  has_findings_for(analysis, true);
		return;
	}
	panel->is_strip = !has_findings_for(analysis, false);
	if (!analysis->findings.stalls.count && totals[PANEL_IDLE] > totals[PANEL_STALLS])
		panel->strip_width = (double)totals[PANEL_STALLS] / (double)totals[PANEL_IDLE];
}

/* A comparison leaves some stalls out of its figure, and draws them all. */
static void add_stalls_set_apart(struct text *text, const struct analysis *analysis)
{
	const struct comparison *compared = &analysis->findings.compared;
	double apart[SIDE_COUNT];

	for (enum side_index side = 0; side < SIDE_COUNT; side++)
		apart[side] = compared->cpu_figures[side] + compared->background_figures[side];
	if (apart[BEFORE] + apart[AFTER] > 0)
		text_printf(text, "; %s → %s more is for a CPU or in the background",
			    format_figure(&analysis->scale, apart[BEFORE]).text,
			    format_figure(&analysis->scale, apart[AFTER]).text);
}

/* Where the headline gives the change of the stall time, the heading has the same figures. */
static bool heads_with_compared(const struct analysis *analysis, enum panel panel)
{
	return panel == PANEL_STALLS && analysis_is_comparison(analysis) &&
	       analysis->waits->off_cpu && !analysis_draws_requests(analysis);
}

static char *explain_panel(const struct panel_caption *panel, const struct analysis *analysis)
{
	uint64_t unsure = analysis_is_compact(analysis) ? unsure_weight(analysis) : 0;
	AUTO_TEXT struct text text = {};
	const char *waiter = waiter_noun(analysis);

	if (panel->panel != PANEL_IDLE && panel->is_strip && !analysis->findings.stalls.count &&
	    panel->strip_width < 1)
		return copy_string(
			"none is large enough to be a finding; drawn at the scale of the idle time");
	if (panel->panel != PANEL_IDLE) {
		text_printf(&text, "%ss held up in the middle of their work", waiter);
		if (heads_with_compared(analysis, panel->panel))
			add_stalls_set_apart(&text, analysis);
		return text_take(&text);
	}
	text_printf(&text, "%ss waiting for work", waiter);
	if (unsure)
		text_printf(&text, "; %s of it is unsure",
			    format_scaled(&analysis->scale, AFTER, unsure).text);
	if (panel->is_strip || (analysis_is_split(analysis) && !analysis_is_compact(analysis)))
		text_add_string(&text, "; drawn at its own scale");
	return text_take(&text);
}

static char *write_heading(const struct analysis *analysis, enum panel panel)
{
	static const char *const names[2][2] = { { "Stalls", "Idle" },
						 { "Threads' stalls", "Threads' idle time" } };
	const struct scale *scale = &analysis->scale;
	const struct findings *findings = &analysis->findings;
	const char *name = names[analysis_draws_requests(analysis)][panel == PANEL_IDLE];
	struct phrase phrases[SIDE_COUNT];
	double figures[SIDE_COUNT];

	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		figures[side] = scaled(scale, side, findings->totals.by_panel[side][panel]);
		phrases[side] = format_scaled(scale, side, findings->totals.by_panel[side][panel]);
		if (heads_with_compared(analysis, panel)) {
			figures[side] = findings->compared.figures[side];
			phrases[side] = format_figure(scale, figures[side]);
		}
	}
	if (!analysis_is_comparison(analysis))
		return format_string("%s: %s", name, phrases[AFTER].text);
	/* Beside the change of the requests, a second percentage would only confuse. */
	if (analysis_draws_requests(analysis))
		return format_string("%s: %s → %s", name, phrases[BEFORE].text,
				     phrases[AFTER].text);
	return format_string("%s: %s → %s (%s)", name, phrases[BEFORE].text, phrases[AFTER].text,
			     format_growth(figures[BEFORE], figures[AFTER]).text);
}

static const char *name_of_root(const struct analysis *analysis, enum panel panel)
{
	if (!analysis_is_split(analysis))
		return "all";
	return panel == PANEL_IDLE ? "all idle time" : "all stalls";
}

static struct panel_caption panel_of_threads(const struct analysis *analysis, enum panel panel)
{
	struct panel_caption caption = { panel, copy_string(name_of_root(analysis, panel)),
					 write_heading(analysis, panel) };

	choose_strip(&caption, analysis);
	caption.explanation = explain_panel(&caption, analysis);
	return caption;
}

static struct panel_caption panel_of_requests(const struct analysis *analysis)
{
	const struct account *front = drawn_account(&analysis->findings, analysis->waits, AFTER);
	const char *explanation = "all of them together";
	/* Recordings of earlier releases do not name their services. */
	const char *target = front->service.program
				     ? NULL
				     : details_common(analysis_details(analysis, AFTER), target);

	const char *root = target ?: program_of(front);

	if (front->service.is_job) {
		root = "its threads together";
		explanation = "the time for which its threads ran or stalled";
	} else if (requests_flow(front)) {
		explanation = "on average; what a stack waits for stands on it";
	}
	return (struct panel_caption){ PANEL_STALLS, printable_copy(root),
				       copy_string(title_of_account(front)),
				       copy_string(explanation), GRAPH_REQUESTS };
}

static struct panel_caption panel_of_tasks(const struct analysis *analysis)
{
	return (struct panel_caption){
		PANEL_STALLS, copy_string("all stalled tasks"),
		copy_string(capital_plural(task_noun(analysis->waits->profile)).text),
		copy_string("suspended in the middle of their work; the threads are below"),
		GRAPH_TASKS
	};
}

void caption_add_panels(struct caption *caption, const struct analysis *analysis)
{
	bool stalls = has_time(analysis, PANEL_STALLS), idle = has_time(analysis, PANEL_IDLE);
	bool running = has_time(analysis, PANEL_RUNNING);

	caption->split = analysis_is_split(analysis);
	if (analysis_draws_requests(analysis))
		list_add(&caption->panels, panel_of_requests(analysis));
	if (caption->compact && has_findings_for(analysis, true))
		list_add(&caption->panels, panel_of_tasks(analysis));
	if (!running && (caption->split || (analysis->waits->off_cpu && stalls != idle))) {
		for (enum panel panel = 0; panel < PANEL_COUNT; panel++)
			if (has_time(analysis, panel))
				list_add(&caption->panels, panel_of_threads(analysis, panel));
	} else if (running || stalls || idle) {
		list_add(&caption->panels,
			 (struct panel_caption){ PANEL_STALLS, copy_string("all") });
	}
}

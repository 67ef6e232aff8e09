#include "render/flamegraph/caption.h"
#include "core/profile/frame.h"

enum {
	MAX_ANSWERS = 3,
};

enum coloring subject_coloring(const struct subject *subject)
{
	const struct palette *palette = &subject->options->palette;

	if (subject_is_comparison(subject))
		return COLORING_CHANGE;
	return subject->waits->off_cpu && !palette->name && !palette->remembers &&
			       palette->shading == SHADING_BY_NAME
		       ? COLORING_REASON
		       : COLORING_NAME;
}

static bool has_time(const struct subject *subject, enum panel panel)
{
	return subject->findings.totals.by_panel[AFTER][panel] ||
	       subject->findings.totals.by_panel[BEFORE][panel];
}

bool subject_is_split(const struct subject *subject)
{
	return !subject->options->one_panel && !subject->options->chart &&
	       !has_time(subject, PANEL_RUNNING) && has_time(subject, PANEL_STALLS) &&
	       has_time(subject, PANEL_IDLE);
}

uint32_t color_of_figures(const struct subject *subject, const double figures[SIDE_COUNT],
			  enum presence presence)
{
	double larger = MAX(figures[AFTER], figures[BEFORE]);
	double change = presence == PRESENT_UNSURE || larger <= 0
				? 0
				: (figures[AFTER] - figures[BEFORE]) / larger;

	return color_of_change(subject->options->negate ? -change : change);
}

uint32_t color_of_finding(const struct subject *subject, const struct finding *finding)
{
	return subject_is_comparison(subject)
		       ? color_of_figures(subject, finding->figures, finding->presence)
		       : color_of_reason(finding->reason, false);
}

static char *default_title(const struct subject *subject)
{
	const struct draw_options *options = subject->options;

	AUTO_FREE char *metric = printable_copy(has_time(subject, PANEL_RUNNING) ? "Wall-Clock" : subject->waits->workers ? "Stall" : subject->waits->off_cpu ? "Off-CPU" : subject->waits->metric ?: "");
	return format_string("%s%.80s%s%s", subject_is_comparison(subject) ? "Differential " : "",
			     metric, *metric ? " " : "",
			     options->chart	 ? "Flame Chart"
			     : options->inverted ? "Icicle Graph"
						 : "Flame Graph");
}

static void write_answers(struct caption *caption, const struct subject *subject)
{
	const struct finding_list *stalls = &subject->findings.stalls;
	AUTO_TEXT struct text text = {};

	if (!subject->waits->off_cpu && !subject->waits->metric && !subject_is_comparison(subject))
		return;
	for (size_t i = 0; i < MIN(stalls->count, MAX_ANSWERS); i++) {
		const struct finding *finding = &stalls->at[i];
		uint32_t color = subject_coloring(subject) == COLORING_NAME
					 ? color_of_reason(REASON_MIXED, false)
					 : color_of_finding(subject, finding);

		if (finding->figures[AFTER] == finding->figures[BEFORE])
			break;
		add_finding_sentence(&text, subject, finding);
		list_add(&caption->answers, (struct keyed_line){ take_unmarked(&text), color });
	}
}

static void add_key(struct caption *caption, const char *text, uint32_t color)
{
	list_add(&caption->legend, (struct keyed_line){ copy_string(text), color });
}

static void write_legend(struct caption *caption, const struct subject *subject)
{
	double sign = subject->options->negate ? -1 : 1;

	if (subject_coloring(subject) == COLORING_CHANGE) {
		add_key(caption, "removed", color_of_change(-sign));
		add_key(caption, "shrank", color_of_change(-sign / 2));
		add_key(caption, "unchanged", color_of_change(0));
		add_key(caption, "grew", color_of_change(sign / 2));
		add_key(caption, "new", color_of_change(sign));
	}
	if (subject_coloring(subject) != COLORING_REASON)
		return;
	for (enum reason i = 1; i <= REASON_COUNT; i++) {
		enum reason reason = i % REASON_COUNT;

		if (subject->findings.totals.by_reason[AFTER][PANEL_STALLS][reason] ||
		    subject->findings.totals.by_reason[AFTER][PANEL_IDLE][reason] ||
		    subject->findings.totals.by_reason[AFTER][PANEL_RUNNING][reason])
			add_key(caption, reason_name(reason), color_of_reason(reason, false));
	}
	if (caption->legend.count > 1)
		add_key(caption, "several reasons", color_of_reason(REASON_MIXED, false));
	if (names_find(&subject->waits->profile->names, slice_of(FRAME_WAKER_MARK)))
		add_key(caption, "the waker, from its leaf up to its name", WAKER_COLOR);
}

static struct panel_caption caption_panel(const struct subject *subject, enum panel panel)
{
	const struct scale *scale = &subject->scale;
	uint64_t after = subject->findings.totals.by_panel[AFTER][panel];
	uint64_t before = subject->findings.totals.by_panel[BEFORE][panel];
	const char *name = panel == PANEL_IDLE ? "Idle" : "Stalls";
	struct panel_caption caption = { panel, "all" };

	if (subject_is_comparison(subject))
		caption.heading = format_string(
			"%s: %s → %s (%s)", name, format_scaled(scale, BEFORE, before).text,
			format_scaled(scale, AFTER, after).text,
			format_change(scaled(scale, BEFORE, before), scaled(scale, AFTER, after))
				.text);
	else
		caption.heading =
			format_string("%s: %s", name, format_scaled(scale, AFTER, after).text);
	caption.explanation = format_string(
		"%s%s",
		panel == PANEL_IDLE ? "threads at rest, waiting for work"
				    : "threads held up in the middle of their work",
		subject_is_split(subject) && panel == PANEL_IDLE ? "; drawn at its own scale" : "");
	if (subject_is_split(subject))
		caption.root_name = panel == PANEL_IDLE ? "all idle time" : "all stalls";
	return caption;
}

static void write_panels(struct caption *caption, const struct subject *subject)
{
	bool stalls = has_time(subject, PANEL_STALLS), idle = has_time(subject, PANEL_IDLE);
	bool running = has_time(subject, PANEL_RUNNING);

	caption->split = subject_is_split(subject);
	if (!running && (caption->split || (subject->waits->off_cpu && stalls != idle))) {
		for (enum panel panel = 0; panel < PANEL_COUNT; panel++)
			if (has_time(subject, panel))
				list_add(&caption->panels, caption_panel(subject, panel));
	} else if (running || stalls || idle) {
		list_add(&caption->panels, (struct panel_caption){ PANEL_STALLS, "all" });
	}
}

static void write_notes(struct caption *caption, const struct subject *subject, double cut_off)
{
	CLEANUP(lines_free) struct lines caveats = {};
	AUTO_TEXT struct text text = {};

	if (subject_is_comparison(subject))
		text_add_string(
			&text,
			"Each stack is as wide as the larger of its two sides, so what went away is drawn too. ");
	if (has_time(subject, PANEL_RUNNING))
		text_add_string(&text, "Each thread is as wide as its lifetime in the recording. ");
	else if (subject->waits->off_cpu && subject->waits->unit.ns > 0 && caption->panels.count)
		text_add_string(
			&text,
			"Threads wait side by side, so their waiting can add up to more than the length of the recording. ");
	if (subject_coloring(subject) == COLORING_REASON && caption->panels.count)
		text_add_string(&text, "Kernel frames are a shade darker. ");
	if (text.length) {
		text_cut(&text, text.length - 1);
		list_add(&caption->notes, text_take(&text));
	}
	list_caveats(&caveats, subject, true);
	list_for_each(caveat, &caveats)
		text_printf(&text, "%s%s", text.length ? " " : "", *caveat);
	if (text.length)
		list_add(&caption->notes, take_unmarked(&text));
	if (cut_off > 0)
		list_add(
			&caption->notes,
			format_string(
				"Cut-off: to fit --max-size, stacks under %g%% of their panel were merged into their %s. Totals are exact.",
				cut_off * 100, subject->options->reverse ? "callees" : "callers"));
}

void caption_write(struct caption *caption_ret, const struct subject *subject, double cut_off)
{
	const struct draw_options *options = subject->options;
	AUTO_TEXT struct text text = {};

	*caption_ret = (struct caption){
		.title = options->title ? printable_copy(options->title) : default_title(subject),
		.subtitle = options->subtitle ? printable_copy(options->subtitle) : NULL,
		.cut_off = cut_off,
	};
	add_facts_line(&text, subject);
	caption_ret->facts = take_unmarked(&text);
	add_headline(&text, subject);
	if (subject->verdict)
		text_printf(&text, " %s", subject->verdict->text);
	caption_ret->headline = take_unmarked(&text);
	write_answers(caption_ret, subject);
	write_legend(caption_ret, subject);
	write_panels(caption_ret, subject);
	write_notes(caption_ret, subject, cut_off);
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
		free(panel->heading);
		free(panel->explanation);
	}
	free(caption->panels.at);
	lines_free(&caption->notes);
}

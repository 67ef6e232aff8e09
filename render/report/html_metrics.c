/* The report's section for each group of metrics. */
#include "core/profile/metrics.h"
#include "render/report/html_parts.h"
#include "render/report/section_tables.h"

enum {
	MAX_ROWS = 15,
	MAX_GRAPH_FRAMES = 400,
	LEAST_GRAPH_FRAMES = 20,
};

static void write_graph(struct report *report, const struct analysis *metric)
{
	size_t frames = MIN(report->page->metric_frames / report->analysis->metrics.count,
			    MAX_GRAPH_FRAMES);
	CLEANUP(caption_free) struct caption caption = {};
	CLEANUP(scene_free) struct scene scene = {};

	if (metric == report->analysis || !metric->waits->list.count ||
	    frames < LEAST_GRAPH_FRAMES || metric_is_machine_wide(metric))
		return;
	caption_write(&caption, metric, 0);
	scene_compose(&scene, metric, metric->waits, &caption,
		      &(struct scene_options){ frames, true });
	text_printf(&report->line, "Graph of %s", metric_name(metric->waits->profile));
	html_flush(report, "<details class=\"still-graph\"><summary>", "</summary>\n");
	svg_write_inline(&scene, caption.title, false, report->out);
	text_add_string(report->out, "</details>\n");
}

static struct wait_stats lengths_of(const struct analysis *metric, enum side_index side)
{
	struct wait_stats stats = {};

	list_for_each(detail, &analysis_details(metric, side)->stacks) {
		stats.estimated |= detail->stats.estimated;
		list_for_each(bin, &detail->stats.histogram)
			stats_add_bin(&stats, *bin);
	}
	return stats;
}

static void write_lengths(struct report *report, const struct analysis *metric)
{
	CLEANUP(stats_free) struct wait_stats after = lengths_of(metric, AFTER);
	CLEANUP(stats_free) struct wait_stats before = lengths_of(metric, BEFORE);

	if (!after.histogram.count && !before.histogram.count)
		return;
	text_add_string(report->out, "<figure><figcaption>How long each took</figcaption>");
	html_histogram(report, &after, analysis_is_comparison(metric) ? &before : NULL,
		       color_of_reason(REASON_DISK, false));
	text_add_string(report->out, "</figure>\n");
}

static void write_section(struct report *report, const struct section *section)
{
	CLEANUP(lines_free) struct lines sentences = {};

	html_begin_section(report, NULL, section->title);
	text_add_string(report->out, "<div class=\"metrics\">\n");
	section_list_sentences(&sentences, section, report->analysis);
	list_for_each(sentence, &sentences) {
		text_add_string(&report->line, *sentence);
		html_flush(report, "<p>", "</p>\n");
	}

	text_add_string(report->out, "<div class=\"columns\">\n");
	for (enum breakdown breakdown = 0; breakdown < BREAKDOWN_COUNT; breakdown++) {
		AUTO_TABLE struct table table = table_of_section(section, breakdown, MAX_ROWS);
		if (table.rows.count)
			html_table(report, &table);
	}
	write_lengths(report, section->metrics[0]);
	text_add_string(report->out, "</div>\n");

	for (size_t i = 0; i < section->count; i++)
		write_graph(report, section->metrics[i]);
	text_add_string(report->out, "</div></section>\n");
}

void html_write_metrics(struct report *report)
{
	AUTO_FREE struct sections sections = {};

	sections_gather(&sections, report->analysis);
	list_for_each(section, &sections)
		write_section(report, section);
}

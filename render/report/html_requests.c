/* The report's section on requests. */
#include "render/report/html_parts.h"
#include "render/report/latency_strip.h"
#include "render/report/request_tables.h"
#include "render/wording/requests.h"

enum {
	MAX_HANDLERS = 12,
};

static void write_step(struct text *out, const struct latency_strip *strip,
		       const struct series_point *point)
{
	double step = (double)time_series_step_seconds(strip->series);
	double queued = MIN((double)point->queued_ns / (double)MAX(point->total_ns, 1), 1);

	text_printf(
		out,
		"<span style=\"left:%.2f%%;width:%.2f%%;height:%.1f%%;--queued:%.0f%%\" title=\"%s: %s, %s\"></span>",
		100.0 * (double)(point->second - strip->first_second) / (double)strip->seconds,
		100 * step / (double)strip->seconds, 100 * latency_at(point) / strip->highest_ns,
		100 * queued, format_second(strip, point->second).text,
		format_counted(point->count, "request").text, format_time(latency_at(point)).text);
}

static void write_latency_strip(struct report *report, enum side_index side)
{
	struct latency_strip strip = latency_strip_of(report->analysis, side);
	const char *of_side = side == BEFORE ? ", before" : ", after";
	struct text *out = report->out;

	if (!strip.series)
		return;
	text_printf(out, "<h3>Latency over time%s</h3>",
		    analysis_is_comparison(report->analysis) ? of_side : "");
	add_latency_range(&report->line, &strip);
	html_flush(report, "<p class=\"aside\">", " The darker part was queued.</p>\n");
	text_printf(out, "<div class=\"latency\" aria-hidden=\"true\"><small>%s</small>",
		    format_time(strip.highest_ns).text);
	list_for_each(point, strip.series)
		write_step(out, &strip, point);
	text_printf(out, "</div><p class=\"axis aside\"><span>%s</span><span>%s UTC</span></p>\n",
		    format_second(&strip, strip.first_second).text,
		    format_second(&strip, strip.first_second + strip.seconds).text);
}

static void write_handlers(struct report *report)
{
	AUTO_TABLE struct table table = table_of_handlers(report->analysis, MAX_HANDLERS);

	if (!table.rows.count)
		return;
	text_add_string(&report->line, table.title);
	html_flush(report, "<h3>", "</h3>\n");
	html_table(report, &table);
}

void html_write_requests(struct report *report)
{
	struct text *page = report->out;
	AUTO_TEXT struct text body = {};

	report->out = &body;
	add_requests_summary(&report->line, report->analysis);
	add_slowest_requests(&report->line, report->analysis);
	html_flush(report, "<p>", "</p>\n");
	html_write_service_map(report);
	for (int side = analysis_is_comparison(report->analysis); side >= AFTER; side--)
		write_latency_strip(report, side);
	write_handlers(report);
	html_write_waterfalls(report);
	report->out = page;
	if (!body.length)
		return;
	html_begin_section(report, "requests", "Requests");
	text_printf(page, "%s</section>\n", body.at);
}

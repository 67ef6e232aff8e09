/* The report's bar of where a request's time goes, and its section on requests. */
#include "render/report/html_parts.h"
#include "render/report/judgement_tables.h"
#include "render/wording/requests.h"
#include "render/wording/uncounted.h"

enum {
	MAX_ROWS = 30,
};

void html_write_request_bar(struct report *report)
{
	const struct caption *caption = &report->page->caption;
	struct text *out = report->out;

	if (!caption->request_heading)
		return;
	text_add_string(&report->line, caption->request_heading);
	html_flush(report, "<div class=\"requests\"><b>", "</b>\n<div class=\"segments\">");
	list_for_each(part, &caption->request_parts)
		text_printf(
			out,
			"<span class=\"swatch%s\" style=\"width:%.2f%%;background-color:%s\"></span>",
			part->hatched ? " hatched" : "", part->share * 100,
			format_color(part->color).text);
	text_add_string(out, "</div>\n<div class=\"legend\">");
	list_for_each(part, &caption->request_parts) {
		text_add_string(out, "<span>");
		html_swatch(out, part->color, part->hatched);
		text_add_string(&report->line, part->text);
		html_flush(report, "", "</span>\n");
	}
	text_add_string(out, "</div></div>\n");
}

static void write_titled_table(struct report *report, const struct table *table)
{
	if (!table->rows.count)
		return;
	text_add_string(&report->line, table->title);
	html_flush(report, "<div><h3>", "</h3>\n");
	html_table(report, table);
	text_add_string(report->out, "</div>\n");
}

void html_write_requests(struct report *report)
{
	AUTO_TABLE struct table parts = table_of_request_time(report->analysis);
	AUTO_TABLE struct table slowest = table_of_slow_requests(report->analysis, MAX_ROWS);
	AUTO_TABLE struct table singles = table_of_single_requests(report->analysis, MAX_ROWS);
	AUTO_TABLE struct table endpoints = table_of_endpoints(report->analysis, MAX_ROWS);

	if (!parts.rows.count && !endpoints.rows.count)
		return;
	html_begin_section(report, "requests", "Requests");
	add_requests_summary(&report->line, report->analysis);
	add_slowest_requests(&report->line, report->analysis);
	add_uncounted_ports(&report->line, analysis_details(report->analysis, AFTER), MAX_ROWS);
	html_flush(report, "<p>", "</p>\n");
	text_add_string(report->out, "<div class=\"columns\">\n");
	write_titled_table(report, &parts);
	write_titled_table(report, &slowest);
	write_titled_table(report, &singles);
	write_titled_table(report, &endpoints);
	text_add_string(report->out, "</div></section>\n");
}

/* The report's map of the services: nested lists, which the style sheet lays out as a tree. */
#include "core/analysis/account/requests_view.h"
#include "core/analysis/account/service_map.h"
#include "render/report/html_parts.h"
#include "render/report/request_tables.h"
#include "render/wording/steps.h"

/* Leaves its item open, for the list of its own calls. */
static void write_service(struct report *report, const struct account *service, const char *peer,
			  double ns)
{
	text_printf(report->out, "<li><span class=\"edge\">%s</span><span class=\"service%s\">",
		    format_time(ns / count_of_front(report->analysis)).text,
		    service ? "" : " untraced");
	text_add_string(&report->line, service ? program_of(service) : "not traced");
	html_flush(report, "<b>", "</b>");
	if (peer)
		add_quoted_path(&report->line, peer);
	html_flush(report, "", "");
	text_add_string(report->out, "</span>");
}

void html_write_service_map(struct report *report)
{
	const struct analysis *analysis = report->analysis;
	const struct account *front = drawn_account(&analysis->findings, analysis->waits, AFTER);
	AUTO_FREE struct service_map map;
	unsigned open_lists = 0;

	service_map_make(&map, &analysis->findings, analysis->waits);
	if (!map.count)
		return;
	text_printf(
		report->out,
		"<h3>Services%s</h3><p class=\"aside\">Each arrow has the time that %s spends beyond it.</p>\n"
		"<div class=\"map\" role=\"group\" tabindex=\"0\" aria-label=\"Services\"><ul>",
		analysis_is_comparison(analysis) ? ", after" : "",
		count_of_front(analysis) > 1 ? "an average request" : "all the work");
	write_service(report, front, front->port, front->whole_ns);
	list_for_each(link, &map) {
		text_add_string(report->out, link->depth == open_lists ? "<ul>" : "</li>");
		for (; open_lists > link->depth + 1; open_lists--)
			text_add_string(report->out, "</ul></li>");
		open_lists = link->depth + 1;
		write_service(report, link->callee, link->peer, link->ns);
	}
	for (unsigned i = 0; i <= open_lists; i++)
		text_add_string(report->out, "</li></ul>");
	text_add_string(report->out, "</div>\n");
}

/* The report's parts on the intervals of a long recording. */
#include <math.h>

#include "core/util/time_of_day.h"
#include "render/report/history_table.h"
#include "render/report/html_parts.h"
#include "render/wording/history.h"

enum {
	/* A day of minutes, if --max-size has this many bytes for each. */
	MAX_ROWS = 1440,
	BYTES_FOR_A_ROW = 3400,
	LEAST_ROWS = 12,
	MAX_BARS = 240,
	LEAST_BARS = 3,
};

struct bar {
	const struct interval *tallest;
	double ns;
	bool stands_out;
};

void html_write_outliers(struct report *report)
{
	CLEANUP(lines_free) struct lines sentences = {};

	list_outliers(&sentences, report->analysis);
	list_for_each(sentence, &sentences) {
		text_add_string(&report->line, *sentence);
		html_flush(report, "<p class=\"outlier\">", "</p>\n");
	}
}

static bool has_answered_requests(const struct history *history)
{
	list_for_each(interval, &history->intervals)
		if (interval->requests.lengths.count)
			return true;
	return false;
}

/* Each bar is a stretch of time, so gaps between the recordings show. Returns the highest. */
static double fill_bars(struct bar *bars, size_t count, const struct history *history,
			bool of_requests)
{
	struct time_range span = history_span(history);
	double highest_ns = 1;

	list_for_each(interval, &history->intervals) {
		double middle = (double)(interval->time.start - span.start) +
				(double)(interval->time.end - interval->time.start) / 2;
		double share = middle / (double)MAX(span.end - span.start, 1);
		struct bar *bar = &bars[MIN((size_t)(share * (double)count), count - 1)];
		double ns = of_requests ? (double)interval->requests.lengths.longest_ns
					: interval->stall_ns;

		if (!bar->tallest || ns > bar->ns) {
			bar->tallest = interval;
			bar->ns = ns;
		}
		bar->stands_out |= interval->stands_out;
		highest_ns = MAX(highest_ns, ns);
	}
	return highest_ns;
}

static size_t count_bars(const struct history *history)
{
	struct time_range span = history_span(history);
	uint64_t longest_ns = 1;

	list_for_each(interval, &history->intervals)
		longest_ns = MAX(longest_ns, interval->time.end - interval->time.start);
	return (size_t)MIN(round((double)(span.end - span.start) / (double)longest_ns), MAX_BARS);
}

static void write_bars(struct report *report, const struct history *history)
{
	struct time_range span = history_span(history);
	bool of_requests = has_answered_requests(history), with_date = history_needs_dates(history);
	size_t count = count_bars(history);
	struct bar bars[MAX_BARS] = {};
	struct text *out = report->out;

	if (count < LEAST_BARS)
		return;

	double highest_ns = fill_bars(bars, count, history, of_requests);

	text_printf(out, "<h3>%s</h3><div class=\"latency\" aria-hidden=\"true\"><small>%s</small>",
		    of_requests ? "The slowest request" : "Time in stalls",
		    format_time(highest_ns).text);
	for (size_t i = 0; i < count; i++) {
		if (!bars[i].tallest)
			continue;
		text_printf(
			out,
			"<span%s style=\"left:%.2f%%;width:%.2f%%;height:%.1f%%;--queued:0%%\" title=\"%s: %s\"></span>",
			bars[i].stands_out ? " class=\"stands-out\"" : "",
			100.0 * (double)i / (double)count, 100.0 / (double)count,
			100 * bars[i].ns / highest_ns,
			format_clock(bars[i].tallest->time.start, with_date).text,
			format_time(bars[i].ns).text);
	}
	text_printf(out, "</div><p class=\"axis aside\"><span>%s</span><span>%s UTC</span></p>\n",
		    format_clock(span.start, with_date).text,
		    format_clock(span.end, with_date).text);
}

void html_write_history(struct report *report)
{
	size_t room = report->analysis->options->max_size / BYTES_FOR_A_ROW;
	AUTO_TABLE struct table table =
		table_of_intervals(report->analysis, MAX(MIN(room, MAX_ROWS), LEAST_ROWS));

	if (!table.rows.count)
		return;
	html_begin_section(report, "intervals", table.title);
	write_bars(report, report->analysis->history);
	text_add_string(&report->line, table.aside);
	html_flush(report, "<p class=\"aside\">", "</p>\n");
	html_table(report, &table);
	text_add_string(report->out, "</section>\n");
}

/* The report's timeline: a lane for each thread, and the number of preempted threads. */
#include <math.h>

#include "core/profile/timeline.h"
#include "render/flamegraph/intervals.h"
#include "render/flamegraph/label.h"
#include "render/report/html_parts.h"
#include "render/report/thread_table.h"
#include "render/wording/wording.h"

/* In pixels. templates/timeline.js reads what it needs from the elements. */
enum {
	WIDTH = 1200,
	LABELS_WIDTH = 190,
	PLOT_WIDTH = 1000,
	LANE_HEIGHT = 16,
	CURVE_HEIGHT = 48,
	AXIS_HEIGHT = 22,
	LABEL_CELLS = 16,
};

enum {
	MAX_LANES = 40,
	STROKE_BYTES = 24, /* of a column in which a lane changes */
	LEAST_COLUMNS = 50,
};

/* How a lane's column is drawn, by how much of it is stalled. */
enum stroke {
	STROKE_IDLE,
	STROKE_FAINT,
	STROKE_HALF,
	STROKE_FULL,
	STROKE_COUNT,
};

struct thread_lane {
	const struct interval *at; /* all of one thread */
	size_t count;
	uint64_t stall_ns;
};

struct chart {
	struct report *report;
	struct timeline timeline;
	struct intervals intervals;
	LIST(struct thread_lane) lanes;
	size_t threads;
	size_t columns;
	double column_ns;
	struct text paths[REASON_COUNT][STROKE_COUNT];
};

struct column {
	double ns[PANEL_COUNT][REASON_COUNT];
};

static void chart_free(struct chart *chart)
{
	timeline_free(&chart->timeline);
	free(chart->intervals.at);
	free(chart->lanes.at);
	for (enum reason reason = 0; reason < REASON_COUNT; reason++)
		for (enum stroke stroke = 0; stroke < STROKE_COUNT; stroke++)
			text_free(&chart->paths[reason][stroke]);
}

static int most_stalled_first(const void *left, const void *right)
{
	const struct thread_lane *a = left, *b = right;

	return COMPARE(b->stall_ns, a->stall_ns) ?: COMPARE(a->at, b->at);
}

static int by_thread(const void *a, const void *b)
{
	return COMPARE(((const struct thread_lane *)a)->at, ((const struct thread_lane *)b)->at);
}

static int by_thread_and_time(const void *left, const void *right)
{
	const struct interval *a = left, *b = right;

	return COMPARE(a->tid, b->tid) ?: COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->ns, b->ns);
}

static void choose_lanes(struct chart *chart)
{
	const struct waits *waits = chart->report->analysis->waits;

	intervals_gather(&chart->intervals, waits, waits->unfiltered);
	list_sort(&chart->intervals, by_thread_and_time);
	list_for_each(interval, &chart->intervals) {
		if (!chart->lanes.count || list_last(&chart->lanes)->at->tid != interval->tid)
			list_add(&chart->lanes, (struct thread_lane){ interval });
		list_last(&chart->lanes)->count++;
		if (wait_panel(interval->wait) == PANEL_STALLS)
			list_last(&chart->lanes)->stall_ns += interval->ns;
	}
	chart->threads = chart->lanes.count;
	list_sort(&chart->lanes, most_stalled_first);
	chart->lanes.count = MIN(chart->lanes.count, MAX_LANES);
	list_sort(&chart->lanes, by_thread);
}

/* Adds to each column the part of an interval that lies in it. `stride` is in doubles. */
static void spread(const struct chart *chart, double *first, size_t stride, uint64_t start,
		   uint64_t end, double height)
{
	for (size_t i = (size_t)((double)start / chart->column_ns);
	     i < chart->columns && (double)i * chart->column_ns < (double)end; i++)
		first[i * stride] +=
			height * (MIN((double)end, (double)(i + 1) * chart->column_ns) -
				  MAX((double)start, (double)i * chart->column_ns));
}

static enum reason heaviest(const double *ns, double *total_ret)
{
	enum reason most = 0;

	*total_ret = 0;
	for (enum reason reason = 0; reason < REASON_COUNT; reason++) {
		*total_ret += ns[reason];
		most = ns[reason] > ns[most] ? reason : most;
	}
	return most;
}

/* NULL where the thread mostly ran. */
static struct text *path_for(struct chart *chart, const struct column *column)
{
	double stalled, idle;
	enum reason stall = heaviest(column->ns[PANEL_STALLS], &stalled),
		    rest = heaviest(column->ns[PANEL_IDLE], &idle);
	double share = stalled / chart->column_ns;

	if (share >= 0.05)
		return &chart->paths[stall][share >= 0.6    ? STROKE_FULL
					    : share >= 0.25 ? STROKE_HALF
							    : STROKE_FAINT];
	return idle >= chart->column_ns / 2 ? &chart->paths[rest][STROKE_IDLE] : NULL;
}

static double x_of(const struct chart *chart, size_t column)
{
	return LABELS_WIDTH + round((double)column * PLOT_WIDTH / (double)chart->columns);
}

static void trace_lane(struct chart *chart, const struct thread_lane *lane, size_t middle)
{
	const size_t stride = sizeof(struct column) / sizeof(double);
	AUTO_FREE struct column *columns = allocate(chart->columns, sizeof(*columns));

	list_for_each(interval, lane)
		spread(chart, &columns->ns[wait_panel(interval->wait)][interval->wait->reason],
		       stride, interval->start_ns, interval->start_ns + interval->ns, 1);
	for (size_t first = 0, end; first < chart->columns; first = end) {
		struct text *path = path_for(chart, &columns[first]);
		for (end = first + 1;
		     end < chart->columns && path_for(chart, &columns[end]) == path;)
			end++;
		if (path)
			text_printf(path, "M%g %zuH%g", x_of(chart, first), middle,
				    x_of(chart, end));
	}
}

static void write_label(struct chart *chart, size_t baseline)
{
	text_printf(chart->report->out, "<text x=\"%d\" y=\"%zu\" text-anchor=\"end\">",
		    LABELS_WIDTH - 6, baseline);
	html_flush(chart->report, "", "</text>\n");
}

static void write_lanes(struct chart *chart)
{
	static const char *const styles[STROKE_COUNT] = { "stroke-width=\"3\"",
							  "stroke-width=\"6\"",
							  "stroke-width=\"10\"",
							  "stroke-width=\"14\"" };
	const struct profile *profile = chart->report->analysis->waits->profile;
	struct text *out = chart->report->out;

	for (size_t i = 0; i < chart->lanes.count; i++) {
		const struct thread_lane *lane = &chart->lanes.at[i];
		uint32_t thread = thread_of_node(&profile->tree, list_last(lane)->wait->node);
		struct slice name =
			first_cells(slice_of(profile_true_name(profile, thread)), LABEL_CELLS);
		size_t top = i * LANE_HEIGHT;

		text_printf(
			out,
			"<rect class=\"lane\" data-tid=\"%u\" x=\"%d\" y=\"%zu\" width=\"%d\" height=\"%d\"/>",
			lane->at->tid, LABELS_WIDTH, top + 1, PLOT_WIDTH, LANE_HEIGHT - 2);
		text_printf(&chart->report->line, "%.*s %u", (int)name.length, name.at,
			    lane->at->tid);
		write_label(chart, top + LANE_HEIGHT - 4);
		trace_lane(chart, lane, top + LANE_HEIGHT / 2);
	}
	for (enum reason reason = 0; reason < REASON_COUNT; reason++)
		for (enum stroke stroke = 0; stroke < STROKE_COUNT; stroke++)
			if (chart->paths[reason][stroke].length)
				text_printf(
					out,
					"<path data-reason=\"%s\" stroke=\"%s\" %s d=\"%s\"/>\n",
					reason_name(reason),
					format_color(color_of_reason(reason, stroke != STROKE_IDLE))
						.text,
					styles[stroke], chart->paths[reason][stroke].at);
}

/* Each column has the mean count; the scale ends at the peak. */
static void write_curve(struct chart *chart, size_t bottom)
{
	struct text *out = chart->report->out;
	AUTO_FREE double *sums = allocate(chart->columns, sizeof(*sums));
	AUTO_FREE struct count_steps steps = {};
	int64_t peak = 0;
	double height = 0;

	timeline_count_preempted(&chart->timeline, &steps);
	for (size_t i = 0; i + 1 < steps.count; i++) {
		spread(chart, sums, 1, steps.at[i].ns, steps.at[i + 1].ns,
		       (double)steps.at[i].count);
		peak = MAX(peak, steps.at[i].count);
	}
	text_printf(out, "<rect class=\"curve\" x=\"%d\" y=\"%zu\" width=\"%d\" height=\"%d\"/>",
		    LABELS_WIDTH, bottom - CURVE_HEIGHT, PLOT_WIDTH, CURVE_HEIGHT);
	text_printf(out, "<path fill=\"%s\" d=\"M%d %zu",
		    format_color(color_of_reason(REASON_PREEMPTED, true)).text, LABELS_WIDTH,
		    bottom);
	for (size_t i = 0; peak && i < chart->columns; i++) {
		double next = round(sums[i] / chart->column_ns / (double)peak * CURVE_HEIGHT);
		if (next != height)
			text_printf(out, "H%gV%g", x_of(chart, i), (double)bottom - next);
		height = next;
	}
	text_printf(out, "H%dV%zuz\"/>\n", LABELS_WIDTH + PLOT_WIDTH, bottom);
	text_add_string(&chart->report->line, "preempted threads");
	write_label(chart, bottom - CURVE_HEIGHT + 20);
	text_printf(&chart->report->line, "from 0 to %s", format_count(peak).text);
	write_label(chart, bottom - CURVE_HEIGHT + 36);
}

static void write_axis(struct chart *chart, size_t top)
{
	double length = (double)chart->timeline.ns, step = pow(10, floor(log10(length / 2)));

	step *= length / step > 10 ? 2 : length / step < 4 ? 0.5 : 1;
	for (int tick = 0; tick * step < length * 0.97; tick++)
		text_printf(
			chart->report->out,
			"<path class=\"tick\" d=\"M%.0f %zuv5\"/><text x=\"%.0f\" y=\"%zu\" text-anchor=\"middle\">%s</text>\n",
			LABELS_WIDTH + tick * step / length * PLOT_WIDTH, top,
			LABELS_WIDTH + tick * step / length * PLOT_WIDTH, top + AXIS_HEIGHT - 4,
			tick ? format_time(tick * step).text : "0");
}

void html_write_timeline(struct report *report)
{
	const struct analysis *analysis = report->analysis;
	CLEANUP(chart_free) struct chart chart = { report };

	if (!report->page->lane_bytes)
		return;
	timeline_build(&chart.timeline, analysis->waits->profile);
	choose_lanes(&chart);
	if (!chart.lanes.count || !chart.timeline.ns)
		return;
	chart.columns = MAX(
		MIN(report->page->lane_bytes / STROKE_BYTES / (chart.lanes.count + 1), PLOT_WIDTH),
		LEAST_COLUMNS);
	chart.column_ns = (double)chart.timeline.ns / (double)chart.columns;

	size_t axis = chart.lanes.count * LANE_HEIGHT + 6 + CURVE_HEIGHT;

	html_begin_section(report, "timeline", "Timeline");
	text_add_string(
		&report->line,
		"Colours are reasons, as in the graph. A bar is a stall, and is thicker the more of that moment it fills. A line is idle time, and a gap is time on a CPU.");
	if (chart.lanes.count < chart.threads)
		text_printf(&report->line, " These are the %zu threads of %s that stalled most.",
			    chart.lanes.count, format_count(chart.threads).text);
	html_flush(report, "<p class=\"aside\">", "</p>\n");
	text_printf(
		report->out,
		"<div class=\"chart\" role=\"group\" tabindex=\"0\" aria-label=\"Lanes\"><svg class=\"lanes\" role=\"img\" aria-label=\"Each thread's waits over time\" data-ns=\"%.0f\" viewBox=\"0 0 %d %zu\">\n",
		(double)chart.timeline.ns, WIDTH, axis + AXIS_HEIGHT);
	write_lanes(&chart);
	write_curve(&chart, axis);
	write_axis(&chart, axis);
	text_add_string(report->out, "</svg></div></section>\n");
}

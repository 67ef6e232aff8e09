#include "render/wording/history.h"

#include "core/analysis/history/outliers.h"
#include "core/util/time_of_day.h"
#include "render/wording/requests.h"
#include "render/wording/wording.h"

/* A service that was restarted is still the same one, so its PID is left out. */
static void add_source(struct text *text, const void *analysis)
{
	const struct recording *recording = analysis_details(analysis, AFTER)->recordings.at;
	AUTO_FREE char *program = copy_string(recording->target ?: "");
	char *pid = strstr(program, " (PID");

	if (pid)
		*pid = '\0';
	if (recording->label)
		add_quoted(text, recording->label);
	if (recording->label && *program)
		text_add_char(text, ' ');
	if (*program)
		add_quoted(text, program);
}

static void add_stall(struct text *text, const void *analysis, const struct finding *finding,
		      bool in_full)
{
	if (finding->reason != REASON_RUNNING)
		text_add_string(text, "waiting ");
	if (in_full)
		add_finding_cause(text, analysis, finding);
	else
		add_finding_wait(text, analysis, finding);
}

static void add_wait(struct text *text, const void *context, const struct single_wait *wait)
{
	const struct analysis *analysis = context;

	add_single_wait(text, analysis->waits->profile, wait);
}

struct interval_wording interval_wording_for(const struct analysis *analysis)
{
	return (struct interval_wording){ analysis, add_source, add_stall, add_wait };
}

bool history_needs_dates(const struct history *history)
{
	struct time_range span = history_span(history);

	return !is_same_day(span.start, span.end - 1);
}

static void add_period(struct text *text, const struct history *history,
		       const struct outlier *outlier, bool with_date)
{
	size_t count = outlier->last - outlier->first + 1;

	if (count > 1)
		text_printf(text, "The %s", format_counted(count, "interval").text);
	else
		text_add_string(text, "The interval");
	if (history->has_many_sources && *history_words(history, outlier->first->source))
		text_printf(text, " of %s", history_words(history, outlier->first->source));
	text_printf(
		text, " from %s UTC %s out",
		format_period(outlier->first->time.start, outlier->last->time.end, with_date).text,
		count > 1 ? "stand" : "stands");
}

static void add_cause(struct text *text, const struct history *history,
		      const struct outlier *outlier)
{
	const struct interval_stall *cause = outlier->cause;
	struct phrase in_all = format_time(outlier_cause_ns(outlier));
	struct phrase longest = format_time(cause->longest_ns);

	text_printf(text, ", with %s%s spent %s.", cause->is_estimated ? "≈" : "", in_all.text,
		    history_words(history, cause->full_words));
	/* Where there are several intervals, their edges have cut the waits. */
	if (outlier->kind == OUTLIER_LONG_WAIT && outlier->first == outlier->last &&
	    strcmp(in_all.text, longest.text) != 0)
		text_printf(text, " The longest of those waits took %s.", longest.text);
}

static void add_requests(struct text *text, const struct outlier *outlier)
{
	struct interval_requests requests = outlier_requests(outlier);
	double mean_ns = interval_mean_ns(&requests);

	if (outlier->kind == OUTLIER_FAILURES)
		text_printf(text, " %s got a server error or no answer.",
			    format_counted(requests.failed, "request").text);
	else if (outlier->kind == OUTLIER_LATENCY)
		text_printf(text, " %s took %s on average, against %s in a typical interval.",
			    format_counted(requests.lengths.count, "request").text,
			    format_time(mean_ns).text, format_time(outlier->usual.mean_ns).text);
	stats_free(&requests.lengths);
}

static void add_slowest(struct text *text, const struct history *history,
			const struct outlier *outlier, bool with_date)
{
	const struct interval *interval = outlier_slowest(outlier);
	const struct interval_request *request = &interval->slowest;
	double latency_ns = (double)interval->requests.lengths.longest_ns;
	bool has_wait_of_cause = outlier->cause && outlier->cause->function == request->function;

	/* The request that waited may not have ended, or be another service's. */
	if (latency_ns * 2 < outlier->delay_ns)
		return;
	text_add_string(text, " The slowest request ");
	if (request->start_ns)
		text_printf(text, "arrived at %s UTC and ",
			    format_clock_ms(request->start_ns, with_date).text);
	text_printf(text, "took %s", format_time(latency_ns).text);
	if (request->wait_words && !has_wait_of_cause)
		text_printf(text, ", mostly %s", history_words(history, request->wait_words));
	text_printf(text, "; that of a typical interval takes %s.",
		    format_time(outlier->usual.slowest_ns).text);
}

/* Bounds just inside the intervals, so that they overlap no neighbour. */
static void add_options(struct text *text, const struct outlier *outlier, bool with_date)
{
	uint64_t start = outlier->first->time.start, end = outlier->last->time.end;
	uint64_t shortest_ns =
		MIN(outlier->first->time.end - start, end - outlier->last->time.start);
	uint64_t step = shortest_ns >= 2 * NS_PER_S ? NS_PER_S : NS_PER_MS;

	text_printf(text,
		    " " NAME_OPEN "--from %s --to %s" NAME_CLOSE " reports on that time alone.",
		    format_bound(add_saturated(start, step - 1) / step * step, with_date).text,
		    format_bound(end / step * step, with_date).text);
}

void add_outlier(struct text *text, const struct history *history, const struct outlier *outlier)
{
	bool with_date = history_needs_dates(history);

	add_period(text, history, outlier, with_date);
	if (outlier->cause)
		add_cause(text, history, outlier);
	else
		text_add_char(text, '.');
	add_requests(text, outlier);
	if (outlier->kind == OUTLIER_LONG_WAIT || outlier->kind == OUTLIER_SLOW_REQUEST)
		add_slowest(text, history, outlier, with_date);
	if (outlier->repeats)
		text_printf(text, " The same stands out at %s.",
			    format_counted(outlier->repeats, "other time").text);
	add_options(text, outlier, with_date);
}

void list_outliers(struct lines *lines, const struct analysis *analysis)
{
	const struct history *history = analysis->history;

	for (size_t i = 0; history && i < MIN(history->outliers.count, MAX_NAMED_OUTLIERS); i++) {
		struct text text = {};

		add_outlier(&text, history, &history->outliers.at[i]);
		list_add(lines, text_take(&text));
	}
}

void add_selection(struct text *text, const struct selection *selection)
{
	struct time_range range = selection->range;

	text_printf(text, "the %s of %s that %s ", format_count(selection->kept).text,
		    format_counted(selection->total, "recording").text,
		    selection->kept == 1 ? "overlaps" : "overlap");
	if (range.end == UINT64_MAX)
		text_printf(text, "the time from %s", format_clock(range.start, true).text);
	else if (!range.start)
		text_printf(text, "the time up to %s", format_clock(range.end, true).text);
	else
		text_add_string(text, format_period(range.start, range.end,
						    !is_same_day(range.start, range.end))
					      .text);
	text_add_string(text, " UTC, uncut");
}

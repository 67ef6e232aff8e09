#include "render/report/history_table.h"

#include "core/util/time_of_day.h"
#include "render/wording/history.h"

enum {
	/* An outlier of up to this many intervals has a row for each. */
	MAX_OUTLIER_ROWS = 4,
};

struct layout_of_rows {
	const struct history *history;
	size_t intervals_per_row;
	bool with_date, has_requests, has_failures;
};

/* The sum of the intervals of one row. */
struct row_sum {
	const struct interval *first;
	size_t count, standing_out;
	struct interval_requests requests;
	double stall_ns;
	const struct interval_stall *main_stall;
};

static bool needs_own_row(const struct history *history, const struct interval *interval)
{
	for (size_t i = 0; i < MIN(history->outliers.count, MAX_NAMED_OUTLIERS); i++) {
		const struct outlier *outlier = &history->outliers.at[i];
		bool is_short = outlier->last - outlier->first < MAX_OUTLIER_ROWS;

		if (interval == outlier->worst ||
		    (is_short && interval >= outlier->first && interval <= outlier->last))
			return true;
	}
	return false;
}

static bool joins_row(const struct layout_of_rows *layout, const struct row_sum *sum,
		      const struct interval *interval)
{
	return sum->count < layout->intervals_per_row && interval->source == sum->first->source &&
	       !needs_own_row(layout->history, sum->first) &&
	       !needs_own_row(layout->history, interval);
}

/* Of several intervals, the largest main stall is shown, and one that stands out before any. */
static void add_to_row(struct row_sum *sum, const struct interval *interval)
{
	const struct interval_stall *stall = interval_main_stall(interval);
	bool is_first_to_stand_out = interval->stands_out && !sum->standing_out;
	bool competes = interval->stands_out || !sum->standing_out;

	if (stall && competes &&
	    (is_first_to_stand_out || !sum->main_stall || stall->ns > sum->main_stall->ns))
		sum->main_stall = stall;
	sum->count++;
	sum->standing_out += interval->stands_out;
	sum->stall_ns += interval->stall_ns;
	interval_requests_add(&sum->requests, &interval->requests);
}

static void add_count(struct table_row *row, uint64_t count)
{
	table_add_cell(row, format_count(count), (double)count);
}

static void add_request_cells(struct table_row *row, const struct layout_of_rows *layout,
			      const struct interval_requests *requests)
{
	const double times[] = { interval_mean_ns(requests),
				 (double)stats_quantile(&requests->lengths, 0.99),
				 (double)requests->lengths.longest_ns };

	add_count(row, requests->lengths.count);
	if (layout->has_failures)
		add_count(row, requests->failed);
	for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
		if (requests->lengths.count)
			table_add_time(row, times[i]);
		else
			table_add_cell(row, (struct phrase){ "-" }, 0);
	}
}

static void add_row(struct table *table, const struct layout_of_rows *layout,
		    const struct row_sum *sum)
{
	const struct history *history = layout->history;
	AUTO_TEXT struct text text = {};

	text_add_string(&text, format_clock(sum->first->time.start, layout->with_date).text);
	if (history->has_many_sources)
		text_printf(&text, " %s", history_words(history, sum->first->source));

	struct table_row *row = table_begin_row(table, &text, -1);

	row->stands_out = sum->standing_out;
	if (layout->intervals_per_row > 1)
		add_count(row, sum->count);
	if (layout->has_requests)
		add_request_cells(row, layout, &sum->requests);
	table_add_time(row, sum->stall_ns);
	if (sum->standing_out && sum->count > 1)
		text_printf(&text, "%s %s out", format_count(sum->standing_out).text,
			    sum->standing_out > 1 ? "stand" : "stands");
	else if (sum->standing_out)
		text_add_string(&text, "Stands out");
	if (sum->main_stall)
		text_printf(&text, "%s%s", text.length ? ": " : "",
			    history_words(history, sum->main_stall->brief_words));
	list_add(&row->cells, (struct cell){ text_take(&text) });
}

static void add_columns(struct table *table, const struct layout_of_rows *layout)
{
	ADD_COLUMNS(table, "From (UTC)");
	if (layout->intervals_per_row > 1)
		ADD_COLUMNS(table, "Intervals");
	if (layout->has_requests)
		ADD_COLUMNS(table, "Requests");
	if (layout->has_failures)
		ADD_COLUMNS(table, "Failed");
	if (layout->has_requests)
		ADD_COLUMNS(table, "Mean", "p99", "Slowest");
	ADD_COLUMNS(table, "Stalls", "Main stall");
}

static void add_aside(struct table *table, const struct layout_of_rows *layout, size_t left_out)
{
	const struct history *history = layout->history;
	struct text text = {};

	text_printf(&text, "%s, each judged alone.",
		    format_counted(history->intervals.count, "interval").text);
	if (history->was_compared && !history->outliers.count)
		text_add_string(&text, " None stands out from the others.");
	if (layout->intervals_per_row > 1)
		text_printf(&text, " A row sums up to %s of them; JSON has each.",
			    format_count(layout->intervals_per_row).text);
	if (left_out)
		text_printf(&text, " There is no room for %s.",
			    format_counted(left_out, "more row").text);
	list_add(&table->strings, text_take(&text));
	table->aside = *list_last(&table->strings);
}

struct table table_of_intervals(const struct analysis *analysis, size_t limit)
{
	const struct history *history = analysis->history;
	struct table table = { "Intervals", .ends_in_words = true };

	if (!history)
		return table;

	const struct interval *next = history->intervals.at, *end = next + history->intervals.count;
	struct layout_of_rows layout = { history, (history->intervals.count + limit - 1) / limit,
					 history_needs_dates(history) };
	size_t left_out = 0;

	list_for_each(interval, &history->intervals) {
		layout.has_requests |= interval->requests.exist;
		layout.has_failures |= interval->requests.exist && interval->requests.failed;
	}
	add_columns(&table, &layout);
	while (next < end) {
		struct row_sum sum = { next };

		do
			add_to_row(&sum, next++);
		while (next < end && joins_row(&layout, &sum, next));
		/* Each source begins a row, and there may be very many. */
		if (table.rows.count < 2 * limit || needs_own_row(history, sum.first))
			add_row(&table, &layout, &sum);
		else
			left_out++;
		stats_free(&sum.requests.lengths);
	}
	add_aside(&table, &layout, left_out);
	return table;
}

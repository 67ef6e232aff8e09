#include "render/report/latency_strip.h"

#include <math.h>

enum {
	LEAST_POINTS = 3,
	MAX_BLOCKS = 60,
};

static const struct time_series *series_of(const struct analysis *analysis, enum side_index side)
{
	if (analysis_is_comparison(analysis))
		return &comparison_front(&analysis->findings.compared, side)->served.series;
	return &analysis->findings.requests.served.series;
}

struct latency_strip latency_strip_of(const struct analysis *analysis, enum side_index side)
{
	const struct time_series *series = series_of(analysis, side);

	if (series->count < LEAST_POINTS || analysis->waits->is_narrowed)
		return (struct latency_strip){};

	struct latency_strip strip = { series, series->at[0].second,
				       list_last(series)->second - series->at[0].second +
					       time_series_step_seconds(series),
				       1, details_span_days(analysis_details(analysis, side)) };

	for (enum side_index each = 0; each < profile_side_count(analysis->waits->profile); each++)
		list_for_each(point, series_of(analysis, each))
			strip.highest_ns = MAX(strip.highest_ns, latency_at(point));
	return strip;
}

struct phrase format_second(const struct latency_strip *strip, uint64_t second)
{
	return format_utc(strip->spans_days ? "%F %T" : "%T", second);
}

void add_latency_range(struct text *text, const struct latency_strip *strip)
{
	uint64_t step = time_series_step_seconds(strip->series);
	const struct series_point *slowest = strip->series->at;
	double lowest_ns = INFINITY;

	list_for_each(point, strip->series) {
		lowest_ns = MIN(lowest_ns, latency_at(point));
		slowest = latency_at(point) > latency_at(slowest) ? point : slowest;
	}
	text_printf(text, "The mean of each %s lay between %s and %s, and was highest at %s UTC.",
		    step > 1 ? format_counted(step, "second").text : "second",
		    format_time(lowest_ns).text, format_time(latency_at(slowest)).text,
		    format_second(strip, slowest->second).text);
}

void add_latency_blocks(struct text *text, const struct latency_strip *strip)
{
	static const char *const blocks[] = { "·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	uint64_t steps = strip->seconds / time_series_step_seconds(strip->series);
	size_t count = MIN(MAX(steps, 1), MAX_BLOCKS), heights[MAX_BLOCKS] = {};

	list_for_each(point, strip->series) {
		size_t place = MIN(scale_rounded(point->second - strip->first_second, count,
						 MAX(strip->seconds, 1)),
				   count - 1);
		size_t tallest = ARRAY_SIZE(blocks) - 1;
		size_t height =
			(size_t)ceil(latency_at(point) / strip->highest_ns * (double)tallest);

		heights[place] = MAX(heights[place], height);
	}
	text_printf(text, "%s ", format_second(strip, strip->first_second).text);
	for (size_t i = 0; i < count; i++)
		text_add_string(text, blocks[heights[i]]);
	text_printf(text, " %s", format_second(strip, strip->first_second + strip->seconds).text);
}

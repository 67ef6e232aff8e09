#include "core/profile/time_series.h"

enum {
	MAX_DOUBLINGS = 63,
};

static void add_figures(struct series_point *into, const struct series_point *from)
{
	into->count = add_saturated(into->count, from->count);
	into->total_ns = add_saturated(into->total_ns, from->total_ns);
	into->queued_ns = add_saturated(into->queued_ns, from->queued_ns);
}

static void double_step(struct time_series *series)
{
	size_t kept = 0;

	series->doublings++;
	list_for_each(point, series) {
		point->second -= point->second % time_series_step_seconds(series);
		if (kept && series->at[kept - 1].second == point->second)
			add_figures(&series->at[kept - 1], point);
		else
			series->at[kept++] = *point;
	}
	series->count = kept;
}

void time_series_coarsen(struct time_series *series, uint64_t seconds)
{
	while (time_series_step_seconds(series) < seconds && series->doublings < MAX_DOUBLINGS)
		double_step(series);
}

void time_series_add(struct time_series *series, struct series_point point)
{
	size_t place = series->count;

	point.second -= point.second % time_series_step_seconds(series);
	while (place && series->at[place - 1].second > point.second)
		place--;
	if (place && series->at[place - 1].second == point.second)
		add_figures(&series->at[place - 1], &point);
	else
		list_insert(series, place, point);
	while (series->count > MAX_SERIES_POINTS)
		double_step(series);
}

void time_series_merge(struct time_series *into, const struct time_series *from)
{
	time_series_coarsen(into, time_series_step_seconds(from));
	list_for_each(point, from)
		time_series_add(into, *point);
}

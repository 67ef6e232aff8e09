#include "core/analysis/select/intervals.h"

#include "core/profile/split.h"
#include "core/util/time_of_day.h"

static struct time_range time_of(const struct recording *recording)
{
	return (struct time_range){ recording->start_ns, recording_end_ns(recording) };
}

static bool has_time(const struct recording *recording)
{
	return recording->start_ns && recording->duration_ns;
}

void recorded_times_add(struct recorded_times *times, const struct details *details, size_t input)
{
	list_for_each(recording, &details->recordings)
		if (has_time(recording))
			list_add(times, (struct recorded_time){
						time_of(recording), MAX(recording->files, 1),
						recording->timeline.present, input });
}

static struct time_range span_of(const struct recorded_times *times, bool of_timelines)
{
	struct time_range span = { UINT64_MAX, 0 };

	list_for_each(recorded, times) {
		if (of_timelines && !recorded->has_timeline)
			continue;
		span.start = MIN(span.start, recorded->time.start);
		span.end = MAX(span.end, recorded->time.end);
	}
	return span;
}

static bool refuse_sum(struct error *error)
{
	return fail(
		error,
		"the input is a sum that no longer tells its recordings apart, so a range cannot choose among them; give the files that it was made from");
}

bool selection_make(struct selection *selection_ret, const struct recorded_times *times,
		    struct time_bounds bounds, struct error *error)
{
	struct time_range span = span_of(times, true), range;

	/* Offsets count from the start of the timeline, if there is one. */
	if (!span.end || !range_is_of_offsets(bounds))
		span = span_of(times, false);
	if (!time_bounds_resolve(bounds, span, &range, error))
		return false;
	*selection_ret = (struct selection){ .range = { range_has_start(bounds) ? range.start : 0,
							range.end } };
	list_for_each(recorded, times) {
		bool is_within =
			recorded->time.start >= range.start && recorded->time.end <= range.end;

		selection_ret->total = add_saturated(selection_ret->total, recorded->files);
		if (!ranges_overlap(recorded->time, range))
			continue;
		if (recorded->files > 1 && !is_within)
			return refuse_sum(error);
		selection_ret->kept = add_saturated(selection_ret->kept, recorded->files);
	}
	if (!selection_ret->kept)
		return fail(
			error,
			"nothing was recorded from %s UTC, which lies in a gap between the recordings; widen the range",
			format_period(range.start, range.end, true).text);
	return true;
}

static uint64_t count_recordings(const struct profile *profile)
{
	uint64_t count = 0;

	list_for_each(recording, &profile->sides[AFTER].details.recordings)
		if (has_time(recording))
			count = add_saturated(count, MAX(recording->files, 1));
	return count;
}

static struct profile *overlapping_part(const struct profile *whole, struct time_range range)
{
	const struct details *details = &whole->sides[AFTER].details;
	CLEANUP(recording_index_free) struct recording_index index;
	CLEANUP(names_free) struct names known = {};
	AUTO_FREE LIST(const char *) ids = {};

	list_for_each(recording, &details->recordings) {
		bool is_chosen = recording->id && ranges_overlap(time_of(recording), range);

		if (is_chosen && names_add(&known, slice_of(recording->id)) > ids.count)
			list_add(&ids, recording->id);
	}
	recording_index_build(&index, whole);
	return profile_of_recordings(&index, ids.at, ids.count);
}

bool selection_apply(const struct selection *selection, struct profile **profile,
		     struct error *error)
{
	if (count_recordings(*profile) > selection->kept) {
		if (!profile_can_be_split(*profile))
			return refuse_sum(error);

		AUTO_PROFILE struct profile *whole = *profile;

		*profile = overlapping_part(whole, selection->range);
		/* Merged recordings share an id, and so come together. */
		if (count_recordings(*profile) > selection->kept)
			return refuse_sum(error);
	}
	(*profile)->sides[AFTER].details.selection = *selection;
	list_for_each(metric, &(*profile)->metrics)
		(*metric)->sides[AFTER].details.selection = *selection;
	return true;
}

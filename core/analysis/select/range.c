#include "core/analysis/select/range.h"

#include "core/analysis/select/slower_than.h"
#include "core/profile/timeline.h"

/* The range as offsets into the timeline. */
static bool find_offsets(const struct details *details, struct time_bounds bounds,
			 struct time_range *offsets_ret, struct error *error)
{
	struct time_range span = { timeline_start_ns(details) }, range;

	list_for_each(recording, &details->recordings)
		if (recording->timeline.present)
			span.end = MAX(span.end, recording_end_ns(recording));
	if (!time_bounds_resolve(bounds, span, &range, error))
		return false;
	*offsets_ret = (struct time_range){ range.start - MIN(range.start, span.start),
					    range.end - span.start };
	return true;
}

bool range_check(const struct profile *profile, struct time_bounds bounds, struct error *error)
{
	struct time_range offsets;

	if (!require_timeline(profile, "a range", error))
		return false;
	for (enum side_index side = 0; side < profile_side_count(profile); side++)
		if (!find_offsets(&profile->sides[side].details, bounds, &offsets, error))
			return false;
	return true;
}

bool range_check_options(const struct wait_options *options, struct error *error)
{
	if (!range_is_set(options->range) || !slow_limit_is_set(options->slower_than))
		return true;
	return fail_as(
		error, ERROR_USAGE,
		"requests are not kept by their time of day; give either --slower-than, or --from and --to");
}

/* As the recording with this id counts time. */
static struct time_range own_range(const struct details *details, const char *id, uint64_t start_ns,
				   struct time_range range)
{
	uint64_t offset = recording_offset_from(details, id, start_ns);

	return (struct time_range){ range.start - MIN(range.start, offset),
				    range.end - MIN(range.end, offset) };
}

/* Returns the time that is left. */
static uint64_t narrow_stats(struct wait_stats *stats, uint64_t whole_ns, struct time_range range)
{
	struct wait_stats narrowed = {};
	uint64_t total = 0;

	list_for_each(single, &stats->events) {
		struct wait_event wait = *single;
		uint64_t start = MAX(wait.start_ns, range.start),
			 end = MIN(event_end_ns(single), range.end);
		uint64_t woken = MAX(event_end_ns(single) - wait.run_queue_ns, start);
		if (end <= start)
			continue;
		wait.start_ns = start - range.start;
		wait.ns = end - start;
		wait.run_queue_ns = end - MIN(end, woken);
		list_add(&narrowed.events, wait);
		stats_add_wait(&narrowed, wait.ns, wait.tid);
		narrowed.run_queue_ns += wait.run_queue_ns;
		total += wait.ns;
	}
	/* A single wait has no causes, so only one that held for all of them still does. */
	list_for_each(cause, &stats->causes)
		if (total && cause->amount >= whole_ns - whole_ns / 100)
			causes_add(&narrowed.causes, cause->kind, cause->name, total);
	stats_free(stats);
	*stats = narrowed;
	return total;
}

static void narrow_recordings(struct details *details, struct time_range range,
			      uint64_t left_out_ns)
{
	AUTO_FREE LIST(struct recording) narrowed = {};
	uint64_t start_ns = timeline_start_ns(details);

	list_for_each(recording, &details->recordings) {
		struct time_range own = own_range(details, recording->id ?: "", start_ns, range);

		own.end = MIN(own.end, recording->duration_ns);
		if (own.end <= own.start || !recording->timeline.present)
			continue;

		struct recording part = recording_copy(recording);

		recording_clear(&part, stacks);
		recording_clear(&part, sampling);
		recording_clear(&part, work);
		recording_clear(&part, waits);
		recording_clear(&part, sample_period_ns);
		recording_set(&part, start_ns, recording->start_ns + own.start);
		part.duration_ns = own.end - own.start;
		part.range.present = true;
		recording_set(&part, range.from_ns, own.start);
		recording_set(&part, range.to_ns, own.end);
		recording_set(&part, range.untimed_ns, left_out_ns);
		list_add(&narrowed, part);
	}
	details_drop_recordings(details);
	list_for_each(part, &narrowed)
		details_add_recording(details, *part);
	list_for_each(thread, &details->threads) {
		thread->has_totals = false;
		thread->totals.count = 0;
	}
}

static void narrow_side(struct waits *waits, enum side_index index, struct time_range range)
{
	struct details *details = &waits->profile->sides[index].details;
	uint64_t left_out_ns = timeline_coverage(waits->profile, index).left_out_ns;
	uint64_t start_ns = timeline_start_ns(details);
	double carried = 0.5;

	list_for_each(detail, &details->stacks) {
		uint64_t ns = narrow_stats(
			&detail->stats, amount_of_weight(&waits->unit, detail->weight),
			own_range(details, names_text(&details->ids, detail->recording), start_ns,
				  range));
		carried += (double)ns / (waits->unit.ns > 0 ? waits->unit.ns : NS_PER_US);
		detail->weight = (uint64_t)MIN(carried, 0x1p53);
		carried -= (double)detail->weight;
	}
	narrow_recordings(details, range, left_out_ns);
}

void range_narrow(struct waits *waits, struct time_bounds bounds)
{
	for (enum side_index side = 0; side < profile_side_count(waits->profile); side++) {
		struct time_range offsets = {};
		struct error error;

		/* It fails only for a metric that has no timeline, of which nothing is kept. */
		find_offsets(&waits->profile->sides[side].details, bounds, &offsets, &error);
		narrow_side(waits, side, offsets);
	}
	waits_weigh_by_details(waits);
}

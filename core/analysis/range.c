#include "core/analysis/range.h"

#include "core/profile/timeline.h"

bool range_check(const struct profile *profile, struct time_range range, struct error *error)
{
	if (!require_timeline(profile, "a range", error))
		return false;
	for (enum side_index side = 0; side < profile_side_count(profile); side++) {
		const struct details *details = &profile->sides[side].details;
		uint64_t end = 0;
		list_for_each(recording, &details->recordings)
			end = MAX(end, recording_offset_ns(details,
							   json_string_at(*recording, "id") ?: "") +
					       json_count_at(*recording, "duration_ns"));
		if (range.start >= end)
			return fail(
				error,
				"--from is past the end of the recording, which is %s long; give an earlier time",
				format_time((double)end).text);
	}
	return true;
}

/* As the recording with this id counts time. */
static struct time_range own_range(const struct details *details, const char *id,
				   struct time_range range)
{
	uint64_t offset = recording_offset_ns(details, id), end = range.end ?: UINT64_MAX;
	return (struct time_range){ range.start - MIN(range.start, offset),
				    end - MIN(end, offset) };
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
	static const char *const outdated[] = { "stacks", "sampling", "waits", "sample_period_ns" };
	struct details narrowed = {};

	list_for_each(recording, &details->recordings) {
		struct time_range own =
			own_range(details, json_string_at(*recording, "id") ?: "", range);
		own.end = MIN(own.end, json_count_at(*recording, "duration_ns"));
		if (own.end <= own.start || !json_at(*recording, "timeline"))
			continue;
		json_t *copy = must_have(json_deep_copy(*recording));
		for (size_t i = 0; i < ARRAY_SIZE(outdated); i++)
			json_object_del(copy, outdated[i]);
		json_set_count(copy, "start_ns", json_count_at(copy, "start_ns") + own.start);
		json_set_count(copy, "duration_ns", own.end - own.start);
		json_object_set_new(copy, "range",
				    json_pack("{so so so}", "from_ns", json_count(own.start),
					      "to_ns", json_count(own.end), "untimed_ns",
					      json_count(left_out_ns)));
		details_add_object(&narrowed, copy);
	}
	for (size_t i = 1; i < names_limit(&details->others); i++) {
		json_t *object = must_have(json_loads(names_text(&details->others, i), 0, NULL));
		json_object_del(object, "states");
		details_add_object(&narrowed, object);
	}

	struct details old = *details;
	details->recordings = narrowed.recordings;
	details->others = narrowed.others;
	narrowed.recordings = old.recordings;
	narrowed.others = old.others;
	details_free(&narrowed);
}

static void narrow_side(struct waits *waits, enum side_index index, struct time_range range)
{
	struct side *side = &waits->profile->sides[index];
	struct details *details = &side->details;
	uint64_t left_out_ns = timeline_coverage(waits->profile, index).left_out_ns;
	double carried = 0.5;

	list_for_each(detail, &details->stacks) {
		uint64_t ns = narrow_stats(
			&detail->stats, amount_of_weight(&waits->unit, detail->weight),
			own_range(details, names_text(&details->ids, detail->recording), range));
		carried += (double)ns / (waits->unit.ns > 0 ? waits->unit.ns : NS_PER_US);
		detail->weight = (uint64_t)MIN(carried, 0x1p53);
		carried -= (double)detail->weight;
	}
	narrow_recordings(details, range, left_out_ns);
	list_for_each(weight, &side->weights)
		*weight = 0;
	side->total = 0;
}

void range_narrow(struct waits *waits, struct time_range range)
{
	struct profile *profile = waits->profile;
	size_t kept = 0;

	for (enum side_index side = 0; side < profile_side_count(profile); side++)
		narrow_side(waits, side, range);
	list_for_each(wait, &waits->list) {
		struct side *side = &profile->sides[wait->side];
		wait->weight = 0;
		for (size_t i = 0; i < wait->detail_count; i++)
			wait->weight += wait_details(waits, wait)[i].weight;
		side->weights.at[wait->node] += wait->weight;
		side->total += wait->weight;
		if (wait->weight)
			waits->list.at[kept++] = *wait;
	}
	waits->list.count = kept;
	profile->order.count = 0;
	profile->keeps_order = false;

	/* The other metrics have no times. */
	list_for_each(metric, &profile->metrics)
		profile_free(*metric);
	profile->metrics.count = 0;
}

#include "core/profile/timeline.h"

bool has_timeline(const struct details *details)
{
	list_for_each(recording, &details->recordings)
		if (recording->timeline.present)
			return true;
	return false;
}

bool require_timeline(const struct profile *profile, const char *purpose, struct error *error)
{
	for (enum side_index side = 0; side < profile_side_count(profile); side++)
		if (!has_timeline(&profile->sides[side].details))
			return fail(
				error, "%s needs single waits, which %s; record with --timeline%s",
				purpose,
				profile->is_comparison ? "one side lacks" : "this profile lacks",
				profile_fact(profile, group) ? ", and leave --metric out" : "");
	return true;
}

uint64_t timeline_start_ns(const struct details *details)
{
	uint64_t first = UINT64_MAX;
	list_for_each(recording, &details->recordings)
		if (recording->timeline.present)
			first = MIN(first, recording->start_ns);
	return first;
}

uint64_t recording_offset_from(const struct details *details, const char *id, uint64_t start_ns)
{
	const struct recording *recording = details_recording(details, id);

	return recording && recording->timeline.present ? recording->start_ns - start_ns : 0;
}

static int by_lane_and_time(const void *left, const void *right)
{
	const struct timed_wait *a = left, *b = right;
	return COMPARE(a->wait.tid, b->wait.tid) ?: COMPARE(a->wait.start_ns, b->wait.start_ns) ?:
	       COMPARE(a->wait.ns, b->wait.ns) ?: COMPARE(a->detail->key, b->detail->key);
}

/* A thread's waits overlap only where inputs do, and those of the later one get a lane of their
 * own. */
static void split_into_lanes(struct timeline *timeline)
{
	AUTO_FREE struct timed_wait *pending = allocate(timeline->waits.count, sizeof(*pending));
	struct timed_wait *waits = timeline->waits.at;

	for (size_t first = 0, end = 0; first < timeline->waits.count;) {
		size_t kept = first + 1, deferred = 0;
		while (end < timeline->waits.count && waits[end].wait.tid == waits[first].wait.tid)
			end++;
		for (size_t i = first + 1; i < end; i++) {
			if (waits[i].wait.start_ns >= event_end_ns(&waits[kept - 1].wait))
				waits[kept++] = waits[i];
			else
				pending[deferred++] = waits[i];
		}
		memcpy(waits + kept, pending, deferred * sizeof(*pending));
		list_add(&timeline->lanes,
			 (struct lane){ waits[first].wait.tid, waits[first].wait.tid,
					.at = waits + first, kept - first });
		first = kept;
	}
}

static void name_lanes(struct timeline *timeline, const struct profile *profile)
{
	AUTO_HASHMAP struct hashmap pid_of = {};

	list_for_each(thread, &profile->sides[AFTER].details.threads)
		if ((uint32_t)thread->pid)
			hashmap_set(&pid_of, thread->tid, thread->pid);
	list_for_each(lane, &timeline->lanes) {
		uint32_t root = list_last(lane)->detail->node;
		while (tree_parent(&profile->tree, root))
			root = tree_parent(&profile->tree, root);
		lane->pid = hashmap_get(&pid_of, lane->tid) ?: lane->tid;
		lane->name =
			copy_string(profile_true_name(profile, tree_name(&profile->tree, root)));
	}
}

void timeline_build(struct timeline *timeline_ret, const struct profile *profile)
{
	const struct details *details = &profile->sides[AFTER].details;

	*timeline_ret = (struct timeline){ timeline_start_ns(details) };
	list_for_each(recording, &details->recordings) {
		if (!recording->timeline.present)
			continue;
		uint64_t offset = recording->start_ns - timeline_ret->start_ns;
		timeline_ret->ns = MAX(timeline_ret->ns, offset + recording->duration_ns);
		timeline_ret->whole_system |= recording->whole_system;
	}
	list_for_each(detail, &details->stacks) {
		uint64_t offset =
			recording_offset_from(details, names_text(&details->ids, detail->recording),
					      timeline_ret->start_ns);
		list_for_each(wait, &detail->stats.events) {
			list_add(&timeline_ret->waits, (struct timed_wait){ *wait, detail });
			list_last(&timeline_ret->waits)->wait.start_ns += offset;
			timeline_ret->ns = MAX(timeline_ret->ns, event_end_ns(wait) + offset);
		}
	}
	list_sort(&timeline_ret->waits, by_lane_and_time);
	split_into_lanes(timeline_ret);
	name_lanes(timeline_ret, profile);
}

void timeline_free(struct timeline *timeline)
{
	list_for_each(lane, &timeline->lanes)
		free(lane->name);
	free(timeline->lanes.at);
	free(timeline->waits.at);
}

static int by_time(const void *a, const void *b)
{
	return COMPARE(((const struct count_step *)a)->ns, ((const struct count_step *)b)->ns);
}

/* Each step up comes with its step down, from one whole wait. So no migration or death can leave
 * the count too high. */
void timeline_count_preempted(const struct timeline *timeline, struct count_steps *steps_ret)
{
	AUTO_FREE struct count_steps changes = {};
	int64_t count = 0;

	list_for_each(timed, &timeline->waits) {
		if (timed->wait.preempted) {
			list_add(&changes, (struct count_step){ timed->wait.start_ns, 1 });
			list_add(&changes, (struct count_step){ event_end_ns(&timed->wait), -1 });
		}
	}
	list_sort(&changes, by_time);
	list_add(steps_ret, (struct count_step){});
	list_for_each(change, &changes) {
		count += change->count;
		if (change != list_last(&changes) && change[1].ns == change->ns)
			continue;
		if (list_last(steps_ret)->ns == change->ns)
			list_last(steps_ret)->count = count;
		else if (list_last(steps_ret)->count != count)
			list_add(steps_ret, (struct count_step){ change->ns, count });
	}
}

struct timeline_coverage timeline_coverage(const struct profile *profile, enum side_index side)
{
	struct timeline_coverage coverage = { .shortest_ns = UINT64_MAX };
	struct unit unit = profile_unit(profile, true);
	uint64_t kept_ns = 0, count = 0,
		 total_ns = amount_of_weight(&unit, profile->sides[side].total);

	list_for_each(detail, &profile->sides[side].details.stacks) {
		if (detail->reason == REASON_RUNNING)
			total_ns -= MIN(total_ns, amount_of_weight(&unit, detail->weight));
		count += detail->stats.count;
		coverage.kept += detail->stats.events.count;
		list_for_each(wait, &detail->stats.events) {
			kept_ns += wait->ns;
			coverage.shortest_ns = MIN(coverage.shortest_ns, wait->ns);
		}
	}
	coverage.left_out = count - MIN(count, coverage.kept);
	coverage.left_out_ns = coverage.left_out ? total_ns - MIN(total_ns, kept_ns) : 0;
	return coverage;
}

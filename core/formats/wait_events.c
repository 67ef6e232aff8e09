#include "core/formats/wait_events.h"

#include <inttypes.h>

#include "core/formats/services_json.h"
#include "core/formats/stack_json.h"
#include "core/profile/reason.h"

enum column {
	START,
	LENGTH,
	RUN_QUEUE,
	LEFT_CPU,
	RESUMED_CPU,
	PREEMPTED,
	WAKER,
};

enum {
	MAX_ROWS = 8000, /* keeps a line under 1 MB */
	ROW_BYTES = 48,	 /* as estimated, with its share of the rest of the detail */
};

/* Low enough that no sum of two overflows. */
#define MAX_TIME_NS (1ULL << 60)

static uint64_t cell(const json_t *row, enum column column, uint64_t most)
{
	return MIN((uint64_t)json_integer_value(json_array_get(row, column)), most);
}

void wait_events_from_json(const json_t *object, struct wait_stats *stats)
{
	const json_t *row;
	size_t index;

	json_array_foreach(json_at(object, "rows"), index, row) {
		uint64_t ns = cell(row, LENGTH, MAX_TIME_NS);
		list_add(&stats->events,
			 (struct wait_event){
				 cell(row, START, MAX_TIME_NS), ns, cell(row, RUN_QUEUE, ns),
				 json_count_at(object, "tid"), cell(row, WAKER, UINT32_MAX),
				 cell(row, LEFT_CPU, UNKNOWN_CPU),
				 cell(row, RESUMED_CPU, UNKNOWN_CPU), cell(row, PREEMPTED, 1) });
	}
}

static int longest_first(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)b, *(const uint64_t *)a);
}

uint64_t floor_that_keeps(uint64_t *lengths, size_t count, size_t kept)
{
	if (count <= kept)
		return 0;
	sort_items(lengths, count, sizeof(*lengths), longest_first);
	return lengths[kept] + 1;
}

static int by_thread_and_time(const void *left, const void *right)
{
	const struct wait_event *a = left, *b = right;
	return COMPARE(a->tid, b->tid) ?: COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->ns, b->ns);
}

static json_t *row_json(const struct wait_event *wait)
{
	return json_pack("[ooo ii i o]", json_count(wait->start_ns), json_count(wait->ns),
			 json_count(wait->run_queue_ns),
			 wait->left_cpu == UNKNOWN_CPU ? -1 : wait->left_cpu,
			 wait->resumed_cpu == UNKNOWN_CPU ? -1 : wait->resumed_cpu, wait->preempted,
			 json_count(wait->waker_tid));
}

static void list_stack(const struct details *details, const struct stack_detail *detail,
		       uint64_t floor_ns, const char *metric, struct lines *lines)
{
	AUTO_FREE LIST(struct wait_event) kept = {};

	list_for_each(wait, &detail->stats.events)
		if (wait->ns >= floor_ns)
			list_add(&kept, *wait);
	list_sort(&kept, by_thread_and_time);
	for (size_t i = 0; i < kept.count;) {
		uint32_t tid = kept.at[i].tid;
		json_t *rows = json_array();
		while (i < kept.count && kept.at[i].tid == tid && json_array_size(rows) < MAX_ROWS)
			json_array_append_new(rows, row_json(&kept.at[i++]));

		json_t *object = json_pack("{ss ss so ss ss# so so ss*}", "type", "waits", "id",
					   names_text(&details->ids, detail->recording), "key",
					   json_sprintf("%016" PRIx64, detail->key), "reason",
					   reason_name(detail->reason), "state", &detail->state,
					   !!detail->state, "tid", json_count(tid), "rows", rows,
					   "metric", metric);

		set_evidence(object, detail->evidence);
		set_service_id(object, "service", detail->service);
		lines_add_json(lines, object);
	}
}

uint64_t wait_events_floor(const struct details *details, const bool *wanted, size_t room)
{
	AUTO_FREE LIST(uint64_t) lengths = {};

	for (size_t i = 0; room && i < details->stacks.count; i++)
		list_for_each(wait, &details->stacks.at[i].stats.events)
			if (!wanted || wanted[i])
				list_add(&lengths, wait->ns);
	return floor_that_keeps(lengths.at, lengths.count, room / ROW_BYTES);
}

void wait_events_list_details(const struct details *details, const bool *wanted, size_t room,
			      const char *metric, struct lines *lines)
{
	uint64_t floor_ns = wait_events_floor(details, wanted, room);

	for (size_t i = 0; room && i < details->stacks.count; i++)
		if (!wanted || wanted[i])
			list_stack(details, &details->stacks.at[i], floor_ns, metric, lines);
	if (floor_ns)
		lines_add_json(lines, json_pack("{ss ss so}", "type", "timeline", "id",
						details_common(details, id) ?: "", "floor_ns",
						json_count(floor_ns)));
}

void list_wait_event_details(const struct detail_output *output)
{
	wait_events_list_details(output->details, output->choice->wanted,
				 output->choice->timeline_room, NULL, output->lines);
}

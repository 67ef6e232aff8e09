/*
 * What is known of one recording as a whole. docs/format.md describes each key.
 *
 * To add a key, add a field here and a row to the table in recording.c. Reading, writing, copying
 * and merging all follow that table. A field that is 0, false or NULL is left out of a file,
 * unless it was set with recording_set():
 *
 *	struct recording recording = { .id = printable_copy(id), .duration_ns = ns };
 *	recording_set(&recording, losses.ring_full, lost);	// written even if 0
 *	details_add_recording(details, recording);
 */
#pragma once

#include "core/util/text.h"

#define METRIC_OFF_CPU "off-cpu"
/* Of a recording that only holds what is to be said of an input that described none. */
#define INPUT_ID "input"

enum {
	MAX_RECORDING_KEYS = 128,
	MAX_RECORDING_WARNINGS = 32,
};

struct unnamed_file {
	char *path;
	uint64_t frame_ns;
};

struct unnamed_files {
	struct unnamed_file *at;
	size_t count, capacity;
};

/* It owns its strings, which are valid UTF-8. */
struct recording {
	char *id, *metric, *unit;
	char *target, *label, *imported_from;
	char *version, *kernel, *backend, *hook, *ended_by;
	char *workers;	 /* the event loop whose stalls `top` recorded */
	char *task_noun; /* what the runtime calls one of its tasks */
	char *evidence;	 /* which hooks told who was waiting: "sockets" or "system-calls" */
	uint64_t start_ns, duration_ns;
	uint64_t threads, waits;
	uint64_t files; /* how many recordings were merged into this one */
	uint64_t sample_period_ns, poll_interval_ns;
	bool per_thread, whole_system;
	bool without_threads; /* their details were left out to fit a size */

	struct {
		bool present;
		uint64_t min_ns, max_ns, threshold_ns;
		uint64_t slower_than_ns; /* it holds only the requests that took this long */
		char *state, *frames;
		char *stacks; /* the options that chose among its stacks afterwards */
		bool no_children, wakers, wall, summary;
	} filters;
	struct {
		uint64_t complete_ns, truncated_ns, lost_ns, not_sampled_ns;
	} stacks;
	struct {
		bool present;
		uint64_t from_ns, active_ns, longest_period_ns, estimated_ns;
	} sampling;
	struct {
		uint64_t budget_ppm, active_ns, gaps_ns, samples, exchanges, for_stalls, error_ppm;
		uint64_t longest_poll_interval_ns, long_waits_missed;
	} windows;
	struct {
		uint64_t ring_full, sums_full, threads_untraced, thread_totals, backwards_clock;
		uint64_t unended_waits, events_missed, single_waits, perf_records;
		uint64_t live_waits, old_stalls; /* of `top` */
		uint64_t connections_full;
		uint64_t cut_files; /* that ended among their details */
	} losses;
	struct {
		uint64_t start_ns, user_space_ns, finish_ns; /* the recorder's own CPU time */
		uint64_t hooks_ns, capture_ns, captures, misses, rules;
	} cost;
	struct {
		uint64_t running_ns, serving_running_ns, unserved_clients;
	} work;
	struct {
		bool present;
		uint64_t floor_ns, left_out;
	} timeline;
	struct {
		bool present;
		uint64_t from_ns, to_ns, untimed_ns;
	} range;
	struct unnamed_files unnamed; /* the files that most lack symbols */
	struct lines warnings;	      /* what the recorder warned of */

	/* Of a metric that --events added. */
	char *group;
	uint64_t events;
	bool machine_wide;
	struct {
		uint64_t estimated, lost, truncated;
		uint64_t torn; /* of tasks, and in no stack */
	} amounts;

	bool written_if_zero[MAX_RECORDING_KEYS]; /* by row of the table */
	char *unknown_keys;			  /* as a JSON object, or NULL */
};

enum key_type {
	KEY_COUNT,
	KEY_FLAG,
	KEY_STRING,
	KEY_GROUP, /* the `present` of a group that means something even when empty */
	KEY_FILES,
	KEY_LINES,
};

/* What becomes of a key when two recordings are merged. */
enum merge_rule {
	MERGE_MUST_MATCH,
	MERGE_FIRST,
	MERGE_IF_EQUAL,
	MERGE_SUM,
	MERGE_MAX,
	MERGE_UNION,
	MERGE_DROP,
};

struct recording_key {
	const char *path; /* "key" or "group.key" */
	size_t offset;
	enum key_type type;
	enum merge_rule merge;
};

/* Ends in a row without a path. */
extern const struct recording_key recording_keys[];

static inline void *recording_field(const struct recording *recording,
				    const struct recording_key *key)
{
	return (char *)recording + key->offset;
}

/* The offset of a field. It does not compile if the field has another type. */
#define RECORDING_OFFSET(field, type) \
	_Generic(((struct recording *)0)->field, type : offsetof(struct recording, field))
#define RECORDING_SPAN(field) \
	offsetof(struct recording, field), sizeof(((struct recording *)0)->field)

/* Each of these takes a field, and the last two also a whole group. */
#define recording_set(into, field, value) \
	((into)->field = (value), recording_keep_zero(into, offsetof(struct recording, field)))
#define recording_clear(from, field) recording_clear_span(from, RECORDING_SPAN(field))
#define recording_copy_field(into, from, field) \
	recording_copy_span(into, from, RECORDING_SPAN(field))

void recording_keep_zero(struct recording *recording, size_t offset);
void recording_clear_span(struct recording *recording, size_t offset, size_t size);
void recording_copy_span(struct recording *into, const struct recording *from, size_t offset,
			 size_t size);

void recording_free(struct recording *recording);
struct recording recording_copy(const struct recording *recording);
/* Whether a file would hold the key. */
bool recording_has(const struct recording *recording, const struct recording_key *key);
bool recording_has_filters(const struct recording *recording);
/* Equal recordings have equal hashes. */
uint64_t recording_hash(const struct recording *recording);

static inline uint64_t recording_end_ns(const struct recording *recording)
{
	return add_saturated(recording->start_ns, recording->duration_ns);
}

static inline bool recording_leaves_waits_out(const struct recording *recording)
{
	return recording->filters.min_ns || recording->filters.max_ns || recording->filters.state ||
	       recording->filters.slower_than_ns;
}

/* Whether its file should have a detail for each of its threads. */
static inline bool recording_lists_threads(const struct recording *recording)
{
	return recording->threads && recording->backend && !recording->files &&
	       !recording->workers && !recording->without_threads && recording->metric &&
	       !strcmp(recording->metric, METRIC_OFF_CPU);
}

/* Drops the keys that no merged recording has. */
void recording_prepare_merge(struct recording *recording);
/* Returns false, and changes nothing, if they differ in kind or there is a gap between them. */
bool recording_merge(struct recording *earlier, const struct recording *later);

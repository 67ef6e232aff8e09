/* A profile's stacks, each with its reason and its kind: what pictures and findings are made of. */
#pragma once

#include "core/analysis/select/main_metric.h"
#include "core/analysis/select/pattern.h"
#include "core/analysis/select/time_bounds.h"
#include "core/analysis/select/verdict.h"
#include "core/rules/stack_shape.h"

enum panel {
	PANEL_STALLS,
	PANEL_IDLE,
	PANEL_RUNNING, /* a place in the report; the picture then has only one panel */
	PANEL_COUNT,
};

/* A stack, or the part of it that has one reason, one kind and the same evidence. */
struct classified_stack {
	uint64_t weight;
	uint32_t node;
	uint32_t first_detail; /* among its side's stack details */
	uint16_t detail_count;
	uint8_t reason, grounds;
	uint8_t kind : 4;
	uint8_t finding : 4; /* the number of one of the first, from 1; or 0 */
	uint8_t demand : 4;
	bool is_guess : 1; /* that it is a stall */
	uint8_t side : 1;
	bool merged : 1; /* thin stacks, moved to this caller of theirs */
	bool steady : 1; /* in a comparison, any change in it is within the noise */
	uint16_t unfiltered_detail_count; /* of a woken part, whose first_detail is then in
					     waits.unfiltered */
};

struct waits {
	struct profile *profile;	  /* borrowed */
	const struct profile *unfiltered; /* borrowed; NULL unless a filter was applied */
	LIST(struct classified_stack) list;
	bool off_cpu;	     /* else all kinds stay undecided, and reasons mean nothing */
	const char *workers; /* of a profile that holds only stalls: their loop's name */
	const char *metric;  /* its name, if it is one that --events records */
	struct unit unit;
	bool are_tasks;	  /* they are suspended tasks, not threads */
	bool is_narrowed; /* to a range of time, or by a filter that drops stalls */
	const struct wait_options *options; /* borrowed */
	/* Of a comparison: stacks that were matched though their frames differ. See renames.h. */
	struct {
		size_t count;
		uint32_t example[SIDE_COUNT]; /* a name from each side, or 0 */
	} renamed;
};

/* One of the two, or neither. */
struct slow_limit {
	uint64_t ns;
	double quantile;
};

struct wait_options {
	bool are_waits;		     /* even if the stacks do not look it */
	const char *unit;	     /* overrides the profile's */
	struct patterns idle, stall; /* override the guess */
	struct time_bounds range;    /* cuts a timeline */
	struct slow_limit slower_than;
};

/* Sets all but the list. */
void waits_describe(struct waits *waits_ret, struct profile *profile,
		    const struct wait_options *options);
/* They are the recordings' own strings, so call this again when those are replaced. */
void waits_borrow_names(struct waits *waits);
/* The copy has a list of its own, in the same profile. */
void waits_copy(struct waits *copy_ret, const struct waits *waits);
void waits_free(struct waits *waits);
#define AUTO_WAITS CLEANUP(waits_free)

/* After their details were cut down. The other metrics cannot be cut so, and are dropped. */
void waits_weigh_by_details(struct waits *waits);

/* Into an order that depends on the names alone, so that the order of the input changes no byte. */
void waits_sort(struct waits *waits);
/* For a flame chart: a wait for each line of the input, in its order. */
void waits_put_in_order(struct waits *waits);

static inline enum panel kind_panel(enum wait_kind kind)
{
	return kind == KIND_IDLE || kind == KIND_IDLE_GUESSED ? PANEL_IDLE
	       : kind == KIND_RUNNING			      ? PANEL_RUNNING
							      : PANEL_STALLS;
}

static inline enum panel wait_panel(const struct classified_stack *wait)
{
	return kind_panel(wait->kind);
}

static inline const struct stack_detail *wait_details(const struct waits *waits,
						      const struct classified_stack *wait)
{
	return wait->detail_count
		       ? waits->profile->sides[wait->side].details.stacks.at + wait->first_detail
		       : NULL;
}

static inline uint32_t wait_evidence(const struct waits *waits, const struct classified_stack *wait)
{
	const struct stack_detail *detail = wait_details(waits, wait);

	if (!detail)
		return 0;
	return detail->judged_evidence ? detail->judged_evidence : detail->evidence;
}

static inline uint32_t wait_service(const struct waits *waits, const struct classified_stack *wait)
{
	return wait->detail_count ? wait_details(waits, wait)->service : 0;
}

static inline uint64_t wait_count(const struct waits *waits, const struct classified_stack *wait)
{
	uint64_t count = 0;

	for (size_t i = 0; i < wait->detail_count; i++)
		count += wait_details(waits, wait)[i].stats.count;
	return count;
}

/* Whether most of its time is in waits that took nearly the whole recording. */
bool wait_lasts_throughout(const struct waits *waits, const struct classified_stack *wait);

/*
 * For loops that follow each wait's path. Its last frames mostly lie right before its node.
 * Unless it is inlined first, GCC sees a function with no effect and drops the call.
 */
__attribute__((always_inline)) static inline void
waits_prefetch_ahead(const struct waits *waits, const struct classified_stack *wait)
{
	const size_t waits_ahead = 8, nodes_per_line = 5;

	if (waits->list.count - (wait - waits->list.at) <= waits_ahead)
		return;

	uint32_t node = wait[waits_ahead].node;

	for (size_t back = 0; back <= 2 * nodes_per_line && back <= node; back += nodes_per_line)
		__builtin_prefetch(&waits->profile->tree.nodes.at[node - back]);
}

struct wait_totals {
	uint64_t by_panel[SIDE_COUNT][PANEL_COUNT];
	uint64_t by_reason[SIDE_COUNT][PANEL_COUNT][REASON_COUNT];
};

struct wait_totals waits_totals(const struct waits *waits);

/*
 * Returns, for each name, the name that it has as a root frame in a picture: threads that differ
 * only in a trailing number share one, such as worker-*. The caller frees it.
 */
uint32_t *thread_group_names(struct profile *profile);

/* Whether the time of this wait is part of a request's. */
static inline bool wait_is_of_requests(const struct waits *waits,
				       const struct classified_stack *wait)
{
	return wait->kind == KIND_STALL && !(wait_evidence(waits, wait) & EVIDENCE_OTHER_CLIENT) &&
	       (is_for_requests(wait->demand) || wait_evidence(waits, wait) & EVIDENCE_REQUEST);
}

/* The same, or it is the wait for a CPU that follows such a one. */
static inline bool wait_delays_its_request(const struct waits *waits,
					   const struct classified_stack *wait)
{
	uint32_t demand = wait_evidence(waits, wait) & (EVIDENCE_REQUEST | EVIDENCE_OTHER_CLIENT);

	return wait_is_of_requests(waits, wait) ||
	       (wait->kind == KIND_WOKEN && demand == EVIDENCE_REQUEST);
}

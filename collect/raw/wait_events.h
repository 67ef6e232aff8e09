/* The wait events of --timeline, in bounded memory. */
#pragma once

#include "collect/raw/aggregates.h"

enum {
	MAX_WAIT_EVENTS = 250000,
};

struct wait_events {
	bool wanted;
	LIST(struct wait_record) list; /* their keys as in a stack_sum; a stack of 0 was lost */
	uint64_t floor_ns;	       /* rises whenever the list is full */
};

/* In place of a stack's number. */
#define EVENT_NOT_SAMPLED UINT32_MAX

void wait_events_add(struct wait_events *waits, struct aggregates *aggregates,
		     struct wait_record wait);

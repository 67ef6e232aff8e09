/* The single waits of --timeline, in bounded memory. */
#pragma once

#include "collect/raw/aggregates.h"

enum {
	MAX_SINGLE_WAITS = 250000,
};

struct single_waits {
	bool wanted;
	LIST(struct wait_record) list; /* their keys as in a tally; a stack of 0 was lost */
	uint64_t floor_ns;	       /* rises whenever the list is full */
};

/* In place of a stack's number. */
#define SINGLE_NOT_SAMPLED UINT32_MAX

void single_waits_add(struct single_waits *waits, const struct ledger *ledger,
		      struct wait_record wait);

/*
 * A request or a call that is open at the end of one interval goes on in the next, and is counted
 * where it ends. In their sum it is not still open.
 */
#pragma once

#include "core/profile/profile.h"

/* What one recording has open at its end, on one endpoint. */
struct open_exchanges {
	uint64_t endpoint; /* a hash of its metric, role, name, service, label and target */
	uint64_t sum;	   /* a hash of the endpoint that has these figures in the profile */
	struct time_range time;
	uint64_t open, open_ns;
	uint64_t series; /* a hash of the label and the target */
};

struct recording_start {
	uint64_t series, ns;
};

/* It outlasts merging, which loses the edges between recordings. Zeroed, it is empty. */
struct continuity {
	LIST(struct open_exchanges) ends;
	LIST(struct recording_start) starts;
};

void continuity_free(struct continuity *continuity);

/* Call before each merge, or else once all input is in. */
void continuity_note(struct continuity *continuity, const struct profile *profile,
		     bool will_be_merged);
/* Moves the exchanges that went on from `open` to `continued`. */
void continuity_apply(struct continuity *continuity, struct profile *profile);

/* Whether a recording that starts then is the interval after one that ends then. */
bool is_next_interval(uint64_t end_ns, uint64_t start_ns);

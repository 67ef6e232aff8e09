/*
 * Each part of an account is shared out among the call sites that it is made of. The sentences, the
 * picture and the tables all take a finding's time from here.
 */
#pragma once

#include "core/analysis/account/findings.h"

/* One call site's time in one part. */
struct time_share {
	struct finding site;	  /* without its stats */
	struct request_part part; /* with that time */
	bool is_queue;		  /* the time is that of other requests, which queue meanwhile */
};

struct time_shares {
	struct time_share *at;
	size_t count, capacity;
};

/* Sets `accounted_ns` in the service's stalls. `shares` may be NULL. */
void share_out(struct time_shares *shares, struct finding_list *stalls,
	       const struct account *account);
/* Call it once they have their `queue_ns`. */
void add_shares_of_queue(struct time_shares *shares, const struct finding_list *stalls,
			 const struct account *account);

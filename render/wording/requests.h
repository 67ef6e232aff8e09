/* The requests of a recording, in words. Names are marked as in wording.h. */
#pragma once

#include "core/analysis/account/single_requests.h"
#include "render/render.h"

/* "47 a second were answered. The median took 235 ms." Adds nothing if there are none.
 */
void add_requests_summary(struct text *text, const struct analysis *analysis);

/* What the slowest ones wait for, after a space. Adds nothing unless some stand out. */
void add_slowest_requests(struct text *text, const struct analysis *analysis);

/* The same as the next, for the middle of a sentence. */
void add_request_part_in_brief(struct text *text, const struct request_part *part);
/* "waiting for a lock", "running", "waiting for port 5432". */
void add_request_part_name(struct text *text, const struct request_part *part);

/* "Where a request's time goes", or the like for a job or for requests that hang. */
const char *title_of_account(const struct account *account);
/* "12:00:01.250 UTC under checkout". */
void add_arrival(struct text *text, const struct profile *profile,
		 const struct single_request *request);
/* "waiting for a lock in reserve". */
void add_single_wait(struct text *text, const struct profile *profile,
		     const struct single_wait *wait);
/* What the slowest requests wait for, in this finding. */
void add_slow_wait(struct text *text, const struct analysis *analysis,
		   const struct finding *finding);

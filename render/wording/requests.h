/* The requests of a recording, in words. Names are marked as in wording.h. */
#pragma once

#include "render/render.h"

/* "141 requests, 47 a second, took 235 ms on average: median ...". Adds nothing if there are none.
 */
void add_requests_summary(struct text *text, const struct analysis *analysis);

/* What the slowest ones wait for, after a space. Adds nothing unless some stand out. */
void add_slowest_requests(struct text *text, const struct analysis *analysis);

/* The same as the next, for the middle of a sentence. */
void add_request_part_in_brief(struct text *text, const struct request_part *part);
/* "waiting for a lock", "running", "waiting for port 5432". */
void add_request_part_name(struct text *text, const struct request_part *part);

/* What a finding does to its service's requests, in words. Names are marked as in wording.h. */
#pragma once

#include "render/render.h"

/*
 * "Requests take 184 ms, and wait 22 ms of that ", for the wait to follow. Adds nothing, and
 * returns false, unless its time can be given for one request.
 */
bool add_delay(struct text *text, const struct analysis *analysis, const struct finding *finding);

/* Sentences on its calls, on how few requests meet it, and on who calls. Each follows a space. */
void add_delay_remarks(struct text *text, const struct analysis *analysis,
		       const struct finding *finding);

/* The same for the figures: the queue behind it, its time in each request, and when it was worst.
 */
void add_delay_figures(struct text *text, const struct analysis *analysis,
		       const struct finding *finding);

bool delays_few_requests(const struct analysis *analysis, const struct finding *finding);
bool is_many_calls(const struct analysis *analysis, const struct finding *finding);
/* Whether the queue behind it costs more than its own waits do. */
bool is_behind_queue(const struct finding *finding);

/* " to nginx", where several services have requests. */
void add_service_if_many(struct text *text, const struct analysis *analysis,
			 const struct account *account);

bool has_pool(const struct analysis *analysis, const struct account *account);
/* "both workers are busy. Those spend 95% of their busy time waiting " */
void add_busy_workers(struct text *text, const struct analysis *analysis,
		      const struct account *account, const struct finding *finding);
/* To its peer, of the requests that make any. */
double calls_for_each(const struct account *account, const struct finding *finding);
/* " That is 200 calls for one request." */
void add_many_calls(struct text *text, const struct analysis *analysis,
		    const struct finding *finding);

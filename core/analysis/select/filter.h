/* Choosing and reshaping stacks. It comes after classifying, which needs to see them all. */
#pragma once

#include "core/analysis/select/waits.h"

struct filter {
	struct patterns include, exclude, threads;
	LIST(const char *) bases;
	uint32_t reasons; /* a bit for each that is kept; 0 keeps all */
	bool collapse_recursion;
	bool hide_idle;
};

void filter_free(struct filter *filter);
/* Takes a regular expression for a thread's whole name, or for all but its number. */
bool filter_add_thread(struct filter *filter, const char *expression, struct error *error);
bool filter_is_empty(const struct filter *filter);

/* Points the waits at a new profile, which the caller owns. It has no other metrics. */
struct profile *filter_apply(const struct filter *filter, struct waits *waits);

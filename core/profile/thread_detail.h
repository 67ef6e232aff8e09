/* One thread of one recording, with its exact totals. */
#pragma once

#include "core/util/text.h"

struct thread_total {
	char state; /* as in ps, or C for time on the CPU */
	uint64_t count, ns;
};

/* It owns its strings. */
struct thread_detail {
	char *recording; /* its id */
	uint64_t pid, tid;
	char *name;
	bool has_totals; /* a part of a recording has none */
	LIST(struct thread_total) totals;
	char *unknown_keys; /* as a JSON object, or NULL */
};

void thread_detail_free(struct thread_detail *thread);
struct thread_detail thread_detail_copy(const struct thread_detail *thread);
/* Equal details have equal hashes. */
uint64_t thread_detail_hash(const struct thread_detail *thread);

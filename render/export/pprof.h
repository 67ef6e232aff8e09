/* The pprof writer, for the exports that choose its samples. */
#pragma once

#include "render/render.h"

struct pprof_sample {
	uint64_t count, amount; /* the amount is in the file's unit */
	uint32_t node;
	uint8_t reason, panel;
	char state;
	bool is_merged; /* thin stacks, moved to this caller of theirs */
};

struct pprof_content {
	const struct waits *waits;
	const char *type; /* of the amounts */
	LIST(struct pprof_sample) samples;
	size_t max_string_bytes; /* if not 0, strings are also made valid UTF-8 */
};

void pprof_content_free(struct pprof_content *content);
/* Fills the samples, with one for each classified stack. */
void pprof_list_samples(struct pprof_content *content);
void pprof_write(const struct pprof_content *content, struct text *out);
/* When the first recording began, or 0. */
uint64_t pprof_start_ns(const struct waits *waits);

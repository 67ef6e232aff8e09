/* What changed between the two sides of a comparison. Names are marked as in wording.h. */
#pragma once

#include "core/formats/write_folded.h"
#include "render/render.h"

void add_change_headline(struct text *text, const struct analysis *analysis);
void add_change_sentence(struct text *text, const struct analysis *analysis,
			 const struct finding *finding);
/* "A change of +12 ms/s (95% interval: +9 ms/s to +15 ms/s)." */
void add_change_figures(struct text *text, const struct analysis *analysis,
			const struct finding *finding);

/* A sentence for each large new wait that is no finding, with the reason why not. */
void list_large_new_waits(struct lines *lines, const struct analysis *analysis);
/* What was left out of the comparison or matched in it, and whether its sides are comparable. */
void list_change_notes(struct lines *lines, const struct analysis *analysis);

/* " in nginx", if several services have requests. */
void add_compared_service(struct text *text, const struct analysis *analysis, uint32_t service,
			  const char *preposition);
/* "(95% interval: +9% to +15%)" */
void add_ratio_interval(struct text *text, struct ratio ratio);
/* " (11 → 140 calls)" */
void add_calls_change(struct text *text, double before, double after);

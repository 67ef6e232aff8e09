/* What a finding waited on, and who was behind it. Names are marked as in wording.h. */
#pragma once

#include "render/render.h"

/* Continues a finding's sentence with the causes that have most of its time: ", on /var/log". */
void add_main_causes(struct text *text, const struct analysis *analysis,
		     const struct finding *finding);
/* Sentences on the heaviest causes of each kind, with their shares. May add nothing. */
void add_cause_figures(struct text *text, const struct analysis *analysis,
		       const struct finding *finding);

double cause_share(const struct analysis *analysis, const struct finding *finding,
		   const struct cause *cause);
/* The heaviest of a kind, if it has most of the finding's time. Else NULL. */
const struct cause *finding_main_cause(const struct analysis *analysis,
				       const struct finding *finding, enum cause_kind kind);
/* "file:line" in the finding's function, or NULL. */
const char *finding_source(const struct analysis *analysis, const struct finding *finding);
/* NULL unless the finding's threads are in a cycle of mutexes. */
const struct cause *finding_deadlock(const struct finding *finding);

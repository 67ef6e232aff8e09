/* What changed between the two sides of a comparison. Names are marked as in wording.h. */
#pragma once

#include "render/render.h"

void add_change_headline(struct text *text, const struct analysis *analysis);
void add_change_sentence(struct text *text, const struct analysis *analysis,
			 const struct finding *finding);

/* What there is to say about a stall of an event loop's worker. */
#pragma once

#include "render/render.h"

/* NULL unless the finding is on a worker, and its fix is another than on any thread. */
const char *async_advice(const struct analysis *analysis, const struct finding *finding);

/* Whether it repeats, and whose code it is. Each sentence begins with a space. */
void add_async_figures(struct text *text, const struct analysis *analysis,
		       const struct finding *finding);

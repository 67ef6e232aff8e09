/* A request that waits for news looks like one that waits for a pool, but for who ends the wait. */
#pragma once

#include "core/analysis/judge/holders.h"

/* Makes such waits unsure. */
void doubt_long_polls(const struct holder_index *index, struct waits *waits,
		      struct classifier *classifier);

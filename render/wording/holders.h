/* The threads behind a finding, in words. Names are marked as in wording.h. */
#pragma once

#include "render/wording/wording.h"

/* Continues a finding's sentence: "; its holder, worker-*, sleeps in write_through". May add
 * nothing. */
void add_holders(struct text *text, const struct analysis *analysis, const struct finding *finding);

/* "sleeps in write_through", "is running". Adds nothing unless the link is explained. */
void add_holder_activity(struct text *text, const struct profile *profile,
			 const struct chain_link *link);

/* The last link of its chain, or NULL if what that did is not known. */
const struct chain_link *finding_root_cause(const struct finding *finding);

/* What the holder at this place of its chain is to whoever waits for it: "its child". */
const char *holder_relation(const struct finding *finding, size_t place);
struct awaited_thing awaited_by_holder(const struct profile *profile,
				       const struct chain_link *link);

/*
 * The targets together with the processes that were followed. The targets' findings are made
 * without those, so following changes no verdict. It only carries a finding on to its end.
 */
#pragma once

#include "core/analysis/account/findings.h"

struct site {
	struct profile *profile;
	struct waits waits;
	struct findings findings;
	bool has_followed;
};

/*
 * Adds one where processes were followed, and for each side of a comparison that has an account.
 * It links each stall that is worth naming to itself in the later side's.
 */
void add_sites(struct findings *findings, const struct waits *waits);
void site_free(struct site *site);

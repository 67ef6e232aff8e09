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
};

/* Of the later side. It links each stall that is worth naming to itself in the site. */
void add_site(struct findings *findings, const struct waits *waits);
void site_free(struct site *site);

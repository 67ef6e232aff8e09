/* The network's share of a peer's calls, and why a peer was not followed. */
#pragma once

#include "core/analysis/account/route.h"

/* Each adds a sentence after a space, or nothing. */
void add_network_delay(struct text *text, const struct link *link);
void add_why_unfollowed(struct text *text, const struct link *link);

/* NULL where none fits. */
const char *advice_on_link(const struct link *link, bool has_overflows);

/* The frames that say which work a finding belongs to. */
#pragma once

#include "core/analysis/account/findings.h"

/* Sets the telling caller and the handler. `ids` has the id of each wait's finding. */
void find_telling_callers(struct finding_list *stalls, const struct waits *waits,
			  enum side_index side, const uint64_t *ids);

/* The order of the findings: by cost, but a wait that only passes another on yields to that one. */
#pragma once

#include "core/analysis/account/findings.h"

/* Each rank must be a cost. `is_launched` says that the recorder started the program. */
void order_findings(struct findings *findings, bool is_launched);

/* Whether the link says what the finding says. */
bool is_link_to(const struct chain_link *link, const struct finding *finding);

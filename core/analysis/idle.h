/* Tells idle time from stalls. docs/reports.md gives the rules. */
#pragma once

#include "core/analysis/classify.h"

/* Gives a kind to each wait that has none. */
void idle_decide(struct waits *waits, struct classifier *classifier);

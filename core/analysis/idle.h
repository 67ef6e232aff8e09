/* Guesses at idle time from the shape of the tree, where nothing better tells. */
#pragma once

#include "core/analysis/classify.h"

/* Gives a kind to each wait of the side that has none. */
void idle_decide(struct waits *waits, enum side_index side, struct classifier *classifier);

/* A verdict with its grounds, and what follows from those. */
#pragma once

#include "core/analysis/select/waits.h"

struct judgement {
	enum wait_kind kind; /* KIND_UNDECIDED leaves it to the shape of the tree */
	enum grounds grounds;
};

enum demand demand_of(struct judgement judgement);
void wait_decide(struct classified_stack *wait, struct judgement judgement);

/* Who holds the locks on files that processes wait for. */
#pragma once

#include <stdio.h>

#include "core/util/base.h"

struct lock_wait {
	uint32_t waiter, owner; /* PIDs */
};

struct lock_waits {
	struct lock_wait *at;
	size_t count, capacity;
};

/* From the text of /proc/locks. */
void read_lock_waits(FILE *file, struct lock_waits *waits);

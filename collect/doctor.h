/* What this machine allows. Nothing here changes a setting. */
#pragma once

#include "core/util/text.h"

enum health {
	HEALTH_GOOD,
	HEALTH_LIMITED,
	HEALTH_BLOCKED, /* recording with BPF cannot work */
};

struct check {
	enum health health;
	const char *topic;
	char *found;
	const char *cost, *mend; /* NULL where all is well */
};

struct checkup {
	LIST(struct check) checks;
	enum error_kind obstacle; /* to recording with BPF, or 0 */
};

void checkup_run(struct checkup *checkup_ret, const struct listener *listener);
void checkup_free(struct checkup *checkup);

/* What each sampled goroutine waits for, and whether somebody waits for it in turn. */
#pragma once

#include "collect/runtimes/goroutine_sums.h"
#include "core/profile/reason.h"

struct site_evidence {
	enum reason reason;
	uint32_t by_lasting[LASTING_COUNT]; /* of enum evidence */
	const struct go_frame *own_frame;   /* the innermost that is no library's, or NULL */
};

/* One for each site, for the caller to free. `launched` means by the recorder. */
struct site_evidence *find_goroutine_evidence(const struct goroutine_sums *sums, bool launched);

#include "core/profile/evidence.h"

const char *const evidence_names[EVIDENCE_BITS] = {
	"request",   "requests-open", "worker",	      "unserved-client", "unread-input",
	"unclear",   "on-listener",   "on-client",    "on-events",	 "on-stdin",
	"on-pipe",   "on-message",    "on-reply",     "on-room",	 "server",
	"job",	     "launched",      "main-thread",  "only-thread",	 "memory-limit",
	"long-run",  "answers",	      "other-client", "same-work",	 "same-wait",
	"on-signal",
};

#include "core/profile/reason.h"

static const char *const reason_names[REASON_COUNT] = {
	"other",     "lock",	"condition", "disk",	"page fault", "memory reclaim",
	"network",   "pipe",	"poll",	     "sleep",	"child",      "preempted",
	"throttled", "stopped", "yielded",   "running", "gil",
};

const char *const loop_names[LOOP_COUNT] = { "none", "Tokio", "libuv", "epoll" };

const char *reason_name(enum reason reason)
{
	return reason_names[reason];
}

bool reason_parse(struct slice name, enum reason *reason_ret)
{
	char spelled[32] = "";

	for (size_t i = 0; i < name.length && name.length < sizeof(spelled); i++)
		spelled[i] = (char)(name.at[i] == '-' || name.at[i] == '_' ? ' ' : name.at[i]);
	for (enum reason reason = 0; reason < REASON_COUNT; reason++) {
		if (!strcmp(spelled, reason_names[reason])) {
			*reason_ret = reason;
			return true;
		}
	}
	return false;
}

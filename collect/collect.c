#include "collect/collect.h"

#include "collect/os/clock.h"
#include "collect/recorder.h"

struct profile *collect(const struct collect_options *options, const struct listener *listener,
			struct collect_outcome *outcome_ret, struct error *error)
{
	struct recorder *recorder = recorder_start(options, listener, error);
	struct profile *profile = NULL;

	if (!recorder)
		return NULL;

	const char *ended_by = recorder_run(recorder, UINT64_MAX, -1);

	if (recorder_end(recorder, ended_by, monotonic_ns(), error))
		profile = recorder_take_profile(recorder, outcome_ret, error);
	recorder_free(recorder);
	return profile;
}

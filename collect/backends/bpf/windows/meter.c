#include "collect/backends/bpf/windows/meter.h"

#include <sys/socket.h>
#include <unistd.h>

#include "collect/os/clock.h"
#include "collect/raw/estimate.h"

enum {
	BATCHES = 16,
	CALLS_IN_BATCH = 32,
	/* The mean length of a call is taken over about this many timed ones. */
	RECENT_TIMED_CALLS = 256,
	IDLE_COLUMN = 3,
	IOWAIT_COLUMN = 4,
	STEAL_COLUMN = 7,
};

/*
 * A hook also pushes the program's own code and data out of the caches and predictors, which no
 * clock in it sees. This is what Redis lost, over what was timed; docs/performance.md has other
 * loads.
 */
static const double whole_over_timed = 1.5;

/* A read of an empty socket passes one hook on any kernel. The quickest batch was not disturbed. */
static double time_hooked_call(void)
{
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	uint64_t least_ns = UINT64_MAX;
	char byte;

	for (int batch = 0; batch < BATCHES; batch++) {
		uint64_t began_ns = monotonic_ns();

		for (int call = 0; call < CALLS_IN_BATCH; call++)
			recv(fd, &byte, 1, 0);
		least_ns = MIN(least_ns, monotonic_ns() - began_ns);
	}
	return (double)least_ns / CALLS_IN_BATCH;
}

void meter_init(struct meter *meter_ret)
{
	*meter_ret = (struct meter){ time_hooked_call() };
}

void meter_calibrate(struct meter *meter, const struct programs *programs)
{
	meter->entry_ns = MAX(time_hooked_call() - meter->bare_call_ns, 0);
	meter->counters = programs_counters(programs);
	meter->read_ns = monotonic_ns();
}

static uint64_t read_busy_ns(void)
{
	AUTO_FCLOSE FILE *file = fopen("/proc/stat", "re");
	char line[256], *rest = line + strlen("cpu");
	uint64_t ticks = 0;

	if (!file || !fgets(line, sizeof(line), file))
		return 0;
	for (int column = 0; column < STEAL_COLUMN; column++) {
		uint64_t value = strtoull(rest, &rest, 10);

		if (column != IDLE_COLUMN && column != IOWAIT_COLUMN)
			ticks += value;
	}
	return ticks * (NS_PER_S / sysconf(_SC_CLK_TCK));
}

static void read_busy_cpus(struct meter *meter, uint64_t now_ns)
{
	if (now_ns - meter->busy_read_ns < NS_PER_S)
		return;

	uint64_t busy_ns = read_busy_ns();

	if (meter->busy_read_ns)
		meter->busy_cpus = (double)shortfall(busy_ns, meter->busy_ns) /
				   (double)(now_ns - meter->busy_read_ns);
	meter->busy_ns = busy_ns;
	meter->busy_read_ns = now_ns;
}

static double mean_call_ns(struct meter *meter, const struct hook_costs *hooks)
{
	double calls = (double)(hooks->timed_calls - meter->counters.hooks.timed_calls);
	double kept = RECENT_TIMED_CALLS / (RECENT_TIMED_CALLS + calls);

	meter->timed_calls = meter->timed_calls * kept + calls;
	meter->timed_ns =
		meter->timed_ns * kept + (double)(hooks->timed_ns - meter->counters.hooks.timed_ns);
	return (meter->entry_ns + meter->timed_ns / MAX(meter->timed_calls, 1)) * whole_over_timed;
}

struct spending meter_read(struct meter *meter, const struct programs *programs)
{
	struct counters counters = programs_counters(programs);
	uint64_t now_ns = monotonic_ns();
	double calls = (double)(counters.hooks.calls - meter->counters.hooks.calls);
	struct spending spending = {
		.elapsed_ns = now_ns - meter->read_ns,
		.hooks_ns = (uint64_t)(calls * mean_call_ns(meter, &counters.hooks)),
		.stacks_ns = counters.capture_ns - meter->counters.capture_ns,
	};

	read_busy_cpus(meter, now_ns);
	meter->counters = counters;
	meter->read_ns = now_ns;
	meter->hooks_ns += spending.hooks_ns;
	return spending;
}

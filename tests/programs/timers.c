/*
 * timers fixed|closed MICROSECONDS: a worker whose jobs each sleep that long. Jobs come at a fixed
 * rate, or else as soon as the last is done. Prints the number of jobs, and how many microseconds
 * the longest took.
 */
#include <sys/param.h>
#include <sys/timerfd.h>

#include "clock.h"

enum {
	LENGTH_NS = 1000000000,
	FIXED_INTERVAL_NS = 40000000,
	CLOSED_PAUSE_NS = 500000,
};

FRAME static void do_job(long microseconds)
{
	usleep(microseconds);
}

int main(int count, char **arguments)
{
	must(count == 3, "usage");

	bool fixed = !strcmp(arguments[1], "fixed");
	struct itimerspec schedule = { { 0, fixed ? FIXED_INTERVAL_NS : 0 },
				       { 0, CLOSED_PAUSE_NS } };
	int timer = timerfd_create(CLOCK_MONOTONIC, 0), jobs = 0;
	int64_t longest_ns = 0;

	for (int64_t end = read_clock(CLOCK_MONOTONIC) + LENGTH_NS;
	     read_clock(CLOCK_MONOTONIC) < end; jobs++) {
		uint64_t ticks;

		if (!fixed || !jobs)
			timerfd_settime(timer, 0, &schedule, NULL);
		must(read(timer, &ticks, sizeof(ticks)) > 0, "read");

		int64_t began = read_clock(CLOCK_MONOTONIC);

		do_job(number(arguments[2]));
		longest_ns = MAX(longest_ns, read_clock(CLOCK_MONOTONIC) - began);
	}
	printf("jobs %d longest %ld\n", jobs, (long)longest_ns / 1000);
	return 0;
}

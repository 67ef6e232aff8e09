#include "collect/os/clock.h"

#include <pthread.h>
#include <sys/stat.h>

#include "collect/os/files.h"

static uint64_t namespace_shift_ns;

uint64_t clock_ns(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

/* The offsets are those of our children's namespace, which is nearly always ours too. */
static void read_namespace_shift(void)
{
	AUTO_TEXT struct text offsets = {};
	struct stat ours, childrens;

	if (stat("/proc/self/ns/time", &ours) ||
	    stat("/proc/self/ns/time_for_children", &childrens) ||
	    ours.st_ino != childrens.st_ino ||
	    !read_small_file("/proc/self/timens_offsets", &offsets))
		return;

	/* The first line is "monotonic SECONDS NANOSECONDS". */
	char *rest = offsets.at + strcspn(offsets.at, " ");
	uint64_t seconds = strtoll(rest, &rest, 10);

	namespace_shift_ns = seconds * NS_PER_S + strtoull(rest, NULL, 10);
}

uint64_t monotonic_ns(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_namespace_shift);
	return clock_ns(CLOCK_MONOTONIC) - namespace_shift_ns;
}

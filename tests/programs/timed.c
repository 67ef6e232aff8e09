/* timed spin|yield|stall|naps|nap|mixed SECONDS: waits whose times are known. */
#include <sched.h>
#include <string.h>

#include "task_clock.h"

static int64_t length_ns, end_ns;
static struct account naps, long_naps;

static bool goes_on(void)
{
	return read_clock(CLOCK_MONOTONIC) < end_ns;
}

static void print_queued_time(void)
{
	FILE *file = fopen("/proc/thread-self/schedstat", "re");
	char line[128];

	must(file && fgets(line, sizeof(line), file), "schedstat");
	printf("queued %ld\n", number(strchr(line, ' ')));
	fclose(file);
}

static void print_cpu_time(void)
{
	printf("cpu %d %ld\n", gettid(), (long)read_clock(CLOCK_THREAD_CPUTIME_ID));
}

FRAME static void *burn(void *yields)
{
	while (goes_on())
		if (yields)
			sched_yield();
	print_queued_time();
	return NULL;
}

FRAME static void reload_config(void)
{
	usleep(300000);
}

FRAME static void *serve(void *stalls)
{
	while (goes_on()) {
		usleep(100000);
		if (stalls && end_ns - read_clock(CLOCK_MONOTONIC) < length_ns / 2) {
			reload_config();
			stalls = NULL;
		}
	}
	return NULL;
}

FRAME static void nap(int microseconds)
{
	TIMED(&naps, usleep(microseconds));
}

FRAME static void long_nap(void)
{
	TIMED(&long_naps, nap(40000));
}

FRAME static void *work_and_nap(void *unused)
{
	for (int64_t cycles = length_ns / 60000000; cycles--;) {
		long_nap();
		spin(2000000);
		nap(18000);
	}
	print_cpu_time();
	return NULL;
}

FRAME static void compute(void)
{
	for (int64_t end = read_clock(CLOCK_THREAD_CPUTIME_ID) + 30000000;
	     read_clock(CLOCK_THREAD_CPUTIME_ID) < end;)
		spin(100000);
}

FRAME static void compute_and_nap(void)
{
	struct account on_cpu = {};

	open_task_clock();
	while (goes_on()) {
		on_cpu.ns -= read_task_clock();
		compute();
		on_cpu.ns += read_task_clock();
		nap(70000);
	}
	print_account("compute", &on_cpu);
}

int main(int count, char **arguments)
{
	must(count == 3, "usage");

	const char *mode = arguments[1];
	bool spins = !strcmp(mode, "spin") || !strcmp(mode, "yield");
	pthread_t threads[3];
	cpu_set_t one = {};

	CPU_SET(sched_getcpu(), &one);
	if (spins)
		sched_setaffinity(0, sizeof(one), &one);
	length_ns = (int64_t)(strtod(arguments[2], NULL) * 1e9);
	end_ns = read_clock(CLOCK_MONOTONIC) + length_ns;
	if (!strcmp(mode, "mixed") || !strcmp(mode, "nap")) {
		if (!strcmp(mode, "mixed"))
			compute_and_nap();
		else
			nap(length_ns / 1000);
		print_account("nap", &naps);
		return 0;
	}
	for (int i = 0; i < 3; i++)
		threads[i] = spins ? spawn(burn, mode[0] == 'y' ? &one : NULL, "spinner")
			     : !strcmp(mode, "stall")
				     ? spawn(serve, i == 1 ? &one : NULL, "server")
				     : spawn(work_and_nap, NULL,
					     (const char *[]){ "ann", "bob", "cy" }[i]);
	say_ready();
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	print_account("nap", &naps);
	print_account("long_nap", &long_naps);
	return 0;
}

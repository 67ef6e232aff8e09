/*
 * Two threads pass a byte through pipes on one CPU, 26 user frames deep. For each number of
 * milliseconds on standard input, it plays for that long and prints the nanoseconds per switch.
 */
#include "clock.h"

enum {
	/* With the frames of libc and of the thread's start, this makes 26. */
	DEPTH = 21,
	BATCH = 200,
};

static int there[2], back[2];

FRAME static void echo(void)
{
	for (;;) {
		take_byte(there[0]);
		pass_byte(back[1]);
	}
}

FRAME static void serve(void)
{
	for (char line[32]; fgets(line, sizeof(line), stdin);) {
		int64_t start = read_clock(CLOCK_MONOTONIC), elapsed = 0, switches = 0;

		for (; elapsed < number(line) * 1000000;
		     elapsed = read_clock(CLOCK_MONOTONIC) - start) {
			for (int i = 0; i < BATCH; i++, switches += 2) {
				pass_byte(there[1]);
				take_byte(back[0]);
			}
		}
		printf("%.1f\n", (double)elapsed / (double)switches);
		fflush(stdout);
	}
	exit(0);
}

FRAME static void descend(int depth, void (*play)(void))
{
	if (depth > 1)
		descend(depth - 1, play);
	else
		play();
}

FRAME static void *run(void *play)
{
	descend(DEPTH, play);
	return NULL;
}

int main(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	must(!sched_setaffinity(0, sizeof(cpus), &cpus) && !pipe(there) && !pipe(back), "set-up");
	spawn(run, echo, "echo");
	say_ready();
	pthread_join(spawn(run, serve, "serve"), NULL);
	return 0;
}

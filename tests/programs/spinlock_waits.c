/*
 * Under PREEMPT_RT, makes a thread sleep on one of the kernel's spinlocks: on one CPU, it preempts
 * another thread that keeps taking the lock of their signal handlers, and then wants it too.
 */
#include <signal.h>

#include "clock.h"

enum {
	ROUNDS = 1000,
};

FRAME static void take_signal_lock(void)
{
	sigset_t pending;

	sigpending(&pending);
}

static void *keep_taking(void *unused)
{
	for (;;)
		take_signal_lock();
	return NULL;
}

int main(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	must(!sched_setaffinity(0, sizeof(cpus), &cpus), "sched_setaffinity");
	spawn(keep_taking, NULL, "holder");
	must(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }), "sched_setscheduler");
	for (int i = 0; i < ROUNDS; i++) {
		usleep(1000);
		take_signal_lock();
	}
	return 0;
}

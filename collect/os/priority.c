#include "collect/os/priority.h"

#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "collect/os/files.h"

enum {
	CHECK_INTERVAL_US = 100000,
	/* Short of draining, so that a thread's niceness tells which of the two it does. */
	LOWEST_BULK_NICENESS = DRAINING_NICENESS + 1,
};

/* How much more weight the scheduler gives to each step down in niceness. */
#define WEIGHT_PER_STEP 1.25

static struct {
	pthread_mutex_t lock; /* also held while any thread's niceness changes */
	bool knows_usual;
	int usual_niceness;
	bool wants_adjuster, has_adjuster;
} state = { PTHREAD_MUTEX_INITIALIZER };

int bulk_niceness(long rivals_per_cpu)
{
	double next_weight = WEIGHT_PER_STEP;
	int niceness = 0;

	while (next_weight <= (double)rivals_per_cpu && niceness > LOWEST_BULK_NICENESS) {
		next_weight *= WEIGHT_PER_STEP;
		niceness--;
	}
	return niceness;
}

static long count_rivals_per_cpu(void)
{
	AUTO_TEXT struct text load = {};
	long cpus = MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);

	if (!read_small_file("/proc/loadavg", &load))
		return 0;

	/* Three averages come before the number of threads that are runnable now. */
	struct slice rest = slice_of(load.at);

	for (int i = 0; i < 3; i++)
		slice_take_word(&rest);

	/* The reader is one of them, and we may have another on each CPU. */
	return (strtol(rest.at, NULL, 10) - 1 - cpus) / cpus;
}

static int niceness_for_now(void)
{
	int niceness = bulk_niceness(count_rivals_per_cpu());

	return MIN(niceness, state.usual_niceness);
}

static void adjust_bulk_threads(void)
{
	AUTO_FREE struct ids threads = {};
	int wanted = niceness_for_now();

	list_numbered_entries("/proc/self/task", &threads);
	list_for_each(thread, &threads) {
		int niceness = getpriority(PRIO_PROCESS, *thread);

		if (niceness > DRAINING_NICENESS && niceness != wanted)
			setpriority(PRIO_PROCESS, *thread, wanted);
	}
}

/* A thread of its own, since one that is starved cannot notice it. */
static void *keep_adjusting(void *unused)
{
	for (bool goes_on = true; goes_on;) {
		usleep(CHECK_INTERVAL_US);
		pthread_mutex_lock(&state.lock);
		goes_on = state.has_adjuster = state.wants_adjuster;
		if (goes_on)
			adjust_bulk_threads();
		pthread_mutex_unlock(&state.lock);
	}
	return NULL;
}

/* It inherits our priority, and takes no signal that is meant for another thread. */
static bool start_adjuster(void)
{
	sigset_t all, earlier;
	pthread_t thread;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &earlier);

	bool has_started = !pthread_create(&thread, NULL, keep_adjusting, NULL);

	pthread_sigmask(SIG_SETMASK, &earlier, NULL);
	if (has_started)
		pthread_detach(thread);
	return has_started;
}

static void take_lock(void)
{
	pthread_mutex_lock(&state.lock);
}

static void release_lock(void)
{
	pthread_mutex_unlock(&state.lock);
}

/* A child has only the thread that forked it. */
static void release_lock_in_child(void)
{
	state.has_adjuster = false;
	release_lock();
}

/* Returns whether that is permitted. */
static bool raise_priority(void)
{
	if (!state.knows_usual) {
		state.usual_niceness = getpriority(PRIO_PROCESS, 0);
		pthread_atfork(take_lock, release_lock, release_lock_in_child);
	}
	state.knows_usual = true;
	return !setpriority(PRIO_PROCESS, 0, MIN(state.usual_niceness, DRAINING_NICENESS));
}

void priority_for_draining(void)
{
	pthread_mutex_lock(&state.lock);
	raise_priority();
	state.wants_adjuster = false;
	pthread_mutex_unlock(&state.lock);
}

void priority_for_bulk_work(void)
{
	pthread_mutex_lock(&state.lock);
	if (raise_priority()) {
		state.wants_adjuster = true;
		if (!state.has_adjuster)
			state.has_adjuster = start_adjuster();
		setpriority(PRIO_PROCESS, 0, niceness_for_now());
	}
	pthread_mutex_unlock(&state.lock);
}

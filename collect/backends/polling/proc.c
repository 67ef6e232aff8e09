/*
 * Recording by polling /proc. The scheduler's counters say how long a thread ran and how long it
 * queued, so the rest of the time it was blocked. The stack that a poll sees gets that time, but no
 * more than has passed since the last poll.
 */
#include <unistd.h>

#include "collect/backends/polling/watch.h"
#include "collect/os/clock.h"

struct polling {
	struct watch watch;
	long last_pid;
	uint64_t polls, next_ns;
	int64_t busy_ns;
};

static void close_polling(void *state)
{
	watch_free(&((struct polling *)state)->watch);
	free(state);
}

static void *open_polling(const struct backend_input *backend_input, struct error *error)
{
	struct polling *polling = allocate(1, sizeof(*polling));

	if (watch_open(&polling->watch, backend_input, error) &&
	    (!access("/proc/self/schedstat", R_OK) ||
	     fail_as(error, ERROR_NOT_PERMITTED,
		     "this kernel has no /proc/PID/schedstat; run this with sudo"))) {
		watch_scan(&polling->watch);
		return polling;
	}
	close_polling(polling);
	return NULL;
}

static void start_polling(void *state, uint64_t start_ns, uint64_t end_ns)
{
	watch_start(&((struct polling *)state)->watch, start_ns, end_ns);
}

static bool read_schedule(const struct watched *thread, struct schedule *schedule_ret)
{
	AUTO_TEXT struct text text = {};
	char *rest;

	if (!watch_read_file(thread, "schedstat", &text))
		return false;
	schedule_ret->run_ns = strtoull(text.at, &rest, 10);
	schedule_ret->queued_ns = strtoull(rest, &rest, 10);
	schedule_ret->turns = strtoull(rest, NULL, 10);
	return true;
}

static void end_seen_wait(struct watch *watch, struct watched *thread, bool is_open)
{
	watch_count(watch, thread,
		    &(struct ended_wait){ thread->state, thread->snapshot.stack, thread->seen_ns,
					  .is_open = is_open });
	thread->seen_ns = thread->since_ns = 0;
}

static void explain_blocked_time(struct watch *watch, struct watched *thread, uint64_t interval_ns)
{
	uint64_t blocked = MAX(thread->unexplained_ns, 0), seen = MIN(blocked, interval_ns);

	thread->unexplained_ns -= (int64_t)blocked;
	thread->seen_ns += seen;
	watch_count(watch, thread, &(struct ended_wait){ thread->state, 0, blocked - seen });
}

static void poll_thread(struct watch *watch, struct watched *thread)
{
	struct schedule now, before = thread->schedule;
	enum thread_state state;

	if (!watch_read_state(watch, thread, &state) || !read_schedule(thread, &now)) {
		end_seen_wait(watch, thread, false);
		thread->gone = true;
		return;
	}
	uint64_t polled = monotonic_ns();
	uint64_t at = MIN(polled, watch->end_ns),
		 interval = thread->polled_ns ? at - MIN(at, thread->polled_ns) : 0;

	if (thread->polled_ns) {
		uint64_t queued = now.queued_ns - before.queued_ns;
		watch_count(watch, thread, &(struct ended_wait){ STATE_RUNNABLE, 0, queued });
		thread->unexplained_ns +=
			(int64_t)(interval - queued - (now.run_ns - before.run_ns));
	}
	thread->polled_ns = at;
	thread->schedule = now;
	if (state == STATE_RUNNABLE || now.turns != before.turns)
		end_seen_wait(watch, thread, false);
	/* The counters are up to date only while the thread is blocked. */
	if (state == STATE_RUNNABLE)
		return;
	if (!thread->since_ns) {
		thread->since_ns = at;
		thread->state = state;
		watch_snapshot(watch, thread);
	}
	explain_blocked_time(watch, thread, interval);
}

/* The last field of /proc/loadavg is the newest PID, and tells when a scan could find more. */
static bool any_task_is_new(struct polling *polling)
{
	AUTO_TEXT struct text load = {};
	long known = polling->last_pid;

	if (read_small_file("/proc/loadavg", &load) && strrchr(load.at, ' '))
		polling->last_pid = strtol(strrchr(load.at, ' '), NULL, 10);
	/* Some containers show a loadavg of their own making. */
	return polling->last_pid != known || polling->polls % 16 == 0;
}

static void poll_all(struct polling *polling)
{
	if (any_task_is_new(polling))
		watch_scan(&polling->watch);
	/* Unwinding a first stack can take long, and the other threads' time must count meanwhile.
	 */
	list_for_each(thread, &polling->watch.threads)
		if (!(*thread)->polled_ns && read_schedule(*thread, &(*thread)->schedule))
			(*thread)->polled_ns = monotonic_ns();
	list_for_each(thread, &polling->watch.threads)
		poll_thread(&polling->watch, *thread);
	watch_sweep(&polling->watch);
	polling->polls++;
}

static struct progress keep_polling(void *state)
{
	struct polling *polling = state;
	uint64_t began = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	polling->next_ns = MAX(polling->next_ns, polling->watch.start_ns);
	if (monotonic_ns() >= polling->next_ns) {
		poll_all(polling);
		/* Smoothed, so that reading a new file's tables leaves no gap in the polls. */
		uint64_t busy = clock_ns(CLOCK_THREAD_CPUTIME_ID) - began;
		polling->busy_ns += ((int64_t)busy - polling->busy_ns) / 16;
		polling->next_ns = next_look_ns(polling->busy_ns);
	}
	return (struct progress){ -1, polling->next_ns, polling->watch.threads.count };
}

static bool finish_polling(void *state, uint64_t end_ns, struct error *error)
{
	struct polling *polling = state;

	polling->watch.end_ns = end_ns;
	poll_all(polling);
	list_for_each(thread, &polling->watch.threads)
		end_seen_wait(&polling->watch, *thread, true);
	watch_close(&polling->watch);
	return true;
}

static void describe_polling(void *state, const struct recording_facts *facts,
			     struct recording *recording, struct collect_outcome *outcome)
{
	recording_set(recording, poll_interval_ns,
		      (facts->end_ns - facts->start_ns) / ((struct polling *)state)->polls);
}

const struct backend proc_backend = { open_polling,   start_polling,	keep_polling,
				      finish_polling, describe_polling, close_polling };

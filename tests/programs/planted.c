/*
 * planted FAULT: a pool of 50 idle threads, and a few of their kind that also do faulty work.
 * Built with -DSCRAMBLED, its functions have names that say nothing.
 */
#include <sys/socket.h>

#include "clock.h"

#ifdef SCRAMBLED
#define wait_for_job qzv1
#define work_in_pool qzv2
#define handle_job qzv3
#define planted_wait qzv4
#define lock_one_way qzv5
#define lock_other_way qzv6
#define answer_slowly qzv7
#endif

enum {
	IDLE_THREADS = 50,
	JOB_INTERVAL_US = 30000,
	FAULT_US = 8000,
};

struct queue {
	pthread_mutex_t lock;
	pthread_cond_t filled;
	int jobs;
};

#define EMPTY_QUEUE                                                    \
	{                                                              \
		PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0 \
	}

static struct queue quiet = EMPTY_QUEUE, busy = EMPTY_QUEUE, replies = EMPTY_QUEUE;
static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold_one;
static const char *fault;
static int file, peer[2];

static bool is(const char *name)
{
	return !strcmp(fault, name);
}

static inline __attribute__((always_inline)) void take(struct queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	while (!queue->jobs)
		pthread_cond_wait(&queue->filled, &queue->lock);
	queue->jobs--;
	pthread_mutex_unlock(&queue->lock);
}

static void give(struct queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	queue->jobs++;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->filled);
}

FRAME static void wait_for_job(struct queue *queue)
{
	take(queue);
}

FRAME static void planted_wait(void)
{
	static const char block[1 << 18];

	if (is("mutex")) {
		pthread_mutex_lock(&first);
		pthread_mutex_unlock(&first);
	} else if (is("fsync")) {
		/* As long as the other faults, however quick the disk is. */
		int64_t end = read_clock(CLOCK_MONOTONIC) + FAULT_US * 1000L;

		while (read_clock(CLOCK_MONOTONIC) < end)
			must(pwrite(file, block, sizeof(block), 0) > 0 && !fsync(file), "fsync");
	} else if (is("sleep")) {
		usleep(FAULT_US);
	} else if (is("socket")) {
		pass_byte(peer[0]);
		take_byte(peer[0]);
	} else if (is("reply")) {
		pass_byte(peer[0]);
		take(&replies);
	}
}

FRAME static void handle_job(void)
{
	planted_wait();
}

FRAME static void *work_in_pool(void *queue)
{
	for (;;) {
		wait_for_job(queue);
		handle_job();
	}
	return NULL;
}

/* In another process's place: it is slow, but never off the CPU for it. */
FRAME static void *answer_slowly(void *unused)
{
	for (;;) {
		take_byte(peer[1]);
		spin(FAULT_US * 1000L);
		if (is("reply"))
			give(&replies);
		else
			pass_byte(peer[1]);
	}
	return NULL;
}

FRAME static void *lock_one_way(void *unused)
{
	pthread_mutex_lock(&first);
	pthread_barrier_wait(&both_hold_one);
	pthread_mutex_lock(&second);
	return NULL;
}

FRAME static void *lock_other_way(void *unused)
{
	pthread_mutex_lock(&second);
	pthread_barrier_wait(&both_hold_one);
	pthread_mutex_lock(&first);
	return NULL;
}

int main(int count, char **arguments)
{
	pthread_t last = 0;

	must(count == 2 && !socketpair(AF_UNIX, SOCK_STREAM, 0, peer), "usage");
	fault = arguments[1];
	file = scratch_file();
	for (int i = 0; i < IDLE_THREADS; i++)
		last = spawn(work_in_pool, &quiet, "pool");
	spawn(work_in_pool, &busy, "pool");
	spawn(answer_slowly, NULL, "peer");
	if (is("deadlock")) {
		pthread_barrier_init(&both_hold_one, NULL, 2);
		spawn(lock_one_way, NULL, "left");
		spawn(lock_other_way, NULL, "right");
	}
	usleep(100000);
	say_ready();
	if (is("join") || is("deadlock"))
		pthread_join(last, NULL);
	for (;;) {
		pthread_mutex_lock(&first);
		give(&busy);
		if (is("mutex"))
			spin(FAULT_US * 1000L);
		pthread_mutex_unlock(&first);
		usleep(JOB_INTERVAL_US);
	}
}

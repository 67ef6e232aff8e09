/*
 * A small shop with a slow checkout, to try offcpu-flame on:
 *
 *     shop before|after [SECONDS]
 *
 * Before the fix, each order is synced to disk while the ledger's lock is held, and a fraud check
 * waits for another service. After it, the log is synced in batches and outside the lock.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* Keeps each step a frame of its own. */
#define STEP static __attribute__((noipa, optimize("no-optimize-sibling-calls")))

enum {
	WORKERS = 6,
	ORDERS_PER_RUSH = 6,
	RUSH_INTERVAL_US = 30000,
	FRAUD_CHECK_US = 150,
	ORDERS_PER_SYNC = 60,
};

static struct {
	pthread_mutex_t lock;
	pthread_cond_t arrived;
	int waiting;
} queue = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0 };

static struct {
	pthread_mutex_t lock;
	int log;
	long orders;
} ledger = { PTHREAD_MUTEX_INITIALIZER, -1, 0 };

static bool fixed;

static void check(bool worked, const char *what)
{
	if (!worked) {
		perror(what);
		exit(1);
	}
}

STEP void take_order(void)
{
	pthread_mutex_lock(&queue.lock);
	while (!queue.waiting)
		pthread_cond_wait(&queue.arrived, &queue.lock);
	queue.waiting--;
	pthread_mutex_unlock(&queue.lock);
}

STEP void check_for_fraud(int service)
{
	char answer;

	check(write(service, "?", 1) == 1 && read(service, &answer, 1) == 1, "fraud check");
}

STEP void sync_log(void)
{
	check(!fdatasync(ledger.log), "fdatasync");
}

STEP void record_sale(void)
{
	pthread_mutex_lock(&ledger.lock);
	check(write(ledger.log, "sold\n", 5) == 5, "write");

	bool batch_is_full = ++ledger.orders % ORDERS_PER_SYNC == 0;

	if (!fixed)
		sync_log();
	pthread_mutex_unlock(&ledger.lock);
	if (fixed && batch_is_full)
		sync_log();
}

STEP void checkout(int service)
{
	check_for_fraud(service);
	record_sale();
}

STEP void *fraud_service(void *socket)
{
	int client = *(int *)socket;

	pthread_setname_np(pthread_self(), "fraud");
	for (char question; read(client, &question, 1) == 1;) {
		/* It computes, as a real one would. */
		struct timespec start, now;

		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
		do
			clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
		while ((now.tv_sec - start.tv_sec) * 1000000 +
			       (now.tv_nsec - start.tv_nsec) / 1000 <
		       FRAUD_CHECK_US);
		check(write(client, "!", 1) == 1, "write");
	}
	return NULL;
}

STEP void *serve_orders(void *name)
{
	int service[2];
	pthread_t thread;

	pthread_setname_np(pthread_self(), name);
	check(!socketpair(AF_UNIX, SOCK_STREAM, 0, service), "socketpair");
	check(!pthread_create(&thread, NULL, fraud_service, &service[1]), "pthread_create");
	for (;;) {
		take_order();
		checkout(service[0]);
	}
	return NULL;
}

int main(int count, char **arguments)
{
	static char names[WORKERS][16];
	char log_name[] = "/var/tmp/shop-XXXXXX";
	pthread_t thread;

	if (count < 2 ||
	    (strcmp(arguments[1], "before") != 0 && strcmp(arguments[1], "after") != 0)) {
		fputs("usage: shop before|after [SECONDS]\n", stderr);
		return 2;
	}
	fixed = !strcmp(arguments[1], "after");
	ledger.log = mkstemp(log_name);
	check(ledger.log >= 0 && !unlink(log_name), log_name);
	for (int i = 0; i < WORKERS; i++) {
		snprintf(names[i], sizeof(names[i]), "worker-%d", i + 1);
		check(!pthread_create(&thread, NULL, serve_orders, names[i]), "pthread_create");
	}

	double seconds = count > 2 ? strtod(arguments[2], NULL) : 3;

	for (long rushes = (long)(seconds * 1e6 / RUSH_INTERVAL_US); rushes > 0; rushes--) {
		pthread_mutex_lock(&queue.lock);
		queue.waiting += ORDERS_PER_RUSH;
		pthread_mutex_unlock(&queue.lock);
		pthread_cond_broadcast(&queue.arrived);
		usleep(RUSH_INTERVAL_US);
	}
	return 0;
}

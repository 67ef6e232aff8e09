/* known_waits PLUGIN: waits in many ways, and prints how long each call site did. */
#include <dlfcn.h>
#include <signal.h>
#include <sys/wait.h>

#include "task_clock.h"

enum {
	ROUNDS = 8,
	NAP_US = 20000,
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t held;
static int channel[2];
static struct accounts slept, locked, piped, synced, handled, loaded, forked, deep, deeper, wide;

FRAME static void site_sleep(void)
{
	TIMED_TWICE(&slept, usleep(NAP_US));
}

FRAME static void site_mutex(void)
{
	TIMED_TWICE(&locked, pthread_mutex_lock(&mutex));
}

FRAME static void site_pipe(void)
{
	TIMED_TWICE(&piped, take_byte(channel[0]));
}

FRAME static void site_fsync(int file)
{
	static const char block[1 << 16];

	TIMED_TWICE(&synced, must(write(file, block, sizeof(block)) > 0 && !fsync(file), "fsync"));
}

FRAME static void site_handler(int signal)
{
	TIMED_TWICE(&handled, usleep(NAP_US));
}

FRAME static void raise_signal(void)
{
	raise(SIGUSR1);
}

FRAME static void site_library(void (*nap)(int))
{
	TIMED_TWICE(&loaded, nap(NAP_US));
}

FRAME static void site_child(void)
{
	TIMED_TWICE(&forked, usleep(50000));
}

FRAME static void site_deep(void)
{
	TIMED_TWICE(&deep, usleep(NAP_US));
}

FRAME static void site_deeper(void)
{
	TIMED_TWICE(&deeper, usleep(NAP_US));
}

FRAME static void descend(int depth, void (*site)(void))
{
	if (depth > 1)
		descend(depth - 1, site);
	else
		site();
}

/* Most of this frame's pages are never touched, and so cannot be copied. */
FRAME static void site_wide_frame(void)
{
	volatile char buffer[200000];

	buffer[0] = 1;
	TIMED_TWICE(&wide, usleep(NAP_US + buffer[0]));
}

FRAME static void *partner(void *unused)
{
	for (int round = 0; round < ROUNDS; round++) {
		pthread_barrier_wait(&held);
		pthread_mutex_lock(&mutex);
		pthread_barrier_wait(&held);
		usleep(NAP_US);
		pthread_mutex_unlock(&mutex);
		usleep(NAP_US);
		pass_byte(channel[1]);
	}
	return NULL;
}

int main(int count, char **arguments)
{
	int file = scratch_file();

	must(count == 2 && !pipe(channel), "usage");
	open_task_clock();
	pthread_barrier_init(&held, NULL, 2);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = site_handler }, NULL);
	spawn(partner, NULL, "partner");
	for (int round = 0; round < ROUNDS; round++) {
		pthread_barrier_wait(&held);
		pthread_barrier_wait(&held);
		site_mutex();
		pthread_mutex_unlock(&mutex);
		site_pipe();
		site_sleep();
		site_fsync(file);
		raise_signal();
		descend(200, site_deep);
		descend(600, site_deeper);
		site_wide_frame();
	}

	void *plugin = dlopen(arguments[1], RTLD_LAZY);

	must(plugin, arguments[1]);
	for (int round = 0; round < ROUNDS; round++)
		site_library(dlsym(plugin, "plugin_entry"));
	if (!fork()) {
		open_task_clock();
		site_child();
		print_accounts("site_child", &forked);
		_exit(0);
	}
	wait(NULL);
	print_accounts("site_sleep", &slept);
	print_accounts("site_mutex", &locked);
	print_accounts("site_pipe", &piped);
	print_accounts("site_fsync", &synced);
	print_accounts("site_handler", &handled);
	print_accounts("site_library", &loaded);
	print_accounts("site_deep", &deep);
	print_accounts("site_deeper", &deeper);
	print_accounts("site_wide_frame", &wide);
	return 0;
}

/* 200 event loops that block for 6 ms in each turn. Prints how often they did. */
#include <sys/epoll.h>

#include "clock.h"

enum {
	LOOPS = 200,
	TURNS = 400,
};

FRAME static void block_loop(void)
{
	usleep(6000);
}

FRAME static void *run_loop(void *unused)
{
	int poller = epoll_create1(0);
	struct epoll_event event;

	/* A loop is known by its first rest. */
	epoll_wait(poller, &event, 1, 1000);
	for (int turn = 0; turn < TURNS; turn++) {
		block_loop();
		epoll_wait(poller, &event, 1, 1);
	}
	return NULL;
}

int main(void)
{
	pthread_t threads[LOOPS];

	for (int i = 0; i < LOOPS; i++)
		threads[i] = spawn(run_loop, NULL, "loop");
	for (int i = 0; i < LOOPS; i++)
		pthread_join(threads[i], NULL);
	printf("stalls %d\n", LOOPS * TURNS);
	return 0;
}

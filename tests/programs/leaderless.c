/* The first thread leaves, and another waits on. */
#include <pthread.h>

#include "clock.h"

FRAME static void *outlive(void *first)
{
	pthread_join((pthread_t)first, NULL);
	say_ready();
	pause();
	return NULL;
}

int main(void)
{
	pthread_t thread;

	must(!pthread_create(&thread, NULL, outlive, (void *)pthread_self()), "pthread_create");
	pthread_exit(NULL);
}

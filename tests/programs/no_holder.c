/*
 * A server that nobody calls. One thread awaits asynchronous I/O with none in flight, and another a
 * file lock that it holds itself, until the main thread ends the process.
 */
#include <linux/aio_abi.h>
#include <netinet/in.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "clock.h"

FRAME static void *await_completions(void *unused)
{
	aio_context_t context = 0;
	struct io_event event;

	must(!syscall(SYS_io_setup, 1, &context), "io_setup");
	syscall(SYS_io_getevents, context, 1, 1, &event, NULL);
	return NULL;
}

FRAME static void *lock_twice(void *unused)
{
	for (int i = 0; i < 2; i++)
		flock(open("/proc/self/exe", O_RDONLY), LOCK_EX);
	return NULL;
}

FRAME static void *await_clients(void *unused)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	must(!bind(listener, (void *)&address, sizeof(address)) && !listen(listener, 1), "listen");
	must(accept(listener, NULL, NULL) < 0, "nobody calls");
	return NULL;
}

int main(void)
{
	spawn(await_completions, NULL, "completions");
	spawn(lock_twice, NULL, "locker");
	spawn(await_clients, NULL, "listener");
	usleep(300000);
}

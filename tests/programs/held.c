/*
 * held [FILE]: threads whose waits have known causes. `holder` sleeps with a mutex that `waiter`
 * wants, `client` waits for `server` over loopback, and `syncer` syncs the file.
 */
#include <arpa/inet.h>
#include <fcntl.h>

#include "clock.h"

enum {
	HOLD_US = 20000,
};

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static int turn[2], done[2], listener, connection;

FRAME static void nap_with_lock(void)
{
	usleep(HOLD_US);
}

FRAME static void release_ledger(void)
{
	pthread_mutex_unlock(&ledger_lock);
}

FRAME static void *hold(void *unused)
{
	for (;;) {
		pthread_mutex_lock(&ledger_lock);
		pass_byte(turn[1]);
		nap_with_lock();
		release_ledger();
		take_byte(done[0]);
	}
	return NULL;
}

FRAME static void read_ledger(void)
{
	pthread_mutex_lock(&ledger_lock);
	pthread_mutex_unlock(&ledger_lock);
}

FRAME static void *want(void *unused)
{
	for (;;) {
		take_byte(turn[0]);
		read_ledger();
		pass_byte(done[1]);
	}
	return NULL;
}

FRAME static void send_reply(int fd)
{
	pass_byte(fd);
}

FRAME static void *serve(void *unused)
{
	for (int fd = accept(listener, NULL, NULL);; send_reply(fd))
		usleep(HOLD_US);
	return NULL;
}

FRAME static void *await_replies(void *unused)
{
	for (;;)
		take_byte(connection);
	return NULL;
}

FRAME static void *sync_journal(void *path)
{
	static const char block[1 << 18];

	for (int fd = open(path, O_WRONLY | O_CREAT, 0600);; usleep(HOLD_US / 4))
		must(pwrite(fd, block, sizeof(block), 0) > 0 && !fsync(fd), path);
	return NULL;
}

int main(int count, char **arguments)
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);

	listener = socket(AF_INET, SOCK_STREAM, 0);
	connection = socket(AF_INET, SOCK_STREAM, 0);
	must(!pipe(turn) && !pipe(done) && !bind(listener, (void *)&address, size) &&
		     !listen(listener, 1) && !getsockname(listener, (void *)&address, &size) &&
		     !connect(connection, (void *)&address, size),
	     "set-up");
	spawn(serve, NULL, "server");
	spawn(await_replies, NULL, "client");
	spawn(want, NULL, "waiter");
	if (count > 1)
		spawn(sync_journal, arguments[1], "syncer");

	pthread_t holder = spawn(hold, NULL, "holder");

	printf("port %d\n", ntohs(address.sin_port));
	say_ready();
	pthread_join(holder, NULL);
	return 0;
}

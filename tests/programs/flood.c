/*
 * A server under more requests than the budget allows hooks for, and its client.
 *
 *     flood serve ADDRESS
 *     flood ask ADDRESS SECONDS STALLS
 *
 * The address is a port on loopback, or the path of a Unix socket. A request waits for a helper
 * thread once in `look_up` and twice in `render`. At random times, one sleeps for 100 ms in a
 * function of its own, and the server prints how long that took. The client prints its own figures.
 */
#include <arpa/inet.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "clock.h"

enum {
	STALL_US = 100000,
	QUICK = 0xff,
};

static int there[2], back[2];

FRAME static void *help(void *unused)
{
	for (;;) {
		take_byte(there[0]);
		pass_byte(back[1]);
	}
	return NULL;
}

FRAME static void look_up(void)
{
	pass_byte(there[1]);
	take_byte(back[0]);
}

FRAME static void render(void)
{
	for (int i = 0; i < 2; i++) {
		pass_byte(there[1]);
		take_byte(back[0]);
	}
}

#define TEN(each, tens)                                                                     \
	each(tens##0) each(tens##1) each(tens##2) each(tens##3) each(tens##4) each(tens##5) \
		each(tens##6) each(tens##7) each(tens##8) each(tens##9)
#define DEFINE_STALL(number)                               \
	FRAME static void stall_##number(void)             \
	{                                                  \
		struct account account = {};               \
		TIMED(&account, usleep(STALL_US));         \
		print_account("stall_" #number, &account); \
	}
#define NAME_STALL(number) stall_##number,

TEN(DEFINE_STALL, 0)
TEN(DEFINE_STALL, 1)

static void (*const stalls[])(void) = { TEN(NAME_STALL, 0) TEN(NAME_STALL, 1) };

FRAME static void serve(int client)
{
	for (unsigned char kind; read(client, &kind, 1) == 1;) {
		look_up();
		if (kind < sizeof(stalls) / sizeof(*stalls))
			stalls[kind]();
		render();
		pass_byte(client);
	}
	close(client);
}

static void ask(int server, int64_t ns, long stall_count)
{
	int64_t began = read_clock(CLOCK_MONOTONIC), now = began, requests = 0, next_stall = 0;
	/* The first share of the time has no stall, so that the budget has run out. */
	int64_t share_ns = ns / (stall_count + 2);
	unsigned char stall = 0;

	srand48(began);
	while (now - began < ns || stall < stall_count) {
		unsigned char kind = QUICK;

		if (!next_stall)
			next_stall = began + share_ns * (stall + 2) + lrand48() % (share_ns / 2);
		if (stall < stall_count && now >= next_stall) {
			kind = stall++;
			next_stall = 0;
		}
		must(write(server, &kind, 1) == 1, "write");
		take_byte(server);
		requests++;
		now = read_clock(CLOCK_MONOTONIC);
	}
	printf("requests %ld %ld\n", (long)requests, (long)(now - began));
}

int main(int count, char **arguments)
{
	must(count >= 3, "usage");

	struct sockaddr_in port = { AF_INET,
				    htons(number(arguments[2])),
				    { htonl(INADDR_LOOPBACK) } };
	struct sockaddr_un path = { AF_UNIX };
	struct sockaddr *address = port.sin_port ? (void *)&port : (void *)&path;
	socklen_t size = port.sin_port ? sizeof(port) : sizeof(path);
	int fd = socket(address->sa_family, SOCK_STREAM, 0);

	snprintf(path.sun_path, sizeof(path.sun_path), "%s", arguments[2]);
	if (count == 5) {
		must(!connect(fd, address, size), "connect");
		ask(fd, number(arguments[3]) * 1000000000, number(arguments[4]));
		return 0;
	}
	must(!bind(fd, address, size) && !listen(fd, 1) && !pipe(there) && !pipe(back), "listen");
	spawn(help, NULL, "helper");
	say_ready();
	for (;;)
		serve(accept(fd, NULL, NULL));
}

/*
 * A server whose requests are quick, but for one that waits 3 s for a lock; and its client.
 *
 *     rare_lock serve PORT
 *     rare_lock ask PORT SECONDS LOCK_AFTER_SECONDS
 *
 * The client's rate changes every 15 s, from a few dozen a second to thousands. It prints how many
 * requests it made, and when the slow one began.
 */
#include <arpa/inet.h>
#include <sys/socket.h>

#include "clock.h"

enum {
	HOLDING_US = 3000000,
	PHASE_SECONDS = 15,
};

static pthread_mutex_t catalog = PTHREAD_MUTEX_INITIALIZER;
static int has_lock[2];

FRAME static void *rebuild_catalog(void *unused)
{
	pthread_mutex_lock(&catalog);
	pass_byte(has_lock[1]);
	usleep(HOLDING_US);
	pthread_mutex_unlock(&catalog);
	return NULL;
}

FRAME static void read_catalog(void)
{
	pthread_mutex_lock(&catalog);
	pthread_mutex_unlock(&catalog);
}

FRAME static void serve(int client)
{
	for (char is_slow; read(client, &is_slow, 1) == 1;) {
		if (is_slow) {
			pthread_detach(spawn(rebuild_catalog, NULL, "rebuilder"));
			take_byte(has_lock[0]);
		}
		read_catalog();
		pass_byte(client);
	}
	close(client);
}

static void ask(int server, long seconds, long lock_after)
{
	static const int pauses_us[] = { 2000, 30000, 100, 5000, 500, 10000, 1000 };
	const int64_t second_ns = 1000000000;
	int64_t began = read_clock(CLOCK_MONOTONIC), requests = 0;
	bool was_slow = false;

	for (long age = 0; age < seconds; age = (read_clock(CLOCK_MONOTONIC) - began) / second_ns) {
		char is_slow = !was_slow && age >= lock_after, when[32];

		if (is_slow) {
			strftime(when, sizeof(when), "%T", gmtime(&(time_t){ time(NULL) }));
			printf("slow at %s\n", when);
		}
		was_slow |= is_slow;
		must(write(server, &is_slow, 1) == 1, "write");
		take_byte(server);
		requests++;
		usleep(pauses_us[age / PHASE_SECONDS % (sizeof(pauses_us) / sizeof(*pauses_us))]);
	}
	printf("requests %ld\n", (long)requests);
}

int main(int count, char **arguments)
{
	must(count >= 3, "usage");

	struct sockaddr_in port = { AF_INET,
				    htons(number(arguments[2])),
				    { htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	if (count == 5) {
		must(!connect(fd, (void *)&port, sizeof(port)), "connect");
		ask(fd, number(arguments[3]), number(arguments[4]));
		return 0;
	}
	must(!bind(fd, (void *)&port, sizeof(port)) && !listen(fd, 1) && !pipe(has_lock), "listen");
	say_ready();
	for (;;)
		serve(accept(fd, NULL, NULL));
}

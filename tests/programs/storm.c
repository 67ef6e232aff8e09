/*
 * storm THREADS SECONDS: threads in pairs pass a byte back and forth as fast as they can, through
 * three call sites. The partner takes longer to answer some of them.
 */
#include <sys/resource.h>

#include "clock.h"

enum {
	SITES = 3,
};

struct end {
	int in, out;
	bool serves;
};

static struct account accounts[SITES];
static atomic_bool stopping;
static pthread_barrier_t all_started;

FRAME static void site_a(int fd, char *byte)
{
	TIMED(&accounts[0], must(read(fd, byte, 1) == 1, "read"));
}

FRAME static void site_b(int fd, char *byte)
{
	TIMED(&accounts[1], must(read(fd, byte, 1) == 1, "read"));
}

FRAME static void site_c(int fd, char *byte)
{
	TIMED(&accounts[2], must(read(fd, byte, 1) == 1, "read"));
}

FRAME static void *play(void *argument)
{
	static void (*const turns[])(int,
				     char *) = { site_a, site_b, site_a, site_c, site_a, site_b };
	const struct end *end = argument;
	char byte = 1;

	pthread_barrier_wait(&all_started);
	if (end->serves)
		pass_byte(end->out);
	for (size_t turn = 0; byte; turn++) {
		turns[turn % 6](end->in, &byte);
		if (turn % 6 == 3)
			spin(4000);
		byte = (char)(byte && !stopping);
		must(write(end->out, &byte, 1) == 1, "write");
	}
	return NULL;
}

int main(int count, char **arguments)
{
	must(count == 3, "usage");

	long threads = number(arguments[1]);
	struct end *ends = calloc(threads, sizeof(*ends));
	pthread_t *players = calloc(threads, sizeof(*players));
	struct rlimit files;

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	pthread_barrier_init(&all_started, NULL, threads + 1);
	for (long i = 0; i < threads; i++) {
		int channel[2];

		must(!pipe(channel), "pipe");
		ends[i].in = channel[0];
		ends[i ^ 1].out = channel[1];
		ends[i].serves = i % 2;
	}
	for (long i = 0; i < threads; i++)
		players[i] = spawn(play, &ends[i], "player");
	pthread_barrier_wait(&all_started);
	sleep(number(arguments[2]));
	stopping = true;
	for (long i = 0; i < threads; i++)
		pthread_join(players[i], NULL);
	print_account("site_a", &accounts[0]);
	print_account("site_b", &accounts[1]);
	print_account("site_c", &accounts[2]);
	free(players);
	free(ends);
	return 0;
}

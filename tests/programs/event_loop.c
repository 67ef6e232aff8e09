/*
 * event_loop NAME: a plain epoll loop, in a thread of that name which starts late, beside a thread
 * that is no worker. Each letter on standard input is a request: s to stall for 20 ms, c to compute
 * for 30, h to hang for an hour, and q to exit. `l` starts or stops a steady load of s. It prints
 * when each stall began and ended.
 */
#include <sys/epoll.h>

#include "clock.h"

FRAME static void look_up_price(void)
{
	usleep(20000);
}

FRAME static void render_page(void)
{
	spin(30000000);
}

FRAME static void ask_dead_server(void)
{
	sleep(3600);
}

FRAME static void handle(char request)
{
	int64_t began = read_clock(CLOCK_MONOTONIC);

	if (request == 's')
		look_up_price();
	else if (request == 'c')
		render_page();
	else if (request == 'h')
		ask_dead_server();
	else if (request == 'q')
		exit(0);
	if (request == 's')
		dprintf(STDOUT_FILENO, "stall %ld %ld\n", (long)began,
			(long)read_clock(CLOCK_MONOTONIC));
}

FRAME static void *run_loop(void *unused)
{
	struct epoll_event event = { EPOLLIN };
	int poller = epoll_create1(0);
	bool loaded = false;

	must(!epoll_ctl(poller, EPOLL_CTL_ADD, STDIN_FILENO, &event), "epoll_ctl");
	for (char request;; handle(request)) {
		request = loaded ? 's' : ' ';
		if (epoll_wait(poller, &event, 1, 50) == 1 && read(STDIN_FILENO, &request, 1) != 1)
			request = 'q';
		loaded ^= request == 'l';
	}
	return NULL;
}

FRAME static void tidy_up(void)
{
	usleep(30000);
}

int main(int count, char **arguments)
{
	must(count == 2, "usage");
	say_ready();
	usleep(700000);
	spawn(run_loop, NULL, arguments[1]);
	for (;;) {
		usleep(100000);
		tidy_up();
	}
}

/* Waits once in a coroutine, and once in a handler on a stack of its own. */
#include <signal.h>
#include <ucontext.h>

#include "clock.h"

static char stacks[2][1 << 16];

FRAME static void coroutine(void)
{
	usleep(50000);
}

FRAME static void on_signal(int signal)
{
	usleep(50000);
}

int main(void)
{
	ucontext_t own, other;

	getcontext(&other);
	other.uc_stack = (stack_t){ stacks[0], 0, sizeof(stacks[0]) };
	other.uc_link = &own;
	makecontext(&other, coroutine, 0);
	swapcontext(&own, &other);

	sigaltstack(&(stack_t){ stacks[1], 0, sizeof(stacks[1]) }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR1);
	return 0;
}

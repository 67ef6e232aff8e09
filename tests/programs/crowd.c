/* crowd PROCESSES STACKS: short-lived processes that share out a number of distinct stacks. */
#include <sys/prctl.h>
#include <sys/wait.h>

#include "clock.h"

enum {
	DIGITS = 9,
	AT_ONCE = 8,
};

static inline void spell(long number, int digits);

#define DIGIT(name)                                     \
	FRAME static void name(long number, int digits) \
	{                                               \
		spell(number, digits);                  \
	}
DIGIT(zero)
DIGIT(one)
DIGIT(two)
DIGIT(three)

/* Waits at the end of a chain of calls that spells the number in base 4. */
static inline __attribute__((always_inline)) void spell(long number, int digits)
{
	static void (*const functions[])(long, int) = { zero, one, two, three };

	if (digits)
		functions[number % 4](number / 4, digits - 1);
	else
		usleep(1000);
}

int main(int count, char **arguments)
{
	must(count == 3, "usage");

	long processes = number(arguments[1]), each = number(arguments[2]) / processes;

	for (long process = 0; process < processes; process++) {
		if (process >= AT_ONCE)
			wait(NULL);
		if (fork())
			continue;
		prctl(PR_SET_NAME, "brief");
		for (long i = 0; i < each; i++)
			spell(process * each + i, DIGITS);
		_exit(0);
	}
	while (wait(NULL) > 0)
		;
	return 0;
}

/* Sleeps in a function that is inlined twice over. */
#include "clock.h"

static inline __attribute__((always_inline)) void back_off(void)
{
	usleep(100000);
}

static inline __attribute__((always_inline)) void write_back(void)
{
	back_off();
}

__attribute__((noipa)) static int flush(void)
{
	write_back();
	return 0;
}

int main(void)
{
	return flush() != 0;
}

/* Waits of three lengths, and a sync. */
#include "clock.h"

enum {
	ROUNDS = 5,
};

FRAME static void wait_1_ms(void)
{
	usleep(1000);
}

FRAME static void wait_40_ms(void)
{
	usleep(40000);
}

FRAME static void wait_120_ms(void)
{
	usleep(120000);
}

FRAME static void sync_file(int file)
{
	pass_byte(file);
	must(!fsync(file), "fsync");
}

int main(int count, char **arguments)
{
	int file = scratch_file();

	for (int round = 0; round < ROUNDS; round++) {
		wait_1_ms();
		wait_40_ms();
		wait_120_ms();
		if (count > 1)
			sync_file(file);
	}
	return 0;
}

/* Waits of three lengths, and a sync. It prints the length of each sleep. */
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

static void time_sleep(const char *name, void (*sleep_once)(void))
{
	struct account account = {};

	TIMED(&account, sleep_once());
	print_account(name, &account);
}

int main(int count, char **arguments)
{
	int file = scratch_file();

	for (int round = 0; round < ROUNDS; round++) {
		time_sleep("wait_1_ms", wait_1_ms);
		time_sleep("wait_40_ms", wait_40_ms);
		time_sleep("wait_120_ms", wait_120_ms);
		if (count > 1)
			sync_file(file);
	}
	return 0;
}

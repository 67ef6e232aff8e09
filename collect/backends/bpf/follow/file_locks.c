/*
 * Each lock is followed by those who wait for it:
 *
 *     1: FLOCK  ADVISORY  WRITE 790 fe:00:131 0 EOF
 *     1: -> FLOCK  ADVISORY  READ 811 fe:00:131 0 EOF
 *
 * A lock of an open file description has the PID -1, and one of another namespace 0.
 */
#include "collect/backends/bpf/follow/file_locks.h"

enum {
	WORDS_BEFORE_PID = 3,
};

static long pid_after_words(const char *words)
{
	for (int i = 0; i < WORDS_BEFORE_PID; i++) {
		words += strspn(words, " ");
		words += strcspn(words, " ");
	}
	return strtol(words, NULL, 10);
}

void read_lock_waits(FILE *file, struct lock_waits *waits)
{
	long owner = 0;

	for (char line[256]; fgets(line, sizeof(line), file);) {
		const char *arrow = strstr(line, "->"), *colon = strchr(line, ':');

		if (!arrow) {
			owner = colon ? pid_after_words(colon + 1) : 0;
			continue;
		}

		long waiter = pid_after_words(arrow + strlen("->"));

		if (owner > 0 && waiter > 0)
			list_add(waits, (struct lock_wait){ waiter, owner });
	}
}

/* The time that goroutines were seen to wait, summed by where they waited. */
#pragma once

#include "collect/runtimes/go_stack.h"

enum socket_role {
	SOCKET_NONE, /* or unknown */
	SOCKET_ACCEPTED,
	SOCKET_CONNECTED,
};

/* Where a goroutine waits. The strings are among the names of the frames, and may be 0. */
struct goroutine_site {
	uint32_t node;	      /* from the program's name to the innermost function */
	uint32_t wait_reason; /* in the runtime's words */
	uint32_t creator;     /* the function that has its `go` statement */
	uint32_t peer;	      /* of a connected socket */
	uint32_t socket_role;
	uint32_t pid;
};

#define WAIT_REASON_RUNNABLE "runnable"

/* What lasted for nine tenths of the recording, and had not ended by its end. */
enum lasting {
	LASTING_NOTHING,
	LASTING_TASK, /* the goroutine woke, but stayed with one request, as for a stream */
	LASTING_WAIT,
	LASTING_COUNT,
};

struct goroutine_sum {
	uint64_t ns;
	LIST(uint32_t) ids; /* unordered */
};

struct site_sums {
	struct goroutine_site site;
	struct goroutine_sum by_lasting[LASTING_COUNT];
};

struct goroutine_sums {
	struct go_frames frames;
	struct tree tree; /* of those frames */
	LIST(struct site_sums) sites;
	struct hashmap site_of, known_ids;
	uint64_t pass_interval_ns; /* the mean, in the process that was read least often */
};

void goroutine_sums_init(struct goroutine_sums *sums);
void goroutine_sums_free(struct goroutine_sums *sums);

/* Finds or adds. Sites are numbered from 1. */
uint32_t goroutine_sums_site(struct goroutine_sums *sums, const struct goroutine_site *site);
void goroutine_sums_add(struct goroutine_sums *sums, uint32_t site, enum lasting lasting,
			uint32_t id, uint64_t ns);

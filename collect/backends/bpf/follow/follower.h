/* Finds the processes that the targets wait for, and has them traced too. docs/following.md has the
 * rules. */
#pragma once

#include "collect/backends/bpf/ring_reader.h"

/* Work that takes a share of a CPU at most, after a first allowance. */
struct allowance {
	uint64_t paid_ns; /* when all that it has cost will have been earned */
};

/* One port that is called. */
struct watched_peer {
	/* Its totals, and its caller's, as the present window began. */
	uint64_t since_ns, unjoined_ns, requests, requests_ns;
	uint64_t calls_when_wanted;
	uint64_t retry_ns, pause_ns; /* after a search that found nothing new */
	bool is_wanted;
};

struct followed_root {
	pid_t pid;
	unsigned depth;
};

struct follower {
	const struct backend_input *input;
	struct ring_reader *ring_reader;
	struct watched_peer peers[MAX_ENDPOINTS];
	LIST(struct followed_root) roots;
	struct lines news; /* for the user, once the recording has been announced */
	size_t told;
	struct allowance allowance;
	uint64_t exempt_ns; /* of the present call's CPU time */
	uint64_t next_ns, next_sessions_ns;
	uint64_t overdue_exchanges, lock_waits; /* as last dealt with */
	uint64_t next_locks_ns, locks_pause_ns;
	struct endpoint_reader *endpoint_reader;
};

void follower_free(struct follower *follower);

/* Enrols the targets, or the newcomer, with what they have under way. */
bool adopt_processes(struct ring_reader *ring_reader, bool with_sockets, struct error *error);

/* Call before the start, for what hangs already. */
void follower_start(struct follower *follower);
/* Returns when it is next due. */
uint64_t follower_work(struct follower *follower);
/* Call after the end, while the programs are still attached. */
void follower_finish(struct follower *follower);

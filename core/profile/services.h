/* A service is a listener and the processes that serve it. All other processes are one job. */
#pragma once

#include "core/util/text.h"

enum {
	MAX_SERVICE_PIDS = 64,
	MAX_SESSIONS = 8,
};

/* How a process ended, other than with the status 0. Zeroed, none did. */
struct ending {
	uint64_t signal, status; /* one of the two */
	uint64_t after_ns;	 /* from the start of its recording */
};

static inline bool ending_is_set(struct ending ending)
{
	return ending.signal || ending.status;
}

/* Whether the signal is one that a fault of the program raises. */
bool ending_is_crash(struct ending ending);

/* The connections of one client at the end of a recording. The names are as in "psql (PID 655)". */
struct client_session {
	char *client; /* or NULL, if it is on another host */
	char *server; /* the process of the first, if it says that it is idle in a transaction; or
			 NULL */
};

/* Stacks and endpoints refer to it by its id, which is 0 where a file does not tell. */
struct service {
	uint32_t id;
	char *program; /* printable */
	bool is_job;
	LIST(uint32_t) pids;			 /* in order; the lowest, if there are many */
	uint64_t workers;			 /* threads that answered requests */
	uint64_t running_ns, serving_running_ns; /* of all its threads, and of the workers */
	uint64_t unserved_clients;
	struct ending ending;	     /* of a target, or of a process that took requests */
	uint64_t overflows, backlog; /* of the listener that dropped most connections */
	LIST(struct client_session)
	sessions; /* of clients that are no targets, or are in a transaction */

	/* Of one that is no target. Its requests and calls are only those for a target. */
	bool is_followed;
	uint64_t traced_ns;
	uint64_t other_requests;
};

/* In order of id. */
struct services {
	struct service *at;
	size_t count, capacity;
};

void service_free(struct service *service);
void services_free(struct services *services);

/* Copies it, or adds it to the one with the same id, as from an earlier recording. */
void services_add(struct services *services, const struct service *more);
/* NULL if there is none. */
const struct service *services_find(const struct services *services, uint32_t id);

void service_add_pid(struct service *service, uint32_t pid);
/* Keeps a crash, or else the earliest. */
void service_add_ending(struct service *service, struct ending ending);
/* Copies it, unless it is known or there are many. */
void service_add_session(struct service *service, struct client_session session);

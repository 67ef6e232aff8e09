/* A service is a listener and the processes that serve it. All other processes are one job. */
#pragma once

#include "core/util/text.h"

enum {
	MAX_SERVICE_PIDS = 64,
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
};

/* In order of id. */
struct services {
	struct service *at;
	size_t count, capacity;
};

void services_free(struct services *services);

/* Copies it, or adds it to the one with the same id, as from an earlier recording. */
void services_add(struct services *services, const struct service *more);
/* NULL if there is none. */
const struct service *services_find(const struct services *services, uint32_t id);

void service_add_pid(struct service *service, uint32_t pid);

/* Sorts the traced processes into services. */
#pragma once

#include "collect/build/processes.h"

/*
 * Sets each process's service, and corrects whether it serves. `is_whole_run` says that the
 * recorder started the command, and saw it end.
 */
void find_services(struct processes *processes, const struct raw_profile *raw, bool is_whole_run);

/* A process that served this port, or that made these calls. 0 if none is known. */
uint32_t owner_of(const struct raw_profile *raw, const struct raw_endpoint *endpoint);

/* The id of the service that takes these calls, or 0 if that is not traced. */
uint32_t callee_of(const struct processes *processes, const struct raw_profile *raw,
		   const struct raw_endpoint *calls);

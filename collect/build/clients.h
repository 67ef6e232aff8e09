/* What each service's listeners and sessions tell of its clients. */
#pragma once

#include "collect/build/processes.h"

/* "psql (PID 655)". For the caller to free. */
char *name_process(const char *program, uint32_t pid);
/* The same for a session's client. NULL if no process here is known to be that. */
char *name_client(const struct processes *processes, const struct raw_following *following,
		  const struct raw_session *session);

void describe_clients(struct processes *processes, const struct build_input *input);

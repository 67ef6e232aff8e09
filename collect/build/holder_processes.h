/* The causes that name a holder's process, and the client that it works or waits for. */
#pragma once

#include "collect/build/processes.h"

/* All but the first field starts zeroed. */
struct holder_facts {
	const struct build_input *input;
	struct hashmap sessions_of; /* by service and client, or by service and 0 */
};

void holder_facts_free(struct holder_facts *facts);

/* From a sum with SUM_OF_SESSION. `client_stack` is as in struct cause. */
void add_session_causes(struct holder_facts *facts, struct causes *causes,
			const struct stack_sum *sum, const struct thread_record *waiter,
			uint64_t client_stack);

/* A wait that never ends has no waker. The main thread of the process that has its file locked, or
 * NULL. */
const struct thread_record *owner_of_awaited_file(const struct raw_profile *raw,
						  const struct thread_record *waiter);
void add_owner_causes(const struct holder_facts *facts, struct causes *causes,
		      const struct thread_record *waiter, const struct thread_record *owner,
		      uint64_t owners_stack);

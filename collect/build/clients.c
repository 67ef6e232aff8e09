#include "collect/build/clients.h"

#include "collect/raw/estimate.h"

/* A wait that has lasted this long at the end may be a hang, whose holder nothing else tells. */
static const uint64_t least_hang_ns = 200 * NS_PER_MS;

char *name_process(const char *program, uint32_t pid)
{
	AUTO_FREE char *name = format_string("%.*s (PID %u)", COMM_SIZE, program, pid);

	return printable_copy(name);
}

char *name_client(const struct processes *processes, const struct raw_following *following,
		  const struct raw_session *session)
{
	if (!session || !session->client_pid)
		return NULL;
	return processes_name(processes, session->client_pid)
		       ?: name_process(names_text(&following->programs, session->client_program),
				       session->client_pid);
}

/* NULL unless the process was traced. */
static struct service *service_of(struct processes *processes, uint32_t pid)
{
	return (struct service *)services_find(&processes->services,
					       processes_service(processes, pid));
}

static void count_overflows(struct processes *processes, const struct raw_profile *raw)
{
	list_for_each(record, &raw->descriptors.list) {
		struct service *service = service_of(processes, record->pid);
		uint64_t drops =
			shortfall(record->drops,
				  hashmap_get(&raw->following.drops_of_listener, record->inode));

		if (service && drops > service->overflows) {
			service->overflows = drops;
			service->backlog = record->backlog;
		}
	}
}

static void add_session(struct processes *processes, const struct raw_following *following,
			const struct raw_session *session)
{
	AUTO_FREE char *client = name_client(processes, following, session);
	AUTO_FREE char *server =
		session->is_in_transaction ? processes_name(processes, session->server_pid) : NULL;

	service_add_session(service_of(processes, session->server_pid),
			    (struct client_session){ client, server });
}

static void list_sessions(struct processes *processes, const struct raw_profile *raw)
{
	const struct raw_following *following = &raw->following;
	AUTO_HASHMAP struct hashmap needs_sessions = {};

	list_for_each(thread, &raw->aggregates.threads) {
		bool may_hang = thread->alive && thread->open_wait.count &&
				thread->open_wait.ns >= least_hang_ns &&
				(thread->open_key.evidence &
				 (SEEN_REQUESTS_OPEN | SEEN_ON_NEW_WORK)) == SEEN_REQUESTS_OPEN;

		if (thread->is_followed || may_hang)
			hashmap_set(&needs_sessions, processes_service(processes, thread->pid),
				    true);
	}
	/* There is room for a few, and those in a transaction are the likeliest holders. */
	for (int in_transaction = 1; in_transaction >= 0; in_transaction--) {
		list_for_each(session, &following->sessions) {
			const struct traced_process *client =
				process_with(processes, session->client_pid);
			bool is_our_caller = client && (client->serves || !client->is_followed);

			if (session->scan == following->scans &&
			    session->is_in_transaction == in_transaction &&
			    (in_transaction || !is_our_caller) &&
			    hashmap_get(&needs_sessions,
					processes_service(processes, session->server_pid)))
				add_session(processes, following, session);
		}
	}
}

static void describe_followed(struct processes *processes, const struct build_input *input)
{
	const struct raw_profile *raw = input->stack_symbolizer->raw;

	list_for_each(thread, &raw->aggregates.threads) {
		struct service *service = service_of(processes, thread->pid);

		if (thread->is_followed && thread->joined_ns)
			service->traced_ns = MAX(
				service->traced_ns,
				shortfall(input->end_ns, MAX(thread->joined_ns, input->start_ns)));
	}
	list_for_each(endpoint, &raw->endpoints) {
		struct service *service = service_of(processes, endpoint->pid);

		if (service && endpoint->is_for_others && endpoint->figures.role == ENDPOINT_SERVED)
			service->other_requests += endpoint->figures.lengths.count;
	}
}

void describe_clients(struct processes *processes, const struct build_input *input)
{
	count_overflows(processes, input->stack_symbolizer->raw);
	list_sessions(processes, input->stack_symbolizer->raw);
	describe_followed(processes, input);
}

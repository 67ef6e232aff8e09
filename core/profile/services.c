#include "core/profile/services.h"

#include <signal.h>

void service_free(struct service *service)
{
	free(service->program);
	free(service->pids.at);
	list_for_each(session, &service->sessions) {
		free(session->client);
		free(session->server);
	}
	free(service->sessions.at);
}

void services_free(struct services *services)
{
	list_for_each(service, services)
		service_free(service);
	free(services->at);
	*services = (struct services){};
}

/* The index of the first whose id is no lower. */
static size_t place_of(const struct services *services, uint32_t id)
{
	size_t low = 0, high = services->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (services->at[middle].id < id)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct service *services_find(const struct services *services, uint32_t id)
{
	size_t place = place_of(services, id);

	return place < services->count && services->at[place].id == id ? &services->at[place]
								       : NULL;
}

void service_add_pid(struct service *service, uint32_t pid)
{
	size_t place = 0;

	while (place < service->pids.count && service->pids.at[place] < pid)
		place++;
	if (place < service->pids.count && service->pids.at[place] == pid)
		return;
	list_insert(&service->pids, place, pid);
	service->pids.count = MIN(service->pids.count, MAX_SERVICE_PIDS);
}

bool ending_is_crash(struct ending ending)
{
	static const uint64_t faults[] = { SIGSEGV, SIGBUS, SIGILL,  SIGFPE, SIGABRT,
					   SIGTRAP, SIGSYS, SIGXCPU, SIGXFSZ };

	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		if (ending.signal == faults[i])
			return true;
	return false;
}

void service_add_ending(struct service *service, struct ending ending)
{
	struct ending known = service->ending;
	int by_crash = COMPARE(ending_is_crash(ending), ending_is_crash(known));

	if (!ending_is_set(ending))
		return;
	if (!ending_is_set(known) || by_crash > 0 ||
	    (!by_crash && ending.after_ns < known.after_ns))
		service->ending = ending;
}

void service_add_session(struct service *service, struct client_session session)
{
	if (service->sessions.count == MAX_SESSIONS || (!session.client && !session.server))
		return;
	list_for_each(known, &service->sessions)
		if (!strcmp(known->client ?: "", session.client ?: "") &&
		    !strcmp(known->server ?: "", session.server ?: ""))
			return;
	list_add(&service->sessions,
		 (struct client_session){ session.client ? printable_copy(session.client) : NULL,
					  session.server ? printable_copy(session.server) : NULL });
}

void services_add(struct services *services, const struct service *more)
{
	size_t place = place_of(services, more->id);

	if (!services_find(services, more->id))
		list_insert(services, place,
			    (struct service){ more->id, copy_string(more->program), more->is_job });

	struct service *service = &services->at[place];

	list_for_each(pid, &more->pids)
		service_add_pid(service, *pid);
	list_for_each(session, &more->sessions)
		service_add_session(service, *session);
	service_add_ending(service, more->ending);
	service->is_followed |= more->is_followed;
	service->traced_ns = add_saturated(service->traced_ns, more->traced_ns);
	service->other_requests = add_saturated(service->other_requests, more->other_requests);
	service->overflows = add_saturated(service->overflows, more->overflows);
	service->backlog = MAX(service->backlog, more->backlog);
	service->workers = MAX(service->workers, more->workers);
	service->running_ns = add_saturated(service->running_ns, more->running_ns);
	service->serving_running_ns =
		add_saturated(service->serving_running_ns, more->serving_running_ns);
	service->unserved_clients = MAX(service->unserved_clients, more->unserved_clients);
}

/*
 * Processes that took requests on one port are one service. A master belongs with its workers, and
 * any other child with its parent:
 *
 *     postmaster ─┬─ backend, backend     took requests on port 5432
 *                 └─ walwriter
 */
#include "collect/build/services.h"

enum {
	MAX_GENERATIONS = 64,
	/* A service's own calls may be counted a little more or less often than its requests. */
	OWN_CLIENT_PERCENT = 90,
};

/* One for each process. The figures are kept at a group's leader. */
struct group {
	uint32_t leader; /* an index, which leads to the leader's */
	bool has_port, is_followed;
	uint64_t requests, own_calls;
	const char *port_name; /* the first in the alphabet */
};

struct grouping {
	struct processes *processes;
	const struct raw_profile *raw;
	struct group *groups;
};

/* NULL for a process that is not traced. */
static struct group *group_of(const struct grouping *grouping, uint32_t pid)
{
	const struct traced_process *process = process_with(grouping->processes, pid);
	struct group *groups = grouping->groups;

	if (!process)
		return NULL;

	uint32_t index = process - grouping->processes->list.at;

	while (groups[index].leader != index)
		index = groups[index].leader = groups[groups[index].leader].leader;
	return &groups[index];
}

static void join(struct group *a, struct group *b)
{
	/* A target can share a listener with others, or be their child. */
	if (!a || !b || a->is_followed != b->is_followed)
		return;
	a->has_port = b->has_port = a->has_port || b->has_port;
	a->leader = b->leader = MIN(a->leader, b->leader);
}

static bool is_of_target(const struct raw_profile *raw, uint32_t pid)
{
	list_for_each(thread, &raw->aggregates.threads)
		if (thread->pid == pid)
			return !thread->is_followed;
	return false;
}

uint32_t owner_of(const struct raw_profile *raw, const struct raw_endpoint *endpoint)
{
	const struct descriptor_record *fullest = NULL;

	if (endpoint->pid || endpoint->figures.role != ENDPOINT_SERVED ||
	    !endpoint->figures.unanswered)
		return endpoint->pid;
	/* Its clients all left before any was read, so they are in some listener's queue. */
	list_for_each(record, &raw->descriptors.list)
		if (record->role == ROLE_LISTENER &&
		    is_of_target(raw, record->pid) != endpoint->is_for_others &&
		    (!fullest || record->queued > fullest->queued))
			fullest = record;
	return fullest ? fullest->pid : 0;
}

static void join_port(const struct grouping *grouping, uint32_t pid, size_t endpoint)
{
	const struct raw_endpoints *endpoints = &grouping->raw->endpoints;
	struct group *group = group_of(grouping, pid);

	if (!group || endpoint >= endpoints->count)
		return;
	group->has_port = true;
	join(group, group_of(grouping, endpoints->at[endpoint].pid));
}

static void join_by_ports(const struct grouping *grouping)
{
	const struct raw_profile *raw = grouping->raw;

	list_for_each(endpoint, &raw->endpoints)
		if (endpoint->figures.role == ENDPOINT_SERVED)
			join_port(grouping, owner_of(raw, endpoint), endpoint - raw->endpoints.at);
	list_for_each(thread, &raw->aggregates.threads)
		for (size_t i = 0; i < SERVED_PORTS && thread->served_ports[i]; i++)
			join_port(grouping, thread->pid, thread->served_ports[i] - 1);
	list_for_each(record, &raw->descriptors.list)
		if (record->role == ROLE_ACCEPTED && record->endpoint >= FIRST_ENDPOINT)
			join_port(grouping, record->pid, record->endpoint);
}

/* The process that listens on the port of these calls, or 0. Another host can have the same port.
 */
static uint32_t listener_of(const struct raw_profile *raw, const struct raw_endpoint *calls)
{
	if (calls->figures.role != ENDPOINT_CALLED)
		return 0;
	list_for_each(served, &raw->endpoints)
		if (calls->port && served->port == calls->port &&
		    served->figures.role == ENDPOINT_SERVED)
			return served->pid;
	return calls->peer_pid;
}

uint32_t callee_of(const struct processes *processes, const struct raw_profile *raw,
		   const struct raw_endpoint *calls)
{
	const struct raw_endpoint *busiest = NULL;

	for (size_t i = 0;
	     i < MAX_CALLEES && calls->callees[i] && calls->callees[i] <= raw->endpoints.count;
	     i++) {
		const struct raw_endpoint *served = &raw->endpoints.at[calls->callees[i] - 1];

		if (!busiest || served->figures.total_ns > busiest->figures.total_ns)
			busiest = served;
	}
	return busiest ? processes_service(processes, busiest->pid) : 0;
}

static void count_clients(const struct grouping *grouping)
{
	list_for_each(endpoint, &grouping->raw->endpoints) {
		const struct endpoint *figures = &endpoint->figures;
		struct group *group = group_of(grouping, owner_of(grouping->raw, endpoint));
		uint64_t turns = figures->lengths.count + figures->unanswered + figures->withheld;

		if (!group)
			continue;
		if (figures->role == ENDPOINT_CALLED) {
			if (group == group_of(grouping, listener_of(grouping->raw, endpoint)))
				group->own_calls += turns;
			continue;
		}
		group->requests += turns;
		if (!group->port_name || strcmp(figures->name, group->port_name) < 0)
			group->port_name = figures->name;
	}
}

/* A command that ran to its end, such as a test suite, may listen and yet be its own only client.
 */
static void dismiss_own_listeners(const struct grouping *grouping)
{
	list_for_each(process, &grouping->processes->list) {
		struct group *group = group_of(grouping, process->pid);

		if (group->own_calls && !group->is_followed &&
		    group->own_calls * 100 >= group->requests * OWN_CLIENT_PERCENT)
			process->serves = group->has_port = false;
	}
}

static struct traced_process *parent_of(const struct grouping *grouping,
					const struct traced_process *process)
{
	return process_with(grouping->processes, process->parent_pid);
}

static void join_masters(const struct grouping *grouping)
{
	list_for_each(process, &grouping->processes->list) {
		const struct traced_process *parent = parent_of(grouping, process);

		if (parent && parent->serves && group_of(grouping, process->pid)->has_port &&
		    !group_of(grouping, parent->pid)->has_port)
			join(group_of(grouping, process->pid), group_of(grouping, parent->pid));
	}
}

static void join_children(const struct grouping *grouping)
{
	list_for_each(process, &grouping->processes->list) {
		const struct traced_process *ancestor = parent_of(grouping, process);

		if (group_of(grouping, process->pid)->has_port) {
			process->serves = true;
			continue;
		}
		for (int age = 0; ancestor && !ancestor->serves && age < MAX_GENERATIONS; age++)
			ancestor = parent_of(grouping, ancestor);
		if (!ancestor || !ancestor->serves || ancestor->is_followed != process->is_followed)
			continue;
		process->serves = true;
		join(group_of(grouping, process->pid), group_of(grouping, ancestor->pid));
	}
}

/* Whether the thread's name says more of what its service is: a worker's process comes first. */
static bool names_better(const struct grouping *grouping, const struct thread_record *thread,
			 const struct thread_record *best)
{
	bool answers = process_with(grouping->processes, thread->pid)->has_answered;
	bool best_answers = process_with(grouping->processes, best->pid)->has_answered;

	return (COMPARE(answers, best_answers) ?: COMPARE(best->pid, thread->pid) ?: COMPARE(best->tid, thread->tid)) > 0;
}

/* All targets that serve nobody are one job, and so are all such followed ones. They come last. */
static size_t place_of(const struct grouping *grouping, uint32_t pid)
{
	const struct traced_process *process = process_with(grouping->processes, pid);

	return process->serves ? group_of(grouping, pid)->leader
			       : grouping->processes->list.count + process->is_followed;
}

static void find_namesakes(const struct grouping *grouping, const struct thread_record **namesakes)
{
	list_for_each(thread, &grouping->raw->aggregates.threads) {
		const struct thread_record **best = &namesakes[place_of(grouping, thread->pid)];

		if (!*best || names_better(grouping, thread, *best))
			*best = thread;
	}
}

/* The same in each recording of a program, so that they add up. */
static uint32_t id_for(const char *program, const char *port_name)
{
	return (uint32_t)hash_mix(hash_string(hash_string(FNV_START, program), port_name), 0) | 1;
}

static void list_services(const struct grouping *grouping)
{
	struct processes *processes = grouping->processes;
	AUTO_FREE const struct thread_record **namesakes =
		allocate(processes->list.count + 2, sizeof(void *));

	find_namesakes(grouping, namesakes);
	list_for_each(process, &processes->list) {
		const struct group *group = group_of(grouping, process->pid);
		AUTO_FREE char *program =
			printable_copy(namesakes[place_of(grouping, process->pid)]->comm);

		process->service =
			process->serves ? id_for(program, group->port_name) : id_for(NULL, NULL);
		if (process->is_followed)
			process->service = (uint32_t)hash_mix(process->service, 1) | 1;
		services_add(&processes->services,
			     &(struct service){ process->service, program, !process->serves,
						.is_followed = process->is_followed });

		struct service *service =
			(struct service *)services_find(&processes->services, process->service);

		service_add_pid(service, process->pid);
		service->unserved_clients += process->unserved_clients;
	}
	list_for_each(thread, &grouping->raw->aggregates.threads) {
		struct service *service = (struct service *)services_find(
			&processes->services, processes_service(processes, thread->pid));

		service->running_ns += thread->cpu_ns;
		if (!thread->has_answered || service->is_job)
			continue;
		service->workers++;
		service->serving_running_ns += thread->cpu_ns;
	}
}

void find_services(struct processes *processes, const struct raw_profile *raw, bool is_whole_run)
{
	AUTO_FREE struct group *groups = allocate(processes->list.count, sizeof(*groups));
	struct grouping grouping = { processes, raw, groups };

	for (size_t i = 0; i < processes->list.count; i++)
		groups[i] = (struct group){ i, .is_followed = processes->list.at[i].is_followed };
	join_by_ports(&grouping);
	count_clients(&grouping);
	if (is_whole_run)
		dismiss_own_listeners(&grouping);
	join_masters(&grouping);
	join_children(&grouping);
	/* Joining has given some groups another leader. */
	count_clients(&grouping);
	list_services(&grouping);
}

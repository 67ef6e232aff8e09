#include "collect/build/holder_processes.h"

#include "bpf/shared/blocking_calls.h"
#include "collect/build/clients.h"
#include "core/profile/frame.h"

void holder_facts_free(struct holder_facts *facts)
{
	hashmap_free(&facts->sessions_of);
}

static const struct raw_following *following_of(const struct holder_facts *facts)
{
	return &facts->input->stack_symbolizer->raw->following;
}

static void count_one(struct hashmap *counts, uint64_t key)
{
	hashmap_set(counts, key, hashmap_get(counts, key) + 1);
}

/* That a web server's holder works for the proxy before it, as all its threads do, is no news. */
static bool is_usual_client(struct holder_facts *facts, const struct raw_session *session)
{
	const struct processes *processes = facts->input->processes;
	uint32_t service = processes_service(processes, session->server_pid);

	if (!facts->sessions_of.count) {
		list_for_each(each, &following_of(facts)->sessions) {
			uint32_t own = processes_service(processes, each->server_pid);

			count_one(&facts->sessions_of, key_pair(own, 0));
			if (each->client_program)
				count_one(&facts->sessions_of, key_pair(own, each->client_program));
		}
	}
	return hashmap_get(&facts->sessions_of, key_pair(service, session->client_program)) ==
	       hashmap_get(&facts->sessions_of, key_pair(service, 0));
}

void add_session_causes(struct holder_facts *facts, struct causes *causes,
			const struct stack_sum *sum, const struct thread_record *waiter,
			uint64_t client_stack)
{
	const struct processes *processes = facts->input->processes;
	const struct raw_session *session = raw_session_of(following_of(facts), sum->key.resource);
	AUTO_FREE char *holder = processes_name(processes, sum->key.owner);
	AUTO_FREE char *client = name_client(processes, following_of(facts), session);
	uint64_t working_ns = sum->sum.ns - MIN(sum->sum.ns, sum->sum.weight_ns);

	if (holder && sum->key.owner != waiter->pid)
		causes_add(causes, CAUSE_HOLDER_PROCESS, holder, sum->sum.ns);
	if (sum->sum.weight_ns)
		causes_add_copy(causes,
				&(struct cause){ CAUSE_AWAITED_CLIENT, client ?: FRAME_UNKNOWN,
						 sum->sum.weight_ns,
						 sum->key.holder_kind == HOLDER_IS_RUNNING
							 ? HOLDER_RUNNING
							 : client_stack });
	if (client && working_ns && !is_usual_client(facts, session))
		causes_add(causes, CAUSE_CLIENT, client, working_ns);
}

const struct thread_record *owner_of_awaited_file(const struct raw_profile *raw,
						  const struct thread_record *waiter)
{
	uint32_t pid = hashmap_get(&raw->following.lock_owner_of_pid, waiter->pid);

	if (!pid || !waiter->alive || !waiter->open_wait.count ||
	    !is_file_lock_call(waiter->open_call.number))
		return NULL;
	list_for_each(thread, &raw->aggregates.threads)
		if (thread->tid == pid && thread->alive)
			return thread;
	return NULL;
}

void add_owner_causes(const struct holder_facts *facts, struct causes *causes,
		      const struct thread_record *waiter, const struct thread_record *owner,
		      uint64_t owners_stack)
{
	AUTO_FREE char *process = processes_name(facts->input->processes, owner->pid);
	AUTO_FREE char *thread = printable_copy(owner->comm);
	uint64_t ns = waiter->open_wait.ns;

	/* Its wait of the moment tells what it does only if that has lasted. */
	if (owner->open_wait.ns * 2 < MIN(ns, facts->input->end_ns - owner->joined_ns))
		owners_stack = HOLDER_UNKNOWN;
	causes_add_copy(causes, &(struct cause){ CAUSE_HOLDER, thread, ns, owners_stack });
	causes_add(causes, CAUSE_HOLDER_PROCESS, process, ns);
}

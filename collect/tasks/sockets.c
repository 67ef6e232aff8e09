#include "collect/tasks/sockets.h"

#include "collect/raw/raw_profile.h"
#include "collect/unwind/proc_maps.h"
#include "core/profile/evidence.h"

#define NO_SOCKET UINT32_MAX

void task_sockets_free(struct task_sockets *sockets)
{
	hashmap_free(&sockets->inode_of_wait);
}

/* It goes by the link's text, since a look at the file itself could wait for a file system. */
static uint32_t socket_inode(uint32_t pid, uint32_t descriptor)
{
	static const char start[] = "socket:[";
	AUTO_FREE char *link = format_string("/proc/%u/fd/%u", pid, descriptor);
	AUTO_FREE char *target = path_behind(link);

	return starts_with(target, start) ? strtoul(target + strlen(start), NULL, 10) : NO_SOCKET;
}

static void describe(struct task *task, struct socket_note note, const struct task_process *process,
		     const struct raw_profile *raw)
{
	if (note.role == ROLE_ACCEPTED) {
		task->evidence |= EVIDENCE_ON_CLIENT;
		return;
	}
	if (note.role != ROLE_CONNECTED)
		return;

	struct resource_record address = raw->runtimes.traffic.endpoints[note.endpoint].address;
	AUTO_TEXT struct text peer = {};

	add_peer_name(&peer, &address);
	task->evidence |= note.is_owed_answer ? EVIDENCE_ON_REPLY : EVIDENCE_ON_MESSAGE;
	if (note.endpoint >= FIRST_ENDPOINT)
		task->peer = task_stacks_name(process->stacks, peer.at);
}

struct socket_search {
	const struct task_sockets *earlier;
	struct task_sockets found;
	const volatile struct socket_note *notes;
	uint32_t pid;
};

/* Zeroed if nothing is known. A task that stays where it is keeps its socket. */
static struct socket_note find_note(struct socket_search *search, const struct task *task,
				    uint32_t socket)
{
	if (!socket)
		return (struct socket_note){};

	uint64_t wait = hash_mix(hash_mix(hash_mix(0, task->id), task->wait),
				 key_pair(task->stack, socket));
	uint32_t inode = hashmap_get(&search->earlier->inode_of_wait, wait);

	if (!inode)
		inode = socket_inode(search->pid, socket - 1);
	hashmap_set(&search->found.inode_of_wait, wait, inode);

	struct socket_note note = search->notes[inode % SOCKET_NOTES];

	return note.inode == inode && note.endpoint < MAX_ENDPOINTS ? note : (struct socket_note){};
}

void task_sockets_describe(struct task_sockets *sockets, struct task_list *list,
			   const struct task_process *process, const struct raw_profile *raw)
{
	struct socket_search search = { sockets, .notes = raw->runtimes.traffic.sockets,
					.pid = process->runtime->pid };

	if (!search.notes)
		return;
	list_for_each(task, &list->tasks) {
		struct socket_note own = find_note(&search, task, task->own_socket);

		if (own.role == ROLE_ACCEPTED && own.is_owed_answer)
			task->evidence |= EVIDENCE_REQUEST;
		if (own.role == ROLE_ACCEPTED)
			task->work = own.exchange + 1;
		describe(task, find_note(&search, task, task->awaited_socket), process, raw);
	}
	task_sockets_free(sockets);
	*sockets = search.found;
}

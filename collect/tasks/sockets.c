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
static uint32_t socket_inode(uint32_t pid, int descriptor)
{
	static const char start[] = "socket:[";
	AUTO_FREE char *link = format_string("/proc/%u/fd/%d", pid, descriptor);
	AUTO_FREE char *target = path_behind(link);

	return starts_with(target, start) ? strtoul(target + strlen(start), NULL, 10) : 0;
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

void task_sockets_describe(struct task_sockets *sockets, struct task_list *list,
			   const struct task_process *process, const struct raw_profile *raw)
{
	const volatile struct socket_note *notes = raw->runtimes.traffic.sockets;
	struct hashmap inodes = {};

	list_for_each(task, &list->tasks) {
		if (!task->has_descriptor || !notes)
			continue;

		uint64_t wait = hash_mix(hash_mix(hash_mix(0, task->id), task->wait),
					 key_pair(task->stack, task->descriptor));
		uint32_t inode = hashmap_get(&sockets->inode_of_wait, wait);

		if (!inode)
			inode = socket_inode(process->runtime->pid, task->descriptor) ?: NO_SOCKET;
		hashmap_set(&inodes, wait, inode);

		struct socket_note note = notes[inode % SOCKET_NOTES];

		if (note.inode == inode && note.endpoint < MAX_ENDPOINTS)
			describe(task, note, process, raw);
	}
	hashmap_free(&sockets->inode_of_wait);
	sockets->inode_of_wait = inodes;
}

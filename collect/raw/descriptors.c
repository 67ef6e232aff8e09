#include "collect/raw/descriptors.h"

#include <poll.h>
#include <sys/epoll.h>

#include "bpf/shared/blocking_calls.h"
#include "collect/os/files.h"
#include "collect/unwind/proc_maps.h"

enum {
	MAX_POLLED = 1 << 16,
};

struct explanation {
	struct descriptors *descriptors;
	const struct thread_record *thread;
	uint32_t evidence;
	uint64_t peer;
};

void descriptors_free(struct descriptors *descriptors)
{
	free(descriptors->list.at);
	hashmap_free(&descriptors->by_number);
	hashmap_free(&descriptors->listened_to);
}

void descriptors_add(struct descriptors *descriptors, const struct descriptor_record *record)
{
	list_add(&descriptors->list, *record);
	hashmap_set(&descriptors->by_number, key_pair(record->pid, record->descriptor),
		    descriptors->list.count);
}

static void add_awaited(struct explanation *explanation, uint32_t descriptor, uint32_t wanted,
			bool in_epoll)
{
	struct descriptors *descriptors = explanation->descriptors;
	uint32_t number = hashmap_get(&descriptors->by_number,
				      key_pair(explanation->thread->pid, descriptor));

	if (!number)
		return;

	const struct descriptor_record *record = &descriptors->list.at[number - 1];
	uint32_t evidence = wanted & POLLOUT	 ? record->if_written
			    : !(wanted & POLLIN) ? 0
			    : in_epoll		 ? record->if_in_epoll
						 : record->if_read;

	/* An edge-triggered entry stays for the socket's life, and tells of each client only once.
	 */
	bool is_ignored = wanted & EPOLLET && record->role == ROLE_LISTENER && record->queued;

	if (wanted & POLLIN && !is_ignored)
		hashmap_set(&descriptors->listened_to, record->inode, true);
	if (evidence & SEEN_ON_REPLY || !explanation->peer)
		explanation->peer = record->peer;
	explanation->evidence |= evidence;
}

static void look_through_poll(struct explanation *explanation, uint64_t address, size_t count)
{
	AUTO_FREE struct pollfd *entries = allocate(count, sizeof(*entries));

	if (read_process_memory(explanation->thread->tid, address, entries,
				count * sizeof(*entries)))
		for (size_t i = 0; i < count; i++)
			add_awaited(explanation, entries[i].fd, entries[i].events, false);
}

static void look_through_select(struct explanation *explanation, uint64_t address, size_t count,
				uint32_t wanted)
{
	size_t words = (count + 63) / 64;
	AUTO_FREE uint64_t *set = allocate(words, sizeof(*set));

	if (address &&
	    read_process_memory(explanation->thread->tid, address, set, words * sizeof(*set)))
		for (size_t i = 0; i < count; i++)
			if (set[i / 64] >> i % 64 & 1)
				add_awaited(explanation, i, wanted, false);
}

/* Its lines read "tfd:        5 events:       19 data: ...". */
static void look_through_epoll(struct explanation *explanation, uint32_t epoll)
{
	AUTO_FREE char *path = format_string("/proc/%u/fdinfo/%u", explanation->thread->tid, epoll);
	AUTO_FCLOSE FILE *file = fopen(path, "re");

	for (char line[256]; file && fgets(line, sizeof(line), file);) {
		const char *events = strstr(line, "events:");
		uint32_t wanted = events ? strtoul(events + strlen("events:"), NULL, 16) : 0;

		if (starts_with(line, "tfd:"))
			add_awaited(explanation, strtoul(line + strlen("tfd:"), NULL, 10),
				    wanted & EPOLLET ? wanted & (POLLIN | EPOLLET) : wanted, true);
	}
}

void descriptors_explain_open_wait(struct descriptors *descriptors, struct thread_record *thread)
{
	struct explanation explanation = { descriptors, thread };
	const struct syscall *call = &thread->open_call;

	if (!thread->open_wait.count || thread->open_key.state != STATE_SLEEPING)
		return;
	switch (blocking_call_kind(call->number)) {
	case BLOCKS_READING:
		add_awaited(&explanation, call->first, POLLIN, false);
		break;
	case BLOCKS_IN_POLL:
		look_through_poll(&explanation, call->first,
				  MIN((uint32_t)call->second, MAX_POLLED));
		break;
	case BLOCKS_IN_SELECT:
		look_through_select(&explanation, call->second,
				    MIN((uint32_t)call->first, MAX_POLLED), POLLIN);
		look_through_select(&explanation, call->third,
				    MIN((uint32_t)call->first, MAX_POLLED), POLLOUT);
		break;
	case BLOCKS_IN_EPOLL:
		look_through_epoll(&explanation, call->first);
		break;
	default:
		return;
	}
	thread->open_key.evidence |= explanation.evidence;
	if (explanation.evidence)
		thread->open_key.evidence &= ~SEEN_UNREAD_INPUT;
	thread->open_key.resource = thread->open_key.resource ?: explanation.peer;
}

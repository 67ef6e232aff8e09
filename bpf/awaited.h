/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What it means to wait for one file or socket. */
#pragma once

#include "bpf/socket_hooks.h"

enum {
	POLL_IN = 0x1,
	POLL_OUT = 0x4,
	EPOLL_EDGE_TRIGGERED = 1U << 31,
	/* Beside the two of poll. */
	IN_EPOLL = 1 << 8,
	IS_STDIN = 1 << 9,
	/* After a read this large, more data that follows is taken for the rest of a reply. */
	BULK_BYTES = 1024,
	MAX_SELECTED = 1024,
};

/* For a call that has no reply yet. */
static __always_inline __u32 awaited_from_call(const struct connection *call, __u32 wanted)
{
	if (call->turns.protocol == PROTOCOL_WEBSOCKET)
		return SEEN_ON_MESSAGE;
	/* A thread that was in this call before the recording has shown no request of its own. */
	if (!(wanted & IN_EPOLL) && !call->was_used)
		return call_belongs_to_request(call) ? SEEN_ON_REPLY | SEEN_REQUEST : SEEN_ON_REPLY;
	if (call->turns.is_polling && !call->for_request.socket)
		return SEEN_ON_MESSAGE;
	if (!(wanted & IN_EPOLL))
		return SEEN_ON_REPLY;
	if (call->is_followed && !call->is_ours)
		return SEEN_ON_MESSAGE;

	/* An event loop's own errands hold none of its requests up. */
	bool is_errand =
		endpoint_at(call->endpoint)->outlives_requests || !call_belongs_to_request(call);

	return is_errand && process_has_open_request(call->pid) ? SEEN_ON_MESSAGE : SEEN_ON_REPLY;
}

static __always_inline __u32 awaited_from_peer(__u64 socket, __u32 wanted)
{
	const struct connection *connection = known_connection(socket, socket_inode(socket));
	bool over_tcp = is_tcp(socket);

	if (over_tcp && SOCKET_FIELD(socket, __sk_common.skc_state) == TCP_SYN_SENT)
		return SEEN_ON_REPLY;
	/* Either it has just connected, or it awaits a greeting. */
	if (over_tcp && !(wanted & IN_EPOLL) && !TCP_FIELD(socket, data_segs_in) &&
	    !TCP_FIELD(socket, data_segs_out))
		return SEEN_ON_REPLY;
	if (wanted & POLL_OUT)
		return SEEN_ON_ROOM;
	if (!(wanted & POLL_IN))
		return 0;
	if (!connection)
		return SEEN_ON_MESSAGE;
	if (is_owed_answer(&connection->turns))
		return awaited_from_call(connection, wanted);

	/* What has come so far may be session tickets alone. */
	const struct exchange *exchange = &connection->turns.exchange;
	bool may_go_on = (exchange->is_first_in_tls && !exchange->pauses) ||
			 (!(wanted & IN_EPOLL) && connection->last_read_bytes >= BULK_BYTES);

	return may_go_on && !exchange->is_heartbeat && socket_queue_length(socket)
		       ? SEEN_ON_REPLY
		       : SEEN_ON_MESSAGE;
}

static __always_inline __u32 awaited_from_pipe(__u32 wanted)
{
	return wanted & POLL_OUT     ? SEEN_ON_ROOM
	       : !(wanted & POLL_IN) ? 0
	       : wanted & IS_STDIN   ? SEEN_ON_STDIN
				     : SEEN_ON_PIPE;
}

static __always_inline int awaited_from_socket(__u64 socket, __u32 wanted)
{
	switch (socket_role(socket)) {
	case ROLE_LISTENER:
	case ROLE_DATAGRAM_SERVER:
		return wanted & POLL_IN ? SEEN_ON_LISTENER : 0;
	case ROLE_ACCEPTED:
		return wanted & POLL_OUT ? SEEN_ON_ROOM : wanted & POLL_IN ? SEEN_ON_CLIENT : 0;
	case ROLE_CONNECTED:
		return (int)awaited_from_peer(socket, wanted);
	default:
		if (is_unix(socket))
			return UNIX_FIELD(socket, addr) ? SEEN_ON_EVENTS
							: (int)awaited_from_pipe(wanted);
		/* Of any other kind, it is not known who sends. */
		return SOCKET_FIELD(socket, __sk_common.skc_family) == FAMILY_NETLINK
			       ? SEEN_ON_EVENTS
			       : 0;
	}
}

static __always_inline bool is_inotify(struct file *file)
{
	const __u64 inotify = 0x796669746f6e69; /* those letters, little-endian */
	__u64 name = 0;

	bpf_probe_read_kernel_str(&name, sizeof(name),
				  BPF_CORE_READ(file, f_path.dentry, d_name.name));
	return name == inotify;
}

/* The evidence of a wait for a file to become readable or writable. */
__noinline int awaited_from_file(__u64 address, __u32 wanted)
{
	struct file *file = (void *)address;

	switch (BPF_CORE_READ(file, f_inode, i_mode) & FILE_TYPE_MASK) {
	case FILE_TYPE_SOCKET:
		return awaited_from_socket(socket_of_file(file), wanted);
	case FILE_TYPE_FIFO:
		return (int)awaited_from_pipe(wanted);
	case FILE_TYPE_CHARACTER:
		return wanted & POLL_OUT ? SEEN_ON_ROOM : wanted & POLL_IN ? SEEN_ON_EVENTS : 0;
	default:
		return file && !has_path(file) && is_inotify(file) ? SEEN_ON_EVENTS : 0;
	}
}

/* Keeps the socket that says most: one that owes a reply, else one that is full, else any peer's.
 */
__noinline int add_awaited_file(__u32 slot, __u64 file, __u32 wanted)
{
	struct scratch *scratch = scratch_at(slot);
	__u32 evidence = file ? awaited_from_file(file, wanted) : 0;

	if (!scratch)
		return 0;

	struct awaited *awaited = &scratch->awaited;

	if (evidence & SEEN_ON_REPLY ||
	    (evidence & SEEN_ON_ROOM && !(awaited->evidence & SEEN_ON_REPLY)) ||
	    (evidence & SEEN_ON_MESSAGE && !awaited->file))
		awaited->file = file;
	awaited->evidence |= evidence;
	return 0;
}

/* Inlined, since the kernel allows only eight calls in a chain. */
static __always_inline int add_awaited_descriptor(__u32 slot, __u64 task, __u32 descriptor,
						  __u32 wanted)
{
	return add_awaited_file(slot, (__u64)task_file((void *)task, descriptor),
				wanted | (descriptor ? 0 : IS_STDIN));
}

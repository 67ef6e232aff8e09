/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The sockets that traced threads use, and which requests are open on them. */
#pragma once

#include "bpf/endpoints.h"
#include "bpf/shared/turns.h"

enum {
	MAX_CONNECTIONS = 32768,
	FEW_CONNECTIONS = 2048,
	PAUSED_STACKS = 4,
};

/* An exchange is a request to an accepted socket, or a call on a connected one, with its answer. */
struct connection {
	__u64 inode; /* 0 until a traced thread has used it */
	__u64 first_arrived_ns,
		arrived_ns; /* of data that is still unread, or else the last is 0 */
	__u64 read_ns, sent_ns;
	__u64 seen_open_ns; /* if it is closed unseen, then some time after this */
	/* The last answered exchange, as it stands in the totals. 0 if it does not. */
	__u64 counted_ns, counted_queued_ns, counted_for_request_ns;
	__u64 paused_stacks[PAUSED_STACKS]; /* where its answers last paused */
	struct request_id for_request;	    /* of a call: the newest that was open as it began */
	__u32 pid, reader, answerer;	    /* the last two are threads' serial numbers */
	__u32 last_read_bytes;
	__u32 seen_write_seq;	/* TCP's write_seq, after the sends that a hook has seen */
	__u16 endpoint, caller; /* see caller_of() */
	__u8 role;
	bool was_used;
	bool is_draining; /* part of the answer had yet to leave when it was last sent to */
	bool was_closed_unread;
	bool was_listed_at_end;

	/* See bpf/joins.h. */
	__u64 join_key;
	__u64 joined_ns, counted_joined_ns; /* of a call: from when its callee was traced */
	__u32 called_number; /* of a request: the last one that was passed on, plus 1 */
	bool is_followed;
	bool is_ours; /* its exchange is for a target */
	bool is_overdue;

	/* See bpf/network.h. */
	__u64 connecting_ns;		 /* since when, or 0 */
	__u32 held_tick;		 /* when Nagle's algorithm held a send back, or 0 */
	__u32 retransmits, window_ticks; /* the socket's totals, as last seen */

	/* See bpf/polled_connections.h. */
	__u64 marked_ns; /* when its marked exchange opened, or 0 */
	__u64 listed_ns; /* exchanges from this time on meet the polls; 0 if none does */
	__u64 polled_ns;
	__u32 questions, answers; /* TCP's counts of segments, at the last poll */
	__u8 counting;		  /* of its exchange: an enum counting */
	bool seems_asked;
	bool has_missed_turns; /* no hook has seen it since a gap */

	struct turns turns;
};

/* By address. The kernel uses the addresses of closed sockets again, which keeps this small. */
MAP(connections, BPF_MAP_TYPE_HASH, __u64, struct connection, MAX_CONNECTIONS);

/* Going through a map takes as long when it is empty. This has the same keys, while they fit. */
MAP(few_connections, BPF_MAP_TYPE_HASH, __u64, __u8, FEW_CONNECTIONS);
static bool has_many_connections = false;

/* Defines `name`(now), which calls `visit`(connection, socket, now) for each. */
#define DEFINE_CONNECTIONS_LOOP(name, visit)                                             \
	static long name##_step(void *map, const __u64 *socket, void *value, __u64 *now) \
	{                                                                                \
		visit(connection_at(*socket), *socket, *now);                            \
		return 0;                                                                \
	}                                                                                \
	static __always_inline void name(__u64 now)                                      \
	{                                                                                \
		if (has_many_connections) {                                              \
			bpf_for_each_map_elem(&connections, name##_step, &now, 0);       \
			return;                                                          \
		}                                                                        \
		bpf_for_each_map_elem(&few_connections, name##_step, &now, 0);           \
		/* Else the compiler joins the two calls, which the verifier refuses. */ \
		barrier();                                                               \
	}

/* Too large for the BPF stack. */
static struct connection blank_connection = {};

/* Processes can share a slot, so a connection has its pid. */
static struct process_requests {
	struct open_requests open;
	__u64 gave_up_ns; /* when a request last ended unanswered */
	__u32 serving_pid;
	__u16 first_port; /* the endpoint of that process's first request, counting from 1 */
} process_requests[PROCESS_SLOTS] = {};

struct socket_note socket_notes[SOCKET_NOTES] = {};
__u32 request_marks[PROCESS_SLOTS] = {};

static __always_inline struct endpoint_totals *totals_for(const struct connection *connection)
{
	return totals_of(connection->endpoint, connection->counting);
}

static __always_inline void publish_socket(const struct connection *connection)
{
	__u64 inode = connection->inode;

	barrier_var(inode);
	socket_notes[inode % SOCKET_NOTES] =
		(struct socket_note){ inode, connection->endpoint, connection->role,
				      is_owed_answer(&connection->turns),
				      connection->turns.number };
}

static __always_inline void publish_requests(__u64 pid, bool has_open_request)
{
	barrier_var(pid);
	request_marks[pid % PROCESS_SLOTS] = request_mark(pid, has_open_request);
}

static __always_inline struct process_requests *requests_of_process(__u64 pid)
{
	barrier_var(pid);
	return &process_requests[pid % PROCESS_SLOTS];
}

/* A number that a service's processes tend to share, or 0 for one that has had no request. */
static __always_inline __u16 caller_of(__u32 pid)
{
	const struct process_requests *process = requests_of_process(pid);

	return process->serving_pid == pid ? process->first_port : 0;
}

static __always_inline struct connection *connection_at(__u64 socket)
{
	return bpf_map_lookup_elem(&connections, &socket);
}

/* NULL if the table is full. */
static __always_inline struct connection *store_blank_connection(__u64 socket)
{
	*may_be_key(socket) = true;
	bpf_map_update_elem(&connections, &socket, &blank_connection, BPF_ANY);
	if (!has_many_connections &&
	    bpf_map_update_elem(&few_connections, &socket, &blank_connection.role, BPF_ANY))
		has_many_connections = true;
	return connection_at(socket);
}

static __always_inline void delete_connection(__u64 socket)
{
	bpf_map_delete_elem(&few_connections, &socket);
	bpf_map_delete_elem(&connections, &socket);
}

/* NULL unless a traced thread has used this very socket. */
static __always_inline struct connection *known_connection(__u64 socket, __u64 inode)
{
	struct connection *connection = connection_at(socket);

	return connection && inode && connection->inode == inode ? connection : NULL;
}

static __always_inline bool is_counted_role(__u32 role)
{
	return role == ROLE_ACCEPTED || role == ROLE_CONNECTED;
}

static __always_inline __u64 exchange_id(const struct connection *connection)
{
	return connection->inode << 32 | connection->turns.number;
}

static __always_inline bool has_unseen_send(const struct connection *connection, __u64 socket)
{
	return (__s32)(TCP_FIELD(socket, write_seq) - connection->seen_write_seq) > 0;
}

static __always_inline void remember_pause(struct connection *connection, __u64 stack)
{
	__u64 *stacks = connection->paused_stacks;

	for (int i = 0; i < PAUSED_STACKS; i++)
		if (!stack || stacks[i] == stack)
			return;
	for (int i = PAUSED_STACKS - 1; i > 0; i--)
		stacks[i] = stacks[i - 1];
	stacks[0] = stack;
}

/* When the request began, if it is still open. Else 0. */
__noinline __u64 open_since(__u64 socket, __u64 id, __u32 pid)
{
	struct connection *connection = socket ? connection_at(socket) : NULL;

	if (!connection || exchange_id(connection) != id || connection->pid != pid ||
	    !is_owed_answer(&connection->turns))
		return 0;
	/* A socket that was closed has lost its inode. */
	return connection->inode == socket_inode(socket) ? connection->turns.exchange.opened_ns : 0;
}

/* Whether the process has a request open that began within a span of time. */
__noinline int has_request_from(__u32 pid, __u64 earliest_ns, __u64 latest_ns)
{
	const struct open_requests *open = &requests_of_process(pid)->open;

	for (int i = 0; i < REMEMBERED_REQUESTS; i++) {
		__u64 since = open_since(open->ids[i].socket, open->ids[i].number, pid);

		if (since && since >= earliest_ns && since <= latest_ns)
			return true;
	}
	return false;
}

static __always_inline bool process_has_open_request(__u32 pid)
{
	return has_request_from(pid, 0, ~0ULL);
}

/* Takes a free place if there is one, so that quick requests do not push a slow one out. */
__noinline int remember_request(struct open_requests *requests, __u64 socket, __u64 number)
{
	__u64 place = 0;

	if (!requests)
		return 0;
	requests->newest = (struct request_id){ socket, number };
	while (place < REMEMBERED_REQUESTS && requests->ids[place].socket &&
	       requests->ids[place].socket != socket)
		place++;
	if (place == REMEMBERED_REQUESTS)
		place = requests->replaced++;
	barrier_var(place);
	requests->ids[place % REMEMBERED_REQUESTS] = requests->newest;
	return 0;
}

/* Returns whether any is left. */
__noinline int forget_request(struct open_requests *requests, __u64 socket)
{
	__u64 left = 0;

	if (!requests)
		return false;
	for (int i = 0; i < REMEMBERED_REQUESTS; i++) {
		if (requests->ids[i].socket == socket)
			requests->ids[i].socket = 0;
		left |= requests->ids[i].socket;
	}
	return left != 0;
}

/* Forgets the request unless it is open. Returns whether it is. */
__noinline int check_request(struct request_id *id, __u32 pid)
{
	if (!id || !id->socket)
		return false;
	if (!open_since(id->socket, id->number, pid)) {
		id->socket = 0;
		return false;
	}

	struct connection *connection = connection_at(id->socket);

	if (connection)
		connection->seen_open_ns = bpf_ktime_get_ns();
	return true;
}

/* Another thread may have answered what this one read. */
static __always_inline bool holds_open_request(struct thread *thread)
{
	int open = 0;

	for (int i = 0; thread->holds_request && i < REMEMBERED_REQUESTS; i++)
		open |= check_request(&thread->requests.ids[i], thread->pid);
	return thread->holds_request = open;
}

/*
 * A call belongs to a request if it began after that request, and ends before the answer. A request
 * whose client gave up has no answer. Of what began before the recording, only the times are known.
 */
static __always_inline bool call_belongs_to_request(const struct connection *call)
{
	const __u64 longest_lead_ns = 10000000000;
	const struct request_id *newest = &call->for_request;
	__u64 began_ns = call->turns.exchange.opened_ns;

	if (!call->was_used)
		return has_request_from(call->pid, time_between(longest_lead_ns, began_ns),
					began_ns + settings.tick_ns);
	if (!newest->socket)
		return false;
	return open_since(newest->socket, newest->number, call->pid) ||
	       requests_of_process(call->pid)->gave_up_ns > began_ns ||
	       has_request_from(call->pid, 0, began_ns);
}

/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Joins the two ends of a connection, and so tells which requests of a followed process are for a
 * target.
 *
 * Each end of a TCP connection can work out both initial sequence numbers, at any time and behind
 * any NAT. Together they are 64 random bits, so a port that is used again cannot mislead. A Unix
 * socket points to its peer.
 */
#pragma once

#include "bpf/connections.h"

/* The socket of each call, by its key. */
MAP(calls_by_key, BPF_MAP_TYPE_LRU_HASH, __u64, __u64, MAX_CONNECTIONS);

/* Until a traced thread calls somebody, no request needs to look for its caller. */
static bool has_calls = false;

/* 0 for a socket that has no other end. A packet that comes meanwhile gives a key that none has. */
__noinline __u64 join_key(__u64 socket, __u32 is_served)
{
	if (is_unix(socket))
		return is_served ? (__u64)UNIX_FIELD(socket, peer) : socket;
	if (internet_protocol(socket) != PROTOCOL_TCP)
		return 0;

	struct tcp_sock *tcp = (void *)tcp_side(socket);
	/* Only the end that connects counts its own SYN among the bytes that were acknowledged. */
	__u32 own = BPF_CORE_READ(tcp, snd_una) - BPF_CORE_READ(tcp, bytes_acked) + !is_served;
	__u32 others = BPF_CORE_READ(tcp, rcv_nxt) - BPF_CORE_READ(tcp, bytes_received);

	return is_served ? (__u64)others << 32 | own : (__u64)own << 32 | others;
}

__noinline int publish_call(struct connection *call, __u64 socket)
{
	if (!call || settings.live)
		return 0;
	has_calls = true;
	if (is_unix(socket))
		return 0;

	__u64 key = call->join_key = join_key(socket, false);

	if (key)
		bpf_map_update_elem(&calls_by_key, &key, &socket, BPF_ANY);
	return 0;
}

/* The other end of an accepted socket, if a traced thread has used that. Else 0. */
__noinline __u64 callers_socket(__u64 socket)
{
	__u64 key = has_calls ? join_key(socket, true) : 0;

	if (!key)
		return 0;
	if (is_unix(socket))
		return known_connection(key, socket_inode(key)) ? key : 0;

	const __u64 *caller = bpf_map_lookup_elem(&calls_by_key, &key);
	const struct connection *call = caller ? connection_at(*caller) : NULL;

	return caller && call && call->join_key == key ? *caller : 0;
}

static __always_inline struct connection *call_to(__u64 socket)
{
	__u64 caller = callers_socket(socket);

	return caller ? connection_at(caller) : NULL;
}

static __always_inline __u32 owner_of(const struct connection *connection)
{
	__u32 caller = connection->role == ROLE_CONNECTED ? connection->caller : 0;

	if (USUALLY(!connection->is_followed))
		return caller;
	return caller | OWNER_FOLLOWED | (connection->is_ours ? OWNER_FOR_TARGET : 0);
}

static __always_inline void choose_endpoint(struct connection *connection, __u64 socket)
{
	connection->endpoint = endpoint_of_socket(socket, connection->role == ROLE_ACCEPTED,
						  connection->pid, owner_of(connection));
}

static __always_inline void add_callee(struct endpoint_record *calls, __u16 callee)
{
	for (int i = 0; i < MAX_CALLEES; i++) {
		if (!calls->callees[i])
			calls->callees[i] = callee + 1;
		if (calls->callees[i] == callee + 1)
			return;
	}
}

/*
 * For an accepted socket whose request is open. The caller's hook runs after its send, and so maybe
 * after this, which is why it is called again at each wait and at the answer.
 */
__noinline int join_request(struct connection *request, __u64 socket)
{
	struct connection *call =
		request && request->role == ROLE_ACCEPTED ? call_to(socket) : NULL;

	if (!call || !request)
		return 0;
	if (request->is_followed && request->is_ours != call->is_ours &&
	    !request->turns.exchange.is_counted) {
		request->is_ours = call->is_ours;
		choose_endpoint(request, socket);
	}
	if (!call->is_ours)
		return 0;
	if (!call->joined_ns)
		call->joined_ns = request->turns.exchange.opened_ns;
	add_callee(endpoint_at(call->endpoint), request->endpoint);
	return 0;
}

/* Whether it is open and for a target. */
__noinline int is_our_request(const struct request_id *id, __u32 pid)
{
	if (!id || !open_since(id->socket, id->number, pid))
		return false;

	struct connection *request = connection_at(id->socket);

	if (!request)
		return false;
	join_request(request, id->socket);
	return request->is_ours;
}

/* Inline, since Linux 6.1 allows calls only eight deep. */
static __always_inline bool has_our_request(const struct open_requests *requests, __u32 pid)
{
	for (int i = 0; i < REMEMBERED_REQUESTS; i++)
		if (is_our_request(&requests->ids[i], pid))
			return true;
	return false;
}

/* A pooler passes requests on unchanged, and the oldest first. Returns when it was read, or 0. */
__noinline __u64 read_if_passed_on(const struct request_id *id, __u32 pid, __u32 bytes)
{
	const struct connection *request =
		id && open_since(id->socket, id->number, pid) ? connection_at(id->socket) : NULL;

	if (!request || request->last_read_bytes != bytes ||
	    request->called_number == request->turns.number + 1)
		return 0;
	return request->read_ns;
}

/* Of a followed thread's requests, the one that a send of this size is for. */
__noinline int choose_request(struct connection *call, const struct thread *thread, __u32 bytes)
{
	__u64 oldest_ns = ~0ULL;

	if (!call || !thread)
		return 0;
	for (int i = 0; thread->watches_many && i < REMEMBERED_REQUESTS; i++) {
		__u64 read_ns = read_if_passed_on(&thread->requests.ids[i], thread->pid, bytes);

		if (read_ns && read_ns < oldest_ns) {
			oldest_ns = read_ns;
			call->for_request = thread->requests.ids[i];
		}
	}
	return 0;
}

/* Sets whose call it is, which begins or connects now. */
__noinline int assign_call(struct connection *call, const struct thread *thread, __u64 socket,
			   __u32 bytes)
{
	if (!call || !thread)
		return 0;

	const struct request_id *own = &thread->requests.newest;
	const struct request_id *any = &requests_of_process(thread->pid)->open.newest;
	/* An event loop connects as it reads the request, and sends when it has read others. */
	bool is_known = thread->is_followed && !call->was_used &&
			open_since(call->for_request.socket, call->for_request.number, thread->pid);
	__u32 owner = owner_of(call);

	call->pid = thread->pid;
	if (is_known)
		return 0;
	if (thread->holds_request && open_since(own->socket, own->number, thread->pid))
		call->for_request = *own;
	else if (process_has_open_request(thread->pid))
		call->for_request = *any;
	else
		call->for_request.socket = 0;
	/* A pool's connection can be older than the process's first request. */
	call->caller = call->caller ?: caller_of(call->pid);
	if (RARELY(thread->is_followed)) {
		choose_request(call, thread, bytes);
		call->is_ours = is_our_request(&call->for_request, thread->pid);

		struct connection *request = connection_at(call->for_request.socket);

		if (request && bytes)
			request->called_number = request->turns.number + 1;
	} else {
		/* All that a job calls is its own work. */
		call->is_ours = call->for_request.socket || !call->caller;
	}
	if (RARELY(owner_of(call) != owner) && call->role == ROLE_CONNECTED)
		choose_endpoint(call, socket);
	return 0;
}

/* The part of a call's time, up to `end_ns`, in which its callee was traced. */
static __always_inline __u64 joined_time(const struct connection *call, __u64 ns, __u64 end_ns)
{
	__u64 since_joined_ns = time_between(call->joined_ns, end_ns);

	if (!call->joined_ns || !call->is_ours)
		return 0;
	return since_joined_ns < ns ? since_joined_ns : ns;
}

static __always_inline void count_joined(struct endpoint_totals *totals, __u64 ns, __s64 sign)
{
	if (!ns)
		return;
	ADD(totals->joined, sign);
	ADD(totals->joined_ns, sign * ns);
}

/* An untraced thread has read from a socket, or sent to it, while a callee is wanted. */
__noinline int look_for_callee(__u64 socket)
{
	const struct connection *call =
		socket_role(socket) == ROLE_ACCEPTED ? call_to(socket) : NULL;

	if (!call || !call->is_ours || !endpoint_at(call->endpoint)->is_wanted)
		return 0;
	endpoint_at(call->endpoint)->is_wanted = false;
	send_lead(LEAD_CALLEE, process_id(bpf_get_current_task_btf()), call->endpoint, 0);
	return 0;
}

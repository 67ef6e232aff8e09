/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The sockets that traced threads use, and the totals of each port that they serve or call. */
#pragma once

#include "bpf/sockets.h"

enum {
	PROCESS_SLOTS = 512,
	NO_ENDPOINT = 0xff,
	KEY_FILTER_BITS = 14,
};

/* An exchange is a request to an accepted socket, or a call on a connected one, with its answer. */
struct connection {
	__u64 inode;	  /* 0 until a traced thread has used it */
	__u64 arrived_ns; /* of data that is still unread, or 0 */
	__u64 opened_ns;  /* of the exchange that has no answer yet, or 0 */
	__u64 read_ns, sent_ns;
	/* The last answered request, as it stands in the totals. 0 if it does not. */
	__u64 counted_ns, counted_queued_ns, first_answer_ns;
	__u64 began_ns;		     /* of its TLS handshake, until the first request is answered */
	__u32 pid, reader, answerer; /* the last two are threads' serial numbers */
	__u32 bytes, first_bytes;    /* received in this exchange, and in the first */
	__u8 role, endpoint;
	__u8 exchanges;	 /* up to 255, which also stands for an unknown past */
	__u8 unanswered; /* messages in a row */
	__u8 pauses;	 /* within the last answer */
	bool was_used, was_answered, is_tls, for_request;
};

MAP(connections, BPF_MAP_TYPE_LRU_HASH, __u64, struct connection, 32768); /* by address */
MAP(endpoint_of, BPF_MAP_TYPE_HASH, __u64, __u8, 4096);
MAP(endpoint_totals, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct endpoint_totals, MAX_ENDPOINTS);

struct endpoint_record endpoints[MAX_ENDPOINTS] = {};
__u32 endpoints_added = 0;

/* Some of each process's open requests. Processes can share a slot, so a connection has its pid. */
static struct open_requests process_requests[PROCESS_SLOTS] = {};

static __always_inline struct open_requests *requests_of_process(__u64 pid)
{
	barrier_var(pid);
	return &process_requests[pid % PROCESS_SLOTS];
}

/* Every socket of the machine passes a hook. This spares most of them a look into the maps. */
static bool key_filter[1 << KEY_FILTER_BITS] = {};

/* True for each key of `connections` and `endpoint_of`, and for some others. */
static __always_inline bool *may_be_key(__u64 key)
{
	return &key_filter[key * 0x9e3779b97f4a7c15ULL >> (64 - KEY_FILTER_BITS)];
}

static __always_inline int store_connection(__u64 socket, const struct connection *connection)
{
	*may_be_key(socket) = true;
	return (int)bpf_map_update_elem(&connections, &socket, connection, BPF_ANY);
}

static __always_inline void store_endpoint(__u64 key, __u8 number, __u64 flags)
{
	*may_be_key(key) = true;
	bpf_map_update_elem(&endpoint_of, &key, &number, flags);
}

/* The same for a listener and for all that it accepts. */
static __always_inline __u64 served_key(__u64 socket)
{
	return is_unix(socket) ? (__u64)UNIX_FIELD(socket, addr)
			       : SOCKET_FIELD(socket, __sk_common.skc_num);
}

static __always_inline __u64 called_key(__u64 socket)
{
	struct sock *fields = (void *)socket;
	__u64 key =
		hash_add(internet_protocol(socket), SOCKET_FIELD(socket, __sk_common.skc_dport));
	__u64 address[2] = {};

	if (is_unix(socket))
		return hash_add(1, served_key((__u64)UNIX_FIELD(socket, peer)));
	if (!settings.peers)
		return key;
	if (SOCKET_FIELD(socket, __sk_common.skc_family) == FAMILY_INET)
		address[0] = SOCKET_FIELD(socket, __sk_common.skc_daddr);
	else if (bpf_core_field_exists(fields->__sk_common.skc_v6_daddr))
		bpf_core_read(address, sizeof(address), &fields->__sk_common.skc_v6_daddr);
	return hash_add(hash_add(key, address[0]), address[1]);
}

/* From now on, the arrival of data on the listener's connections is timed. */
static __always_inline void watch_listener(__u64 socket)
{
	store_endpoint(served_key(socket), NO_ENDPOINT, BPF_NOEXIST);
}

/* Finds or adds. Two CPUs can add one twice, and user space merges them by name. */
__noinline int endpoint_of_socket(__u64 socket, __u32 is_served)
{
	__u64 key = is_served ? served_key(socket) : called_key(socket);
	const __u8 *known = bpf_map_lookup_elem(&endpoint_of, &key);

	if (known && *known != NO_ENDPOINT)
		return *known;

	__u64 index = FIRST_ENDPOINT + __sync_fetch_and_add(&endpoints_added, 1);
	__u8 number = is_served ? ENDPOINT_OTHER_SERVED : ENDPOINT_OTHER_CALLED;

	barrier_var(index);
	if (index < MAX_ENDPOINTS) {
		struct endpoint_record *endpoint = &endpoints[index];

		number = index;
		endpoint->is_served = is_served;
		if (is_served) {
			endpoint->address.family = SOCKET_FIELD(socket, __sk_common.skc_family);
			endpoint->address.protocol = internet_protocol(socket);
			endpoint->address.port = is_unix(socket) ? 0 : key;
		} else {
			describe_other_end(&endpoint->address, socket);
		}
	}
	store_endpoint(key, number, BPF_ANY);
	return number;
}

/* Whether nothing has been answered on it yet. A Unix socket does not say, and is taken as new. */
static __always_inline bool is_new(__u64 socket)
{
	return internet_protocol(socket) != PROTOCOL_TCP || !TCP_FIELD(socket, data_segs_out);
}

__noinline int add_connection(__u64 socket, __u64 inode, __u32 pid)
{
	const struct connection *waiting = bpf_map_lookup_elem(&connections, &socket);
	struct connection connection = {};

	connection.arrived_ns = waiting && !waiting->inode ? waiting->arrived_ns : 0;
	connection.inode = inode;
	connection.pid = pid;
	connection.role = socket_role(socket);
	connection.exchanges = is_new(socket) ? 0 : 0xff;
	if (connection.role == ROLE_ACCEPTED || connection.role == ROLE_CONNECTED)
		connection.endpoint = endpoint_of_socket(socket, connection.role == ROLE_ACCEPTED);
	return store_connection(socket, &connection);
}

/* NULL unless a traced thread has used this very socket. */
static __always_inline struct connection *known_connection(__u64 socket, __u64 inode)
{
	struct connection *connection = bpf_map_lookup_elem(&connections, &socket);

	return connection && inode && connection->inode == inode ? connection : NULL;
}

static __always_inline struct connection *connection_of(__u64 socket, __u64 inode, __u32 pid)
{
	struct connection *connection = known_connection(socket, inode);

	if (connection || !inode)
		return connection;
	add_connection(socket, inode, pid);
	return known_connection(socket, inode);
}

static __always_inline bool awaits_answer(const struct connection *connection)
{
	return connection->opened_ns &&
	       (connection->was_answered || connection->unanswered < ONE_WAY_MESSAGES);
}

/* A socket that was closed unanswered has lost its inode, so no hook is needed for close(). */
__noinline int is_open_request(__u64 socket, __u32 pid)
{
	const struct connection *connection =
		socket ? bpf_map_lookup_elem(&connections, &socket) : NULL;

	return connection && awaits_answer(connection) && connection->role != ROLE_CONNECTED &&
	       connection->pid == pid && connection->inode == socket_inode(socket);
}

static __always_inline bool any_is_open(const struct open_requests *requests, __u32 pid)
{
	for (int i = 0; i < REMEMBERED_REQUESTS; i++)
		if (is_open_request(requests->sockets[i], pid))
			return true;
	return false;
}

__noinline int process_has_open_request(__u32 pid)
{
	return any_is_open(requests_of_process(pid), pid);
}

/* Takes a free place if there is one, so that quick requests do not push a slow one out. */
static __always_inline void remember_request(struct open_requests *requests, __u64 socket)
{
	for (int i = 0; i < REMEMBERED_REQUESTS; i++) {
		if (!requests->sockets[i] || requests->sockets[i] == socket) {
			requests->sockets[i] = socket;
			return;
		}
	}
	requests->sockets[requests->replaced++ % REMEMBERED_REQUESTS] = socket;
}

static __always_inline void forget_request(struct open_requests *requests, __u64 socket)
{
	for (int i = 0; i < REMEMBERED_REQUESTS; i++)
		if (requests->sockets[i] == socket)
			requests->sockets[i] = 0;
}

static __always_inline struct endpoint_totals *totals_of(__u32 endpoint)
{
	return bpf_map_lookup_elem(&endpoint_totals, &endpoint);
}

/* A sign of -1 takes an exchange back. */
__noinline int count_exchange(__u32 endpoint, __u64 ns, __u64 queued_ns, __s64 sign)
{
	struct endpoint_totals *totals = totals_of(endpoint);
	__u64 bucket = length_bucket(ns >> LATENCY_SHIFT);

	if (!totals)
		return 0;
	barrier_var(bucket);
	if (bucket >= LATENCY_BUCKETS)
		bucket = LATENCY_BUCKETS - 1;
	__sync_fetch_and_add(&totals->buckets[bucket].count, sign);
	__sync_fetch_and_add(&totals->buckets[bucket].ns, sign * ns);
	__sync_fetch_and_add(&totals->queued_ns, sign * queued_ns);
	return 0;
}

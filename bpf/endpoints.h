/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The ports that traced threads serve or call, and the totals of each. */
#pragma once

#include "bpf/sockets.h"

enum {
	/* In place of a number, for a listener that has had no request. */
	LISTENER_OF_TARGET = 0xffff,
	LISTENER_OF_FOLLOWED = 0xfffe,
	KEY_FILTER_BITS = 14,
	LEAVING_TOGETHER_NS = 100000000,
	OWNER_FOLLOWED = 1 << 16,
	OWNER_FOR_TARGET = 1 << 17, /* only with the former */
	LOOPBACK_NETWORK = 127,
	ADDRESS_FOR_IPV6 = 0x7f000006, /* what an IPv6 socket has in the field for IPv4 */
};

MAP(endpoint_of, BPF_MAP_TYPE_HASH, __u64, __u16, 4096);
/* A copy for each CPU is faster, and too large for all ports. */
MAP(first_endpoint_totals, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct endpoint_totals,
    PER_CPU_ENDPOINTS);
MAP(later_endpoint_totals, BPF_MAP_TYPE_ARRAY, __u32, struct endpoint_totals,
    MAX_ENDPOINTS - PER_CPU_ENDPOINTS);

/* Of the exchanges that opened in a sample. The last takes those that are not counted. */
MAP(endpoint_samples, BPF_MAP_TYPE_ARRAY, __u32, struct endpoint_totals, MAX_ENDPOINTS + 1);

struct endpoint_record endpoints[MAX_ENDPOINTS] = {};
__u32 endpoints_added = 0;

/* Every socket of the machine passes a hook. This spares most of them a look into the maps. */
static bool key_filter[1 << KEY_FILTER_BITS] = {};

/* True for each key of `connections` and `endpoint_of`, and for some others. */
static __always_inline bool *may_be_key(__u64 key)
{
	return &key_filter[key * 0x9e3779b97f4a7c15ULL >> (64 - KEY_FILTER_BITS)];
}

static __always_inline void store_endpoint(__u64 key, __u16 number, __u64 flags)
{
	*may_be_key(key) = true;
	bpf_map_update_elem(&endpoint_of, &key, &number, flags);
}

static __always_inline __u64 port_key(__u64 network, __u16 port)
{
	return hash_add(network, port);
}

/* The same for a listener and for all that it accepts. */
static __always_inline __u64 served_key(__u64 socket)
{
	if (is_unix(socket))
		return (__u64)UNIX_FIELD(socket, addr);
	return port_key(network_of(socket), SOCKET_FIELD(socket, __sk_common.skc_num));
}

static __always_inline bool is_served_key(__u64 key)
{
	return *may_be_key(key) && bpf_map_lookup_elem(&endpoint_of, &key);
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
static __always_inline void watch_listener(__u64 socket, bool is_followed)
{
	store_endpoint(served_key(socket), is_followed ? LISTENER_OF_FOLLOWED : LISTENER_OF_TARGET,
		       BPF_NOEXIST);
}

static __always_inline bool has_followed_listener(__u64 socket)
{
	__u64 key = served_key(socket);
	const __u16 *known = bpf_map_lookup_elem(&endpoint_of, &key);

	return known && *known == LISTENER_OF_FOLLOWED;
}

static __always_inline struct endpoint_record *endpoint_at(__u64 number)
{
	barrier_var(number);
	return &endpoints[number % MAX_ENDPOINTS];
}

static __always_inline bool has_local_peer(__u64 socket)
{
	struct sock *fields = (void *)socket;
	__u32 address = bpf_ntohl(SOCKET_FIELD(socket, __sk_common.skc_daddr));
	__u64 words[2] = {};

	if (is_unix(socket))
		return true;
	if (address != ADDRESS_FOR_IPV6 || !bpf_core_field_exists(fields->__sk_common.skc_v6_daddr))
		return address >> 24 == LOOPBACK_NETWORK;
	bpf_core_read(words, sizeof(words), &fields->__sk_common.skc_v6_daddr);
	return !words[0] && words[1] == bpf_cpu_to_be64(1);
}

/*
 * Finds or adds. Two CPUs can add one twice, and user space merges them by name. `owner` keeps
 * apart the calls of different services, and a followed process's work for a target and for others.
 * It is caller_of() for a call, and has the OWNER bits.
 */
__noinline int endpoint_of_socket(__u64 socket, __u32 is_served, __u32 pid, __u32 owner)
{
	__u64 key = is_served ? served_key(socket) : called_key(socket);

	if (!is_served || owner)
		key = hash_add(key, owner);

	const __u16 *known = bpf_map_lookup_elem(&endpoint_of, &key);

	if (known && *known < MAX_ENDPOINTS) {
		if (RARELY(!endpoint_at(*known)->pid))
			endpoint_at(*known)->pid = pid;
		return *known;
	}

	__u64 index = FIRST_ENDPOINT + __sync_fetch_and_add(&endpoints_added, 1);
	__u16 number = is_served ? ENDPOINT_OTHER_SERVED : ENDPOINT_OTHER_CALLED;

	if (owner & OWNER_FOLLOWED)
		number = ENDPOINT_OTHER_FOLLOWED;
	barrier_var(index);
	if (index < MAX_ENDPOINTS) {
		struct endpoint_record *endpoint = &endpoints[index];

		number = index;
		endpoint->is_served = is_served;
		endpoint->pid = pid;
		endpoint->caller = owner;
		endpoint->is_followed = owner & OWNER_FOLLOWED;
		endpoint->is_for_others = owner & OWNER_FOLLOWED && !(owner & OWNER_FOR_TARGET);
		if (is_served) {
			endpoint->address.family = SOCKET_FIELD(socket, __sk_common.skc_family);
			endpoint->address.protocol = internet_protocol(socket);
			if (!is_unix(socket))
				endpoint->address.port = SOCKET_FIELD(socket, __sk_common.skc_num);
		} else {
			describe_other_end(&endpoint->address, socket);
			endpoint->is_local = has_local_peer(socket);
		}
	}
	store_endpoint(key, number, BPF_ANY);
	return number;
}

static __always_inline struct endpoint_totals *samples_of(__u32 endpoint)
{
	return bpf_map_lookup_elem(&endpoint_samples, &endpoint);
}

static __always_inline struct endpoint_totals *totals_of(__u32 endpoint, __u32 counting)
{
	if (RARELY(counting != COUNTED_EXACTLY))
		return samples_of(counting == COUNTED_AS_SAMPLE ? endpoint : MAX_ENDPOINTS);
	if (endpoint < PER_CPU_ENDPOINTS)
		return bpf_map_lookup_elem(&first_endpoint_totals, &endpoint);
	endpoint -= PER_CPU_ENDPOINTS;
	return bpf_map_lookup_elem(&later_endpoint_totals, &endpoint);
}

/* The totals are shared with interrupts, and beyond the first ports with other CPUs. */
#define ADD(total, amount) __sync_fetch_and_add(&(total), amount)

/* A load test ends so: all its clients leave at once, whatever they were waiting for. */
static __always_inline void note_client_left(struct endpoint_record *endpoint, __u64 ns)
{
	if (ns > endpoint->left_ns + LEAVING_TOGETHER_NS) {
		endpoint->left_ns = ns;
		endpoint->left_last = 0;
	}
	if (ns + LEAVING_TOGETHER_NS > endpoint->left_ns)
		ADD(endpoint->left_last, 1);
}

static __always_inline void note_request_came(struct endpoint_record *endpoint, __u64 ns)
{
	if (RARELY(endpoint->left_last) && ns > endpoint->left_ns + LEAVING_TOGETHER_NS)
		endpoint->left_last = 0;
}

/* A sign of -1 takes an exchange back. */
static __always_inline void count_exchange(struct endpoint_totals *totals, __u64 ns,
					   __u64 queued_ns, __s64 sign)
{
	__u64 bucket = latency_bucket(ns >> LATENCY_SHIFT);

	barrier_var(bucket);
	if (bucket >= LATENCY_BUCKETS)
		bucket = LATENCY_BUCKETS - 1;
	ADD(totals->buckets[bucket].count, sign);
	ADD(totals->buckets[bucket].ns, sign * ns);
	ADD(totals->queued_ns, sign * queued_ns);
}

__noinline int count_uncounted(__u32 endpoint, __u64 why)
{
	struct endpoint_totals *totals = totals_of(endpoint, control.windows.counting);

	if (totals && why < UNCOUNTED_KINDS)
		ADD(totals->uncounted[why], 1);
	return 0;
}

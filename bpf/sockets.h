/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the kernel knows of a socket. Sockets are passed as plain addresses. */
#pragma once

#include <bpf/bpf_endian.h>

#include "bpf/shared/turn_state.h"
#include "bpf/state.h"

enum {
	SOCKET_DATAGRAM = 2,
	PROTOCOL_TCP = 6,
	PROTOCOL_UDP = 17,
	PROTOCOL_MPTCP = 262,
	PORT_IS_BOUND = 8,
};

/* Other sockets use the same states. */
enum {
	TCP_ESTABLISHED = 1,
	TCP_SYN_SENT = 2,
	TCP_FIN_WAIT1 = 4,
	TCP_FIN_WAIT2 = 5,
	TCP_CLOSE = 7,
	TCP_CLOSE_WAIT = 8,
	TCP_LAST_ACK = 9,
	TCP_LISTEN = 10,
};

#define SOCKET_FIELD(socket, ...) BPF_CORE_READ((struct sock *)(socket), __VA_ARGS__)
#define UNIX_FIELD(socket, ...) BPF_CORE_READ((struct unix_sock *)(socket), __VA_ARGS__)
#define TCP_FIELD(socket, ...) BPF_CORE_READ((struct tcp_sock *)tcp_side(socket), __VA_ARGS__)

/* Multipath TCP keeps its queue of connections and its counters on its first path. */
__noinline __u64 tcp_side(__u64 socket)
{
	if (!bpf_core_type_exists(struct mptcp_sock) ||
	    SOCKET_FIELD(socket, sk_protocol) != PROTOCOL_MPTCP)
		return socket;
	return (__u64)BPF_CORE_READ((struct mptcp_sock *)socket, first);
}

static __always_inline __u64 network_of(__u64 socket)
{
	struct sock *fields = (void *)socket;

	if (!bpf_core_field_exists(fields->__sk_common.skc_net.net))
		return 0;
	return (__u64)SOCKET_FIELD(socket, __sk_common.skc_net.net);
}

static __always_inline bool is_unix(__u64 socket)
{
	return bpf_core_type_exists(struct unix_sock) &&
	       SOCKET_FIELD(socket, __sk_common.skc_family) == FAMILY_UNIX;
}

/* PROTOCOL_TCP, PROTOCOL_UDP, or else something that is neither. */
static __always_inline __u32 internet_protocol(__u64 socket)
{
	__u32 family = SOCKET_FIELD(socket, __sk_common.skc_family);

	if (family != FAMILY_INET && family != FAMILY_INET6)
		return 0;

	__u32 protocol = SOCKET_FIELD(socket, sk_protocol);

	return protocol == PROTOCOL_MPTCP ? PROTOCOL_TCP : protocol;
}

static __always_inline __u64 socket_of_file(struct file *file)
{
	struct socket *holder = BPF_CORE_READ(file, private_data);

	if ((BPF_CORE_READ(file, f_inode, i_mode) & FILE_TYPE_MASK) != FILE_TYPE_SOCKET)
		return 0;
	return (__u64)BPF_CORE_READ(holder, sk);
}

/* Tells a socket from an earlier one at its address. 0 before accept() and after close(). */
static __always_inline __u64 socket_inode(__u64 socket)
{
	return SOCKET_FIELD(socket, sk_socket, file, f_inode, i_ino);
}

/* An accepted Unix socket shares its listener's address, where a bound client has its own. */
static __always_inline enum socket_use unix_role(__u64 socket)
{
	struct unix_sock *peer = (void *)UNIX_FIELD(socket, peer);

	if (UNIX_FIELD(socket, addr, refcnt.refs.counter) > 1)
		return ROLE_ACCEPTED;
	if (BPF_CORE_READ(peer, addr))
		return ROLE_CONNECTED;
	if (UNIX_FIELD(socket, addr))
		return SOCKET_FIELD(socket, sk_type) == SOCKET_DATAGRAM ? ROLE_OTHER
									: ROLE_ACCEPTED;
	return ROLE_OTHER;
}

__noinline int socket_role(__u64 socket)
{
	__u32 protocol = internet_protocol(socket);

	if (SOCKET_FIELD(socket, __sk_common.skc_state) == TCP_LISTEN)
		return ROLE_LISTENER;
	if (is_unix(socket))
		return unix_role(socket);
	/* An accepted socket keeps its listener's backlog, whether or not a client binds first. */
	if (protocol == PROTOCOL_TCP)
		return SOCKET_FIELD(tcp_side(socket), sk_max_ack_backlog) ? ROLE_ACCEPTED
									  : ROLE_CONNECTED;
	if (protocol != PROTOCOL_UDP)
		return ROLE_OTHER;
	return !SOCKET_FIELD(socket, __sk_common.skc_dport) &&
			       BPF_CORE_READ_BITFIELD_PROBED((struct sock *)socket, sk_userlocks) &
				       PORT_IS_BOUND
		       ? ROLE_DATAGRAM_SERVER
		       : ROLE_CONNECTED;
}

/* Connections that await accept(), or packets that await a read. */
static __always_inline __u32 socket_queue_length(__u64 socket)
{
	if (SOCKET_FIELD(socket, __sk_common.skc_state) == TCP_LISTEN && !is_unix(socket))
		return SOCKET_FIELD(tcp_side(socket), sk_ack_backlog);
	return SOCKET_FIELD(socket, sk_receive_queue.qlen);
}

static __always_inline bool has_unsent_bytes(__u64 socket)
{
	return internet_protocol(socket) == PROTOCOL_TCP &&
	       TCP_FIELD(socket, write_seq) != TCP_FIELD(socket, snd_nxt);
}

static __always_inline bool is_closed_tcp(__u64 socket)
{
	return internet_protocol(socket) == PROTOCOL_TCP &&
	       SOCKET_FIELD(socket, __sk_common.skc_state) == TCP_CLOSE;
}

/* Of a TCP socket whose peer has closed, which takes up one sequence number. */
static __always_inline bool has_unread_bytes(__u64 socket)
{
	return TCP_FIELD(socket, rcv_nxt) - TCP_FIELD(socket, copied_seq) > 1;
}

/* TCP counts in timer ticks, and one tick may be no time at all. */
static __always_inline __u64 time_of_tick(__u32 tick, __u64 now)
{
	__u32 ticks = (__u32)bpf_jiffies64() - tick;
	__u64 ago = ticks > 1 && ticks < 1U << 31 ? ticks * settings.tick_ns : 0;

	return ago < now ? now - ago : LONG_AGO;
}

static __always_inline __u32 tick_last_received(__u64 socket)
{
	return BPF_CORE_READ((struct inet_connection_sock *)tcp_side(socket), icsk_ack.lrcvtime);
}

/* When a TCP socket's request or call began, if it has had no answer since. Else 0. */
__noinline __u64 unanswered_since(__u64 socket, __u32 is_server, __u64 now)
{
	if (internet_protocol(socket) != PROTOCOL_TCP)
		return 0;

	__u32 received = tick_last_received(socket), sent = TCP_FIELD(socket, lsndtime);
	__u32 in = TCP_FIELD(socket, data_segs_in), out = TCP_FIELD(socket, data_segs_out);
	__u32 asked = is_server ? received : sent, answered = is_server ? sent : received;
	__u32 questions = is_server ? in : out, answers = is_server ? out : in;

	if (answers ? (__s32)(asked - answered) <= 0 : !questions || questions >= ONE_WAY_MESSAGES)
		return 0;
	return time_of_tick(asked, now);
}

static __always_inline void describe_unix_address(struct resource_record *record, __u64 named)
{
	struct unix_address *address = UNIX_FIELD(named, addr);
	__u64 size = BPF_CORE_READ(address, len) - sizeof(record->family);

	barrier_var(size);
	if (address && size < sizeof(record->bytes))
		bpf_probe_read_kernel(record->bytes, size,
				      (char *)address + bpf_core_field_offset(address->name) +
					      sizeof(record->family));
}

/* Fills a zeroed record with a socket's other end. Addresses are left out without --peers. */
static __always_inline void describe_other_end(struct resource_record *record, __u64 socket)
{
	struct sock *fields = (void *)socket;

	record->family = SOCKET_FIELD(socket, __sk_common.skc_family);
	record->protocol = internet_protocol(socket);
	if (is_unix(socket)) {
		record->pid = visible_id((__u64)SOCKET_FIELD(socket, sk_peer_pid));
		if (settings.peers)
			describe_unix_address(record, (__u64)UNIX_FIELD(socket, peer));
	} else if (record->protocol) {
		record->port = bpf_ntohs(SOCKET_FIELD(socket, __sk_common.skc_dport));
		if (settings.peers && record->family == FAMILY_INET)
			bpf_core_read(record->bytes, sizeof(__u32), &fields->__sk_common.skc_daddr);
		else if (settings.peers && bpf_core_field_exists(fields->__sk_common.skc_v6_daddr))
			bpf_core_read(record->bytes, sizeof(struct in6_addr),
				      &fields->__sk_common.skc_v6_daddr);
	}
	record->has_address = settings.peers;
}

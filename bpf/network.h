/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The part of a call that is not its peer's: what TCP's own figures tell of the way there. */
#pragma once

#include "bpf/connections.h"

enum {
	/* A quicker call has met no retransmission, and no network to speak of. */
	LEAST_NETWORK_CALL_NS = 300000,
	/* Linux delays an ACK this long, unless an answer can carry it. */
	DELAYED_ACK_NS = 40000000,
	DELAYED_ACK_SLACK_NS = 2000000,
	/* TCP counts in ticks, and so cannot tell a shorter delay from none. */
	LEAST_DELAY_TICKS = 3,
	LIMITED_BY_WINDOW = 1, /* in chrono_stat */
};

static __always_inline bool is_tcp(__u64 socket)
{
	return internet_protocol(socket) == PROTOCOL_TCP;
}

static __always_inline void note_socket_totals(struct connection *call, __u64 socket)
{
	call->retransmits = TCP_FIELD(socket, total_retrans);
	call->window_ticks = TCP_FIELD(socket, chrono_stat[LIMITED_BY_WINDOW]);
}

/* For the second part of a message, and later ones. */
__noinline int note_if_held_back(struct connection *connection, __u64 socket)
{
	if (!connection || !is_tcp(socket))
		return 0;

	struct tcp_sock *tcp = (void *)tcp_side(socket);
	__u32 next = BPF_CORE_READ(tcp, snd_nxt), unsent = BPF_CORE_READ(tcp, write_seq) - next;

	if (unsent && unsent < BPF_CORE_READ(tcp, mss_cache) &&
	    next != BPF_CORE_READ(tcp, snd_una) && !BPF_CORE_READ_BITFIELD_PROBED(tcp, nonagle))
		connection->held_tick = connection->held_tick ?: (__u32)bpf_jiffies64();
	return 0;
}

static __always_inline __u64 delay_of_ticks(__s32 ticks)
{
	return ticks >= LEAST_DELAY_TICKS ? ticks * settings.tick_ns : 0;
}

/* How long Nagle's algorithm held the last message back, once it has left. */
static __always_inline __u64 take_held_time(struct connection *connection, __u64 socket)
{
	__u32 held_tick = connection->held_tick;

	connection->held_tick = 0;
	return held_tick ? delay_of_ticks((__s32)(TCP_FIELD(socket, lsndtime) - held_tick)) : 0;
}

/* The smoothed time has a slow peer's delayed ACKs in it, and the least one no queue on the way. */
static __always_inline __u64 round_trip_ns(__u64 socket)
{
	struct tcp_sock *tcp = (void *)tcp_side(socket);
	__u32 least_us = BPF_CORE_READ(tcp, rtt_min.s[0].v);
	__u64 smoothed_ns = (__u64)(BPF_CORE_READ(tcp, srtt_us) >> 3) * 1000;
	__u64 least_ns = least_us == ~0U ? 0 : (__u64)least_us * 1000;
	__u64 queued_ns = time_between(DELAYED_ACK_NS + DELAYED_ACK_NS / 4, smoothed_ns);

	return queued_ns > least_ns ? queued_ns : least_ns;
}

static __always_inline __u64 take_from(__u64 *left_ns, __u64 ns)
{
	if (ns > *left_ns)
		ns = *left_ns;
	*left_ns -= ns;
	return ns;
}

/* At the first part of the reply to a call that has taken `ns`. */
__noinline int count_network(struct connection *call, __u64 socket, __u64 ns, __u64 now)
{
	struct endpoint_totals *totals = call && is_tcp(socket) ? totals_for(call) : NULL;

	if (!totals || !call)
		return 0;

	__u32 retransmits = call->retransmits, window_ticks = call->window_ticks;
	/* From the program's last send until the last of it left, perhaps not for the first time.
	 */
	__u64 since_left_ns =
		(__u64)((__u32)bpf_jiffies64() - TCP_FIELD(socket, lsndtime)) * settings.tick_ns;
	__u64 sending_ns = time_between(call->turns.exchange.opened_ns + since_left_ns, now);
	__u64 held_ns = take_held_time(call, socket);

	note_socket_totals(call, socket);
	ADD(totals->round_trip_ns, take_from(&ns, round_trip_ns(socket)));
	ADD(totals->window_ns,
	    take_from(&ns, delay_of_ticks((__s32)(call->window_ticks - window_ticks))));
	if (call->retransmits == retransmits) {
		ADD(totals->nagle_ns, take_from(&ns, held_ns));
		return 0;
	}
	ADD(totals->retransmits, call->retransmits - retransmits);
	if (sending_ns >= LEAST_DELAY_TICKS * settings.tick_ns)
		ADD(totals->retransmit_ns, take_from(&ns, sending_ns));
	return 0;
}

/* A peer that is not traced shows its own use of Nagle's algorithm only by the length of a pause.
 */
__noinline int count_pause_in_reply(struct connection *call, __u64 socket, __u64 pause_ns)
{
	struct endpoint_totals *totals = call && is_tcp(socket) ? totals_for(call) : NULL;

	if (!totals || !call || call->last_read_bytes >= TCP_FIELD(socket, mss_cache))
		return 0;
	if (pause_ns <=
	    DELAYED_ACK_NS + round_trip_ns(socket) + 2 * settings.tick_ns + DELAYED_ACK_SLACK_NS)
		ADD(totals->delayed_ack_ns, pause_ns);
	return 0;
}

/* The connection is made, has failed, or is still being tried at the end. */
__noinline int count_connect(struct connection *call, __u64 socket, __u64 now)
{
	struct endpoint_totals *totals = call && call->connecting_ns ? totals_for(call) : NULL;

	if (!totals || !call)
		return 0;

	__u64 ns = recorded_time(call->connecting_ns, now);
	bool is_for_request =
		call->for_request.socket &&
		(has_request_from(call->pid, 0, call->connecting_ns) ||
		 open_since(call->for_request.socket, call->for_request.number, call->pid) ||
		 requests_of_process(call->pid)->gave_up_ns > call->connecting_ns);

	call->connecting_ns = 0;
	note_socket_totals(call, socket);
	if (!ns)
		return 0;
	ADD(totals->connects, 1);
	ADD(totals->connect_ns, ns);
	ADD(totals->connects_retried, call->retransmits != 0);
	ADD(totals->for_requests_ns, is_for_request ? ns : 0);
	return 0;
}

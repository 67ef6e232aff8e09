/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* How an exchange ends: it is counted, goes unanswered, or turns out to be a stream. */
#pragma once

#include "bpf/shared/no_turns.h"

static inline void take_back(struct turns *turns, struct outcome *outcome)
{
	outcome->takes_back |= turns->exchange.is_counted;
	turns->exchange.is_counted = false;
}

static inline void count_up_to(struct turns *turns, __u64 ns, struct outcome *outcome)
{
	struct exchange *exchange = &turns->exchange;

	take_back(turns, outcome);
	outcome->latency_ns = time_between(exchange->opened_ns, ns) ?: 1;
	outcome->queued_ns = exchange->queued_ns;
	exchange->is_counted = true;
}

static inline void note_overlap(struct turns *turns, struct outcome *outcome)
{
	turns->has_overlapped = true;
	outcome->uncounted = UNCOUNTED_OVERLAP;
}

/* Whether more of the answer was to be expected at this time. */
static inline bool is_still_streaming(const struct turns *turns, __u64 now)
{
	const struct exchange *exchange = &turns->exchange;

	if (turns->phase != PHASE_ANSWERED || !exchange->is_counted || exchange->has_last_chunk)
		return false;
	return exchange->has_events ||
	       (exchange->pauses >= STREAM_PAUSES &&
		time_between(turns->last_ns, now) <= 2 * exchange->longest_pause_ns);
}

/* A client that acts right after the last byte was waiting for it. */
static inline bool leaves_stream(const struct turns *turns, __u64 now)
{
	__u64 since_ns = time_between(turns->last_ns, now);
	bool was_waiting = since_ns < PROMPT_NS && since_ns * 4 < turns->exchange.longest_pause_ns;

	return is_still_streaming(turns, now) &&
	       (turns->exchange.has_events || (!was_waiting && since_ns >= LEAST_PAUSE_NS));
}

static inline void end_as_stream(struct turns *turns, __u64 now, struct outcome *outcome)
{
	take_back(turns, outcome);
	outcome->stream_ns = time_between(turns->exchange.opened_ns, now) ?: 1;
	turns->phase = PHASE_IDLE;
}

/* Protocols have messages that nobody answers: a goodbye, an acknowledgement, a line for a log. */
static inline bool expected_answer(const struct turns *turns)
{
	const struct exchange *exchange = &turns->exchange;
	bool was_prompt = time_between(exchange->opened_ns, turns->closed_ns) < PROMPT_NS;

	if (exchange->is_http)
		return true;
	if (turns->has_one_way_messages || exchange->came_early)
		return false;
	if (turns->handshake > HANDSHAKE_HELLO && !has_request_after_joined_records(turns))
		return false;
	return !was_prompt || (turns->closed_by == SERVER && !turns->was_answered);
}

/* For an exchange that is owed an answer, on a connection that has been closed. */
VERIFIED_ONCE int abandon(struct turns *turns, struct outcome *outcome)
{
	if (!turns || !outcome)
		return 0;

	struct exchange *exchange = &turns->exchange;
	/* A client's reads can join HTTP's interim answer and the final one. */
	bool may_have_answer =
		!turns->is_served && exchange->is_http && turns->phase != PHASE_ASKED;
	bool is_owed = is_owed_answer(turns) && !may_have_answer;

	if (!is_owed || exchange->is_abandoned || !has_requests(turns) || !expected_answer(turns))
		return 0;
	take_back(turns, outcome);
	exchange->is_abandoned = true;
	outcome->unanswered_ns = time_between(exchange->opened_ns, turns->closed_ns) ?: 1;
	return 0;
}

/* A client that shuts its end right after asking still listens. A later one has given up. */
static inline bool has_given_up(const struct turns *turns)
{
	return turns->closed_ns && turns->closed_by == CLIENT &&
	       time_between(turns->last_ns, turns->closed_ns) >= PROMPT_NS;
}

/* One party has closed its end, or has said that it will. */
VERIFIED_ONCE int turns_close(struct turns *turns, __u32 party, __u64 now, struct outcome *outcome)
{
	if (!turns || !outcome)
		return 0;

	bool is_first = !turns->closed_ns;

	if (is_first) {
		turns->closed_ns = now;
		turns->closed_by = party;
	}
	if (party == SERVER || has_given_up(turns))
		abandon(turns, outcome);
	if (is_first && party == CLIENT && leaves_stream(turns, now))
		end_as_stream(turns, now, outcome);
	else if (is_first && turns->exchange.has_second_answer && turns->exchange.is_counted)
		note_overlap(turns, outcome);
	if (is_first && party == SERVER && turns->exchange.may_be_cut_off &&
	    turns->exchange.is_counted && time_between(turns->last_ns, now) < PROMPT_NS) {
		take_back(turns, outcome);
		outcome->uncounted = UNCOUNTED_ENCRYPTED;
	}
	return 0;
}

/* Of an exchange that is owed an answer. An interim answer stands in the totals already. */
static inline bool has_yet_to_be_counted(const struct turns *turns)
{
	return has_requests(turns) && !turns->exchange.is_abandoned && !turns->exchange.is_counted;
}

/* The recording has ended. */
VERIFIED_ONCE int turns_end(struct turns *turns, __u64 now, __u32 has_unsent,
			    struct outcome *outcome)
{
	if (!turns || !outcome || turns->closed_ns)
		return 0;
	if (is_still_streaming(turns, now) || (has_unsent && turns->exchange.is_counted))
		end_as_stream(turns, now, outcome);
	else if (turns->exchange.has_second_answer && turns->exchange.is_counted)
		note_overlap(turns, outcome);
	return 0;
}

/* The last byte of the answer has left only at this time. */
static inline void turns_extend(struct turns *turns, __u64 ns, struct outcome *outcome)
{
	if (turns->phase != PHASE_ANSWERED || !turns->exchange.is_counted || ns <= turns->last_ns)
		return;
	turns->last_ns = ns;
	count_up_to(turns, ns, outcome);
}

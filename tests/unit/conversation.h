/* A made-up connection for bpf/shared/turns.h, with the totals that its outcomes come to. */
#pragma once

#include "tests/unit/unit.h"

#include "bpf/shared/turns.h"
#include "core/util/units.h"

struct conversation {
	struct turns turns;
	uint64_t now;
	bool hides_bytes; /* as sendfile, splice and io_uring do */
	bool is_at_rest;  /* the server's thread has waited for work since its last part */
	uint64_t count, total_ns, counted_ns, upload_ns;
	uint64_t unanswered, unanswered_ns, errors, streams;
	uint64_t uncounted[UNCOUNTED_KINDS];
};

VERIFIED_ONCE int peek_part(const struct part *part, __u32 offset, struct head *head_ret)
{
	*head_ret = (struct head){};
	if (!part->source || offset >= part->bytes)
		return 0;
	head_ret->length = MIN(part->bytes - offset, (__u32)HEAD_BYTES);
	memcpy(head_ret->bytes, (const char *)part->source + offset, head_ret->length);
	return 0;
}

static inline struct conversation new_conversation(bool is_served)
{
	return (struct conversation){ .turns.is_served = is_served, .now = 100 * NS_PER_S };
}

static inline void add_outcome(struct conversation *talk, const struct outcome *outcome)
{
	if (outcome->takes_back && talk->counted_ns) {
		talk->count--;
		talk->total_ns -= talk->counted_ns;
	}
	if (outcome->takes_back || outcome->latency_ns)
		talk->counted_ns = outcome->latency_ns;
	talk->count += outcome->latency_ns != 0;
	talk->total_ns += outcome->latency_ns;
	talk->upload_ns += outcome->upload_ns;
	talk->unanswered += outcome->unanswered_ns != 0;
	talk->unanswered_ns += outcome->unanswered_ns;
	talk->errors += outcome->is_error;
	talk->streams += outcome->stream_ns != 0;
	talk->uncounted[outcome->uncounted]++;
}

static inline void move_part(struct conversation *talk, struct part part)
{
	struct outcome outcome = {};

	part.ns = part.seen_ns = talk->now;
	part.follows_rest = talk->is_at_rest;
	if (talk->hides_bytes)
		part.source = 0;
	if (wants_bytes(&talk->turns))
		peek_part(&part, 0, &part.head);
	turns_take(&talk->turns, &part, &outcome);
	add_outcome(talk, &outcome);
}

static inline void move_bytes(struct conversation *talk, enum party from, const void *bytes,
			      size_t length)
{
	move_part(talk, (struct part){ .source = (uintptr_t)bytes, .bytes = length, .from = from });
}

/* One part, some milliseconds after the last event. The text must be a literal. */
#define SAY(talk, after_ms, from, text) \
	((talk)->now += (after_ms)*NS_PER_MS, move_bytes(talk, from, text, sizeof(text) - 1))

static inline void hang_up(struct conversation *talk, uint64_t after_ms, enum party party)
{
	struct outcome outcome = {};

	talk->now += after_ms * NS_PER_MS;
	turns_close(&talk->turns, party, talk->now, &outcome);
	add_outcome(talk, &outcome);
}

static inline void end_recording(struct conversation *talk, uint64_t after_ms)
{
	struct outcome outcome = {};

	talk->now += after_ms * NS_PER_MS;
	turns_end(&talk->turns, talk->now, false, &outcome);
	add_outcome(talk, &outcome);
}

/* Turns that make user space withhold the port's figures. */
static inline uint64_t hidden_turns(const struct conversation *talk)
{
	return talk->uncounted[UNCOUNTED_HTTP2] + talk->uncounted[UNCOUNTED_OVERLAP] +
	       talk->uncounted[UNCOUNTED_ENCRYPTED];
}

#define assert_counted(talk, expected_count, expected_ms)                     \
	do {                                                                  \
		ck_assert_uint_eq(hidden_turns(talk), 0);                     \
		ck_assert_uint_eq((talk)->count, expected_count);             \
		ck_assert_uint_eq((talk)->total_ns / NS_PER_MS, expected_ms); \
	} while (0)

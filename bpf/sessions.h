/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The process behind a long wait's holder. In a database it is a session, which often holds its
 * locks while it waits for its client:
 *
 *     sleeper      |---------- row lock ----------|
 *     waker     |-------- its client --------| |--|^ commits, and wakes the sleeper
 *     client       |--------- sleep ---------|^ sends COMMIT
 *
 * A waker that was itself in line for the lock passes on what it learned of its own holder.
 */
#pragma once

#include "bpf/holders.h"

enum {
	LONGEST_BREAK_NS = 1000000
};

/* A waker that waited for something else, such as its child, has held the lock all along. */
static __always_inline bool are_of_one_kind(const struct wait_place *a, const struct wait_place *b)
{
	return a->is_lock_call == b->is_lock_call && a->is_futex == b->is_futex &&
	       !((a->evidence ^ b->evidence) & SEEN_ON_ANYTHING);
}

/* Looks at one of the waker's waits, going back in time. Returns whether to go on. */
__noinline int weigh_sessions_wait(__u32 slot, __u32 age, __u64 from_ns)
{
	struct scratch *scratch = scratch_at(slot);

	if (!scratch)
		return false;

	struct holder_search *search = &scratch->holder;
	const struct recent_wait *wait = recent_wait(&search->history, age);

	if (wait->began_ns >= search->to_ns)
		return true;
	if (wait->ended_ns <= from_ns)
		return false;
	if (wait->began_ns > from_ns)
		from_ns = wait->began_ns;

	__u64 ns = time_between(from_ns,
				wait->ended_ns < search->to_ns ? wait->ended_ns : search->to_ns);

	search->seen_ns = search->to_ns - from_ns;
	if (is_wait_for_own_client(wait->place.evidence)) {
		search->for_client_ns += ns;
		if (ns <= search->longest_for_client_ns)
			return true;
		search->longest_for_client_ns = ns;
		search->of_client.client_kind = wait->holder.kind;
		search->of_client.client_stack =
			wait->holder.kind == HOLDER_IS_STACK ? wait->holder.id : 0;
	} else if (wait->held_by.pid && are_of_one_kind(&wait->place, &search->place)) {
		search->for_others_ns += ns;
		if (ns <= search->longest_other_ns)
			return true;
		search->longest_other_ns = ns;
		search->of_other_wait = wait->held_by;
	}
	return true;
}

/* An interrupt can land on any process, so the waker must be in a call that ends such a wait. */
static __always_inline bool can_outsider_have_woken(const struct thread *sleeper)
{
	__u64 call = sleeper->waker.call;
	__u32 evidence = sleeper->place.evidence;

	if (sleeper->state != STATE_SLEEPING || evidence & SEEN_ON_NEW_WORK)
		return false;
	if (sleeper->place.is_lock_call)
		return is_lock_call(call) || call == __NR_close || call == __NR_exit_group;
	if (sleeper->place.is_futex)
		return call == __NR_futex && !futex_command_waits(sleeper->waker.operation);
	if (evidence & SEEN_ON_ROOM)
		return call == __NR_read && !sleeper->place.is_on_peer;
	return (evidence & SEEN_ON_ANYTHING) == SEEN_ON_PIPE && evidence & SEEN_REQUEST &&
	       call == __NR_write;
}

__noinline int name_outside_holder(struct thread *thread, __u32 slot)
{
	struct scratch *scratch = scratch_at(slot);

	if (!thread || !scratch || !can_outsider_have_woken(thread))
		return 0;

	struct resource_record *record = begin_resource(scratch, RESOURCE_PROCESS);

	record->pid = thread->waker.pid;
	bpf_probe_read_kernel(record->bytes, COMM_SIZE, thread->waker.name);
	announce_resource(slot);
	thread->ended_key.holder = record->id;
	thread->ended_key.holder_kind = HOLDER_IS_NOT_SAMPLED;
	if (!(thread->place.evidence & SEEN_OTHER_CLIENT) && record->pid)
		send_lead(LEAD_WAKER, record->pid, 0, 0);
	return 0;
}

/* A timer or a signal cuts a wait into pieces, of which only the last has a waker. */
__noinline int is_earlier_piece(struct thread *thread, __u32 age)
{
	if (!thread)
		return false;

	const struct recent_wait *earlier = recent_wait(&thread->history, age);
	const struct recent_wait *later = recent_wait(&thread->history, age - 1);

	return !earlier->held_by.pid && earlier->place.frames &&
	       earlier->place.frames == thread->place.frames &&
	       later->began_ns - earlier->ended_ns < earlier->queued_ns + LONGEST_BREAK_NS;
}

/* Returns the weight of the earlier pieces. */
__noinline __u64 share_with_pieces(struct thread *thread, __u32 pieces)
{
	__u64 ns = 0;

	for (__u32 age = 1; thread && age < pieces && age < RECENT_WAITS; age++) {
		struct recent_wait *piece = recent_wait(&thread->history, age);

		piece->held_by = recent_wait(&thread->history, 0)->held_by;
		ns += piece->weight_ns;
	}
	return ns;
}

static __always_inline void sum_held_by(const struct thread *thread, const struct held_by *held_by,
					__u64 ns, struct sum_key *key)
{
	struct sum sum = { .count = 1, .ns = ns, .weight_ns = held_by->waited_for_client ? ns : 0 };

	*key = thread->ended_key;
	key->flags = SUM_OF_SESSION;
	key->bucket = 0;
	key->owner = held_by->pid;
	key->resource = held_by->session;
	key->holder = held_by->client_stack;
	key->holder_kind = held_by->client_kind;
	add_to_sum(key, &sum);
}

/* For the wait that has just ended, after find_holder() has left the waker's history in the slot.
 */
__noinline int find_holders_process(struct thread *thread, __u32 slot)
{
	struct scratch *scratch = scratch_at(slot);

	if (!thread || !scratch || !settings.follows)
		return 0;
	if (thread->waker.is_outsider) {
		thread->waker.is_outsider = false;
		return name_outside_holder(thread, slot);
	}
	if (!can_have_woken(thread) ||
	    thread->ended_key.evidence & (SEEN_ON_NEW_WORK | SEEN_ON_REPLY))
		return 0;

	struct holder_search *search = &scratch->holder;
	struct held_by *held_by = &recent_wait(&thread->history, 0)->held_by;
	bool is_same_thread = search->history.serial == thread->waker.serial;
	__u32 pieces = 1;

	__builtin_memset(&search->of_client, 0, sizeof(search->of_client));
	search->seen_ns = search->for_client_ns = search->longest_for_client_ns =
		search->longest_other_ns = search->for_others_ns = 0;
	while (pieces < RECENT_WAITS && is_earlier_piece(thread, pieces))
		pieces++;

	__u64 began_ns = recent_wait(&thread->history, pieces - 1)->began_ns;

	for (__u32 age = 0;
	     is_same_thread && age < RECENT_WAITS && weigh_sessions_wait(slot, age, began_ns);
	     age++)
		;
	search->of_client.pid = thread->waker.pid;
	search->of_client.session = is_same_thread ? search->history.session : 0;
	search->of_client.waited_for_client = search->for_client_ns * 2 > search->seen_ns;
	bpf_probe_read_kernel(held_by, sizeof(*held_by),
			      search->for_others_ns * 2 > search->seen_ns ? &search->of_other_wait
									  : &search->of_client);
	if (held_by->pid == thread->pid && !held_by->session)
		return 0;
	sum_held_by(thread, held_by,
		    thread->ended_wait.weight_ns + share_with_pieces(thread, pieces), &search->key);
	if (held_by->waited_for_client && !held_by->client_kind &&
	    !(thread->ended_key.evidence & SEEN_OTHER_CLIENT) &&
	    thread->ended_key.evidence & SEEN_REQUESTS_OPEN && !was_sent(held_by->session)) {
		mark_sent(held_by->session);
		send_lead(LEAD_SESSION, held_by->pid, 0, held_by->session);
	}
	return 0;
}

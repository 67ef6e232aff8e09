/*
 * A recording in steps, for whoever wants more than one profile of it:
 *
 *     start, run, cut, next_interval, run, cut, next_interval, ... run, end, free
 *
 * A profile can be taken after the end, or by a child that is forked after a cut.
 */
#pragma once

#include "collect/collect.h"

struct recorder;

/* It copies the options, but not what they point to. */
struct recorder *recorder_start(const struct collect_options *options,
				const struct listener *listener, struct error *error);
void recorder_free(struct recorder *recorder);

/* Of the current interval, by the monotonic clock and in Unix time. */
uint64_t recorder_start_ns(const struct recorder *recorder);
uint64_t recorder_unix_start_ns(const struct recorder *recorder);

/* Of a monotonic time. It follows the clock if that was set, and else keeps intervals end to end.
 */
uint64_t recorder_unix_time(const struct recorder *recorder, uint64_t ns);

/* See session_run(). */
const char *recorder_run(struct recorder *recorder, uint64_t until_ns, int fd);
bool recorder_end(struct recorder *recorder, const char *ended_by, uint64_t end_ns,
		  struct error *error);

/* Only BPF can. */
bool recorder_can_cut(const struct recorder *recorder);
bool recorder_cut(struct recorder *recorder, uint64_t end_ns, struct error *error);
void recorder_next_interval(struct recorder *recorder);
/* Whether a name, a cgroup or a container of the options now stands for something else. */
bool recorder_has_other_targets(const struct recorder *recorder);

/* A forked child calls this first, for each recorder that its parent goes on with, and frees none.
 */
void recorder_leave(struct recorder *recorder);
struct profile *recorder_take_profile(struct recorder *recorder,
				      struct collect_outcome *outcome_ret, struct error *error);

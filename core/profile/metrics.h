/*
 * Several metrics in one profile. One of them has the plain lines. Each of the others is a profile
 * of its own, kept in details that carry their stacks.
 */
#pragma once

#include "core/profile/profile.h"

enum {
	MAX_METRICS = 1000,
};

/* What a stack's leaf says of its events, such as `socket` for [socket]. May be empty. */
struct slice metric_kind(const struct profile *metric, uint32_t node);

/* The samples on the CPU and at sends, and what is known of followed processes. They are part of
 * the account. */
bool is_default_metric(const char *name);
/* Whether it has any others. */
bool has_chosen_metrics(const struct profile *profile);

/* The one kind of task that release 0.2 knew. Its plural was the name of the metric. */
#define FIRST_TASK_NOUN "goroutine"

/* The name that a metric has today, for one from a file or from the user. */
const char *metric_current_name(const char *name);
/* Whether it is that of the targets' tasks, or of the followed processes'. */
bool is_task_metric(const char *name);
/* What one of the targets' tasks is called. The profile is theirs, or has them as a metric. */
const char *task_noun(const struct profile *profile);

/* Finds or adds. */
struct profile *metric_profile(struct profile *profile, const char *name);
/* NULL if there is none among the others. */
struct profile *metric_find(const struct profile *profile, const char *name);

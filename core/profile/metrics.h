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

/* The samples on the CPU, and what is known of followed processes. They are part of the account. */
bool is_default_metric(const char *name);
/* Whether it has any others. */
bool has_chosen_metrics(const struct profile *profile);

/* Finds or adds. */
struct profile *metric_profile(struct profile *profile, const char *name);
/* NULL if there is none among the others. */
struct profile *metric_find(const struct profile *profile, const char *name);

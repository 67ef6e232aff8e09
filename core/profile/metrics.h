/*
 * Several measures in one profile. One of them has the plain lines. Each of the others is a profile
 * of its own, kept in details that carry their stacks.
 */
#pragma once

#include "core/formats/write_folded.h"

enum {
	MAX_METRICS = 1000,
};

/* What a stack's leaf says of its events, such as `socket` for [socket]. May be empty. */
struct slice metric_kind(const struct profile *metric, uint32_t node);

/* The name of what a profile measures. */
const char *metric_name(const struct profile *profile);

/* Finds or adds. */
struct profile *metric_profile(struct profile *profile, const char *name);
/* NULL if there is none among the others. */
struct profile *metric_find(const struct profile *profile, const char *name);

/* Makes the named metric the one with the plain lines, and the present one another. */
bool metric_select(struct profile **profile, const char *name, struct error *error);

bool is_metric_detail(const json_t *object);
bool metrics_add_detail(struct profile *profile, enum side_index side, const json_t *object,
			struct error *error);

/*
 * Adds the JSON text of the other metrics. If that would take more than `room` bytes, their
 * thinnest stacks are merged; totals stay exact.
 */
void metrics_list_details(const struct profile *profile, enum side_index side, size_t room,
			  struct lines *lines);

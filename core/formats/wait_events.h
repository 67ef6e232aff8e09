/* Wait events in a file: details of type `waits`, each for one stack and one thread. */
#pragma once

#include "core/formats/details.h"

/* Adds those of a `waits` detail. */
void wait_events_from_json(const json_t *object, struct wait_stats *stats);

/*
 * Adds the JSON text of those of the wanted stacks; `wanted` may be NULL. If that would take more
 * than `room` bytes, the shortest are left out, and a detail says so. `metric` is NULL for the
 * profile that has the plain lines.
 */
void wait_events_list_details(const struct details *details, const bool *wanted, size_t room,
			      const char *metric, struct lines *lines);
void list_wait_event_details(const struct detail_output *output);
/* The length below which it would leave them out, or 0. */
uint64_t wait_events_floor(const struct details *details, const bool *wanted, size_t room);

/* The least length that leaves at most `kept` of these lengths. Reorders them. */
uint64_t floor_that_keeps(uint64_t *lengths, size_t count, size_t kept);

/* From the events that were asked for to the meters that measure them. */
#pragma once

#include <linux/perf_event.h>

#include "bpf/shared/metric_kinds.h"
#include "collect/collect.h"

enum meter_unit {
	UNIT_EVENTS,
	UNIT_BYTES,
	UNIT_TIME,
};

struct meter_spec {
	const char *name;  /* the metric's; NULL while the meter is off */
	const char *group; /* metrics of one group share a section of the report */
	enum meter_unit unit;
	const char *noun;	  /* what UNIT_EVENTS counts */
	const char *const *parts; /* their names, or NULL */
	bool machine_wide;
};

/* A perf event that feeds a meter. */
struct probe {
	const char *name;
	struct perf_event_attr event;
	union probe_cookie cookie;
};

/* A zeroed plan measures nothing. */
struct event_plan {
	struct meter_spec meters[MAX_METERS];
	uint8_t syscall_meters[MAX_SYSCALLS];
	LIST(struct probe) probes;
	struct names strings;
	unsigned named_meters, pairs;
};

/* Warns of each event that it cannot measure, and fails if that leaves none. */
bool event_plan_make(struct event_plan *plan, const struct collect_options *options,
		     const struct listener *listener, struct error *error);
void event_plan_free(struct event_plan *plan);

/* The number of a meter's parts, and the name of each, which is NULL if it has none. */
unsigned meter_part_count(enum meter meter);
const char *meter_part_name(const struct event_plan *plan, enum meter meter, unsigned part);

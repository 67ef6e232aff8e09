/* From the events that were asked for to the metrics that measure them. */
#pragma once

#include <linux/perf_event.h>

#include "bpf/shared/metric_kinds.h"
#include "collect/collect.h"

enum metric_unit {
	UNIT_EVENTS,
	UNIT_BYTES,
	UNIT_TIME,
};

struct metric_spec {
	const char *name;  /* the metric's; NULL while the metric is off */
	const char *group; /* metrics of one group share a section of the report */
	enum metric_unit unit;
	const char *noun;	  /* what UNIT_EVENTS counts */
	const char *const *parts; /* their names, or NULL */
	bool machine_wide;
};

/* A perf event that feeds a metric. */
struct probe {
	const char *name;
	struct perf_event_attr event;
	union probe_cookie cookie;
};

/* A zeroed plan measures nothing. */
struct event_plan {
	struct metric_spec metrics[MAX_EVENT_METRICS];
	uint8_t syscall_metrics[MAX_SYSCALLS];
	LIST(struct probe) probes;
	struct names strings;
	unsigned named_metrics, pairs;
};

/* Warns of each event that it cannot measure, and fails if that leaves none. */
bool event_plan_make(struct event_plan *plan, const struct collect_options *options,
		     const struct listener *listener, struct error *error);
void event_plan_free(struct event_plan *plan);

/* The number of a metric's parts, and the name of each, which is NULL if it has none. */
unsigned metric_part_count(enum metric metric);
const char *metric_part_name(const struct event_plan *plan, enum metric metric, unsigned part);

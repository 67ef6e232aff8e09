#include "collect/events/plan.h"

#include <fnmatch.h>

#include "collect/events/catalog.h"
#include "collect/events/requests.h"
#include "collect/events/syscalls.h"

#define PARTS(...)                              \
	.parts = (const char *const[MAX_PARTS]) \
	{                                       \
		__VA_ARGS__                     \
	}
#define FUTEX_PARTS PARTS("wait", "wake")
#define FILE_PARTS                                                                                 \
	PARTS("file", "socket", "pipe", "other", "file, failed", "socket, failed", "pipe, failed", \
	      "other, failed")
#define BLOCK_PARTS PARTS("read", "write", "flush", "other")
#define FAULT_PARTS PARTS("anonymous", "file")
#define RECLAIM_PARTS PARTS("direct", "cgroup limit")

static const struct meter_spec fixed_meters[FIRST_NAMED_METER] = {
	[METER_FUTEX_TIME] = { "futex-time", "futex", UNIT_TIME, FUTEX_PARTS },
	[METER_FUTEX_CALLS] = { "futex-calls", "futex", UNIT_EVENTS, "calls", FUTEX_PARTS },
	[METER_SYNC_TIME] = { "sync-time", "sync", UNIT_TIME },
	[METER_SYNC_CALLS] = { "sync-calls", "sync", UNIT_EVENTS, "calls" },
	[METER_SYSCALL_TIME] = { "syscall-time", "syscall", UNIT_TIME },
	[METER_SYSCALL_CALLS] = { "syscall-calls", "syscall", UNIT_EVENTS, "calls" },
	[METER_READ_BYTES] = { "read-bytes", "read", UNIT_BYTES, FILE_PARTS },
	[METER_READ_CALLS] = { "read-calls", "read", UNIT_EVENTS, "calls", FILE_PARTS },
	[METER_WRITE_BYTES] = { "write-bytes", "write", UNIT_BYTES, FILE_PARTS },
	[METER_WRITE_CALLS] = { "write-calls", "write", UNIT_EVENTS, "calls", FILE_PARTS },
	[METER_RECLAIM_TIME] = { "reclaim-time", "reclaim", UNIT_TIME, RECLAIM_PARTS },
	[METER_RECLAIMS] = { "direct-reclaims", "reclaim", UNIT_EVENTS, "reclaims", RECLAIM_PARTS },
	[METER_BLOCK_BYTES] = { "block-bytes", "block", UNIT_BYTES, BLOCK_PARTS },
	[METER_BLOCK_TIME] = { "block-time", "block", UNIT_TIME, BLOCK_PARTS },
	[METER_SWITCHES] = { "switches", "switch", UNIT_EVENTS, "switches",
			     PARTS("voluntary", "involuntary") },
	[METER_MAJOR_FAULTS] = { "major-faults", "fault", UNIT_EVENTS, "faults", FAULT_PARTS },
	[METER_MINOR_FAULTS] = { "minor-faults", "fault", UNIT_EVENTS, "faults", FAULT_PARTS },
	[METER_FAULT_TIME] = { "fault-time", "fault", UNIT_TIME, FAULT_PARTS },
};

/* The first rule that matches a system call's name. */
static const struct {
	const char *patterns;
	enum meter meter;
} syscall_rules[] = {
	{ "futex*", METER_FUTEX_TIME },
	{ "fsync fdatasync sync_file_range syncfs msync sync", METER_SYNC_TIME },
	{ "read readv pread64 preadv preadv2", METER_READ_BYTES },
	{ "write writev pwrite64 pwritev pwritev2", METER_WRITE_BYTES },
	{ "*", METER_SYSCALL_TIME },
};

/* Two tracepoints with these endings time what lies between them. */
static const char *const pair_endings[][2] = {
	{ "_begin", "_end" }, { "_start", "_end" }, { "_enter", "_exit" }, { "_entry", "_exit" }
};

/* These run in kernel threads, not in the program whose pages they are. */
static const char machine_wide_events[] = "writeback:* vmscan:mm_vmscan_kswapd_*";

struct planning {
	struct event_plan *plan;
	const struct listener *listener;
	struct catalog catalog;
	struct names chosen;
	struct table placed; /* those of the chosen that have a meter */
	size_t left_out;
};

static void planning_free(struct planning *planning)
{
	catalog_close(&planning->catalog);
	names_free(&planning->chosen);
	table_free(&planning->placed);
}

void event_plan_free(struct event_plan *plan)
{
	free(plan->probes.at);
	names_free(&plan->strings);
}

static bool plan_is_empty(const struct event_plan *plan)
{
	for (enum meter meter = 0; meter < MAX_METERS; meter++)
		if (plan->meters[meter].name)
			return false;
	return true;
}

unsigned meter_part_count(enum meter meter)
{
	return parts_are_syscalls(meter) ? MAX_SYSCALLS : MAX_PARTS;
}

const char *meter_part_name(const struct event_plan *plan, enum meter meter, unsigned part)
{
	if (parts_are_syscalls(meter))
		return syscall_name(part);
	return plan->meters[meter].parts && part < MAX_PARTS ? plan->meters[meter].parts[part]
							     : NULL;
}

static const char *keep_string(struct event_plan *plan, const char *stem, const char *ending)
{
	AUTO_FREE char *string = format_string("%s%s", stem, ending);
	uint32_t number = names_add(&plan->strings, slice_of(string));
	return names_text(&plan->strings, number);
}

static void switch_on(struct event_plan *plan, enum meter first, enum meter last)
{
	for (enum meter meter = first; meter <= last; meter++)
		plan->meters[meter] = fixed_meters[meter];
}

static bool add_probe(struct planning *planning, const char *name, union probe_cookie cookie)
{
	struct probe probe = { keep_string(planning->plan, name, ""), .cookie = cookie };
	if (!catalog_describe(&planning->catalog, name, &probe.event))
		return false;
	list_add(&planning->plan->probes, probe);
	return true;
}

static bool add_pair(struct planning *planning, const char *stem, const char *const endings[2],
		     enum meter meter, unsigned part)
{
	AUTO_FREE char *begin = format_string("%s%s", stem, endings[0]);
	AUTO_FREE char *end = format_string("%s%s", stem, endings[1]);
	union probe_cookie first = { .role = PROBE_BEGIN, meter, part, planning->plan->pairs++ };
	union probe_cookie second = first;

	second.role = PROBE_END;
	table_set(&planning->placed, names_find(&planning->chosen, slice_of(begin)), true);
	table_set(&planning->placed, names_find(&planning->chosen, slice_of(end)), true);
	return add_probe(planning, begin, first) && add_probe(planning, end, second);
}

/* Either end of a call measures all of it. */
static bool place_syscall(struct event_plan *plan, const char *name)
{
	if (!slice_matches(slice_of(name), "syscalls:sys_enter_* syscalls:sys_exit_*"))
		return false;
	const char *call = strchr(name + strlen("syscalls:sys_"), '_') + 1;
	int number = syscall_number(call);
	size_t rule = 0;

	if (number < 0)
		return false;
	while (!slice_matches(slice_of(call), syscall_rules[rule].patterns))
		rule++;
	plan->syscall_meters[number] = syscall_rules[rule].meter;
	switch_on(plan, syscall_rules[rule].meter, syscall_rules[rule].meter + 1);
	return true;
}

static void place_faults(struct planning *planning)
{
	if (planning->plan->meters[METER_FAULT_TIME].name)
		return;
	switch_on(planning->plan, METER_MAJOR_FAULTS, METER_FAULT_TIME);
	add_probe(planning, "page-faults",
		  (union probe_cookie){ .role = PROBE_FAULT_BEGIN, METER_FAULT_TIME });
	add_probe(planning, "major-faults",
		  (union probe_cookie){ .role = PROBE_FAULT_END, METER_MAJOR_FAULTS });
	add_probe(planning, "minor-faults",
		  (union probe_cookie){ .role = PROBE_FAULT_END, METER_MINOR_FAULTS });
}

/* A container's limit has tracepoints of its own, and stalls the program just the same. */
static void place_reclaim(struct planning *planning)
{
	if (planning->plan->meters[METER_RECLAIM_TIME].name)
		return;
	switch_on(planning->plan, METER_RECLAIM_TIME, METER_RECLAIMS);
	add_pair(planning, "vmscan:mm_vmscan_direct_reclaim", pair_endings[0], METER_RECLAIM_TIME,
		 PART_DIRECT_RECLAIM);
	add_pair(planning, "vmscan:mm_vmscan_memcg_reclaim", pair_endings[0], METER_RECLAIM_TIME,
		 PART_CGROUP_RECLAIM);
}

/* Returns whether the event is one of those that have fixed meters. */
static bool place_known(struct planning *planning, struct slice name)
{
	if (slice_matches(name, "block:block_rq_issue block:block_rq_complete"))
		switch_on(planning->plan, METER_BLOCK_BYTES, METER_BLOCK_TIME);
	else if (slice_matches(name, "sched:sched_switch context-switches cs"))
		switch_on(planning->plan, METER_SWITCHES, METER_SWITCHES);
	else if (slice_matches(name, "page-faults faults major-faults minor-faults"))
		place_faults(planning);
	else if (slice_matches(
			 name,
			 "vmscan:mm_vmscan_direct_reclaim_* vmscan:mm_vmscan_memcg_reclaim_*"))
		place_reclaim(planning);
	else
		return place_syscall(planning->plan, name.at);
	return true;
}

static enum meter add_meter(struct event_plan *plan, struct meter_spec spec)
{
	plan->meters[FIRST_NAMED_METER + plan->named_meters] = spec;
	return FIRST_NAMED_METER + plan->named_meters++;
}

static bool has_room(const struct event_plan *plan, unsigned meters)
{
	return FIRST_NAMED_METER + plan->named_meters + meters <= MAX_METERS;
}

static void place_pair(struct planning *planning, const char *name, const char *const endings[2])
{
	struct event_plan *plan = planning->plan;
	if (!ends_with(name, endings[0]) || slice_matches(slice_of(name), machine_wide_events))
		return;
	AUTO_FREE char *stem =
		format_string("%.*s", (int)(strlen(name) - strlen(endings[0])), name);
	AUTO_FREE char *end = format_string("%s%s", stem, endings[1]);
	if (!names_find(&planning->chosen, slice_of(end)) || plan->pairs == MAX_PAIRS ||
	    !has_room(plan, 2))
		return;

	const char *group = keep_string(plan, stem, "");
	enum meter time = add_meter(
		plan, (struct meter_spec){ keep_string(plan, stem, "-time"), group, UNIT_TIME });
	add_meter(plan, (struct meter_spec){ keep_string(plan, stem, "-calls"), group, UNIT_EVENTS,
					     "calls" });
	add_pair(planning, stem, endings, time, 0);
}

static void place_single(struct planning *planning, const char *name)
{
	struct event_plan *plan = planning->plan;
	const char *kept = keep_string(plan, name, "");
	bool is_clock = ends_with(name, "-clock");
	struct meter_spec spec = { kept, kept, is_clock ? UNIT_TIME : UNIT_EVENTS, "events",
				   .machine_wide =
					   slice_matches(slice_of(name), machine_wide_events) };
	union probe_cookie cookie = { .role = is_clock		  ? PROBE_CLOCK
					      : spec.machine_wide ? PROBE_COUNT_MACHINE
								  : PROBE_COUNT,
				      FIRST_NAMED_METER + plan->named_meters };

	if (!strcmp(name, "vmscan:mm_vmscan_kswapd_wake"))
		spec = (struct meter_spec){ "kswapd-wakes", "reclaim", UNIT_EVENTS, "wakes",
					    .machine_wide = true };
	if (!has_room(plan, 1))
		planning->left_out++;
	else if (add_probe(planning, name, cookie))
		add_meter(plan, spec);
	else
		note(planning->listener, NOTE_WARNING, "%s has no id in tracefs, so it is left out",
		     name);
}

static void place_chosen(struct planning *planning)
{
	const struct names *chosen = &planning->chosen;

	for (size_t i = 1; i < names_limit(chosen); i++)
		if (place_known(planning, names_slice(chosen, i)))
			table_set(&planning->placed, i, true);
	for (size_t i = 1; i < names_limit(chosen); i++)
		for (size_t j = 0; j < ARRAY_SIZE(pair_endings) && !table_get(&planning->placed, i);
		     j++)
			place_pair(planning, names_text(chosen, i), pair_endings[j]);
	for (size_t i = 1; i < names_limit(chosen); i++)
		if (!table_get(&planning->placed, i))
			place_single(planning, names_text(chosen, i));
	if (planning->left_out)
		note(planning->listener, NOTE_WARNING,
		     "%s left out: a recording holds %d beyond the presets' own; choose fewer",
		     format_counted(planning->left_out, "event").text,
		     MAX_METERS - FIRST_NAMED_METER);
}

static void choose(struct planning *planning, const struct event_request *request)
{
	const struct catalog *catalog = &planning->catalog;
	bool found = false;

	for (size_t i = 1; i < names_limit(&catalog->names); i++) {
		if (!fnmatch(request->pattern, names_text(&catalog->names, i), 0)) {
			names_add(&planning->chosen, names_slice(&catalog->names, i));
			found = true;
		}
	}
	if (!found && catalog->tracefs_fd < 0 && strchr(request->pattern, ':'))
		note(planning->listener, NOTE_WARNING,
		     "%s: '%.200s' needs tracefs, so it is left out; `offcpu-flame doctor` has the mend",
		     request->origin, request->pattern);
	else if (!found)
		note(planning->listener, NOTE_WARNING,
		     "%s: this kernel has no event '%.200s', so it is left out; the nearest is %s",
		     request->origin, request->pattern, catalog_nearest(catalog, request->pattern));
}

bool event_plan_make(struct event_plan *plan, const struct collect_options *options,
		     const struct listener *listener, struct error *error)
{
	CLEANUP(event_requests_free) struct event_requests requests = {};

	if (!collects_events(options))
		return true;
	list_for_each(name, &options->event_lists)
		if (!event_requests_load(&requests, *name, error))
			return false;
	list_for_each(event, &options->events)
		event_requests_parse(&requests, *event, "-e", false);

	CLEANUP(planning_free) struct planning planning = { plan, listener };
	catalog_open(&planning.catalog);
	list_for_each(request, &requests)
		choose(&planning, request);
	place_chosen(&planning);
	return !plan_is_empty(plan) ||
	       fail(error,
		    "there is no usable event among those given; `offcpu-flame --events list` describes the presets");
}

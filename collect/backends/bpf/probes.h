/* Attaching the programs that feed the metrics. */
#pragma once

#include "bpf/shared/records.h"
#include "collect/events/plan.h"

struct bpf_program;
struct offcpu_bpf;

struct probe_links {
	struct bpf_link **at;
	size_t count, capacity;
};

/* Before the load: chooses the programs, and sizes their maps. */
void probes_configure(struct offcpu_bpf *bpf, const struct event_plan *plan);

/* After it. A metric whose event the kernel refuses is switched off, with a warning. */
void probes_attach(struct probe_links *links, struct offcpu_bpf *bpf, struct event_plan *plan,
		   const struct listener *listener);
void probes_detach(struct probe_links *links);

/* Attaches a program to one event, on every CPU. Returns 0 or an errno. */
int probes_attach_event(struct probe_links *links, struct bpf_program *program,
			const struct perf_event_attr *event, uint64_t cookie);

/* Summed over the CPUs. */
struct state_total probes_total(const struct offcpu_bpf *bpf, enum metric metric, unsigned part);

/* Events that a program missed because it was running already on that CPU. */
uint64_t probes_missed(const struct offcpu_bpf *bpf);

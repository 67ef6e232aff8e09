/* A way of recording: it fills the raw profile between a start and an end. */
#pragma once

#include "collect/build/facts.h"
#include "collect/events/plan.h"
#include "collect/raw/raw_profile.h"
#include "collect/targets/targets.h"

/* All of it outlives the back end. */
struct backend_input {
	const struct collect_options *options;
	const struct targets *targets;
	const struct listener *listener;
	struct raw_profile *raw;
	struct event_plan *plan;  /* the back end switches off the metrics that it cannot feed */
	bool *is_unsupported_ret; /* optional: set by an `open` that this kernel cannot serve */
};

struct progress {
	int fd;		  /* call `work` again when this is readable, or */
	uint64_t next_ns; /* at this time */
	bool has_threads; /* that are traced and alive */
};

struct backend {
	/* Gets ready, with a launched command still held back. Returns the back end's own state. */
	void *(*open)(const struct backend_input *backend_input, struct error *error);
	/* The end is UINT64_MAX while it is not known. */
	void (*start)(void *state, uint64_t start_ns, uint64_t end_ns);
	struct progress (*work)(void *state);
	bool (*finish)(void *state, uint64_t end_ns, struct error *error);
	/* Adds what it knows to the detail of type `recording`. */
	void (*describe)(void *state, const struct recording_facts *facts,
			 struct recording *recording, struct collect_outcome *outcome);
	void (*close)(void *state);

	/*
	 * Optional, for recording in intervals. `cut` is a `finish` after which tracing goes on. A
	 * forked child calls `leave` and may then `describe`, while its parent calls
	 * `next_interval`.
	 */
	bool (*cut)(void *state, uint64_t end_ns, struct error *error);
	void (*leave)(void *state);
	void (*next_interval)(void *state);

	/* For the live view, which needs BPF. The first lists the open waits in the raw profile. */
	bool (*list_open_waits)(void *state, uint64_t threshold_ns, uint64_t *lost_ret,
				struct error *error);
	void (*start_over)(void *state); /* once the raw profile have been emptied */
};

extern const struct backend bpf_backend, perf_backend, proc_backend;
extern const struct backend *const backends[BACKEND_COUNT];

/* Opens the one that was asked for, or else the first that works. Returns its state. */
void *backend_open(const struct backend_input *backend_input, enum backend_kind *kind_ret,
		   struct error *error);

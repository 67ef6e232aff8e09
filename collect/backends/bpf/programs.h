/* Loading the kernel programs, and all traffic with their maps. */
#pragma once

#include "bpf/shared/step.h"
#include "collect/backends/backend.h"
#include "collect/backends/bpf/endpoints.h"

struct programs;

/* Tries each hook that the options allow, and leaves the programs attached, with no thread adopted
 * yet. */
struct programs *programs_load(const struct backend_input *backend_input, struct error *error);
void programs_free(struct programs *programs);
void programs_detach(struct programs *programs);

enum hook programs_hook(const struct programs *programs);
int programs_ring_fd(const struct programs *programs);
unsigned programs_slot_count(const struct programs *programs);
volatile struct control *programs_control(struct programs *programs);
const volatile struct thread_counts *programs_thread_counts(const struct programs *programs);
/* What the two samplers of waits have done up to a time, as if they were one. */
struct sampler programs_sampler(const struct programs *programs, uint64_t end_ns);
/* A new program's first stacks are dear, and must not use up the budget of the others. */
void programs_allow_learning(struct programs *programs);

struct cpu_counters {
	struct counters *at;
	size_t count, capacity;
};

void programs_cpu_counters(const struct programs *programs, struct cpu_counters *cpus_ret);
/* Summed over the CPUs. */
struct counters programs_counters(const struct programs *programs);
struct state_total programs_metric_total(const struct programs *programs, enum metric metric,
					 unsigned part);
uint64_t programs_missed_events(const struct programs *programs);

/* Whether the socket tracepoints feed the evidence, rather than the exits of system calls. */
bool programs_hook_sockets(const struct programs *programs);

/* Counts the streams that go on, and what was closed unseen. The programs must be detached. */
void programs_end_connections(struct programs *programs);
/* For the end of an interval, once the control has its time. */
void programs_cut_connections(struct programs *programs);
/* Forgets what the samplers of waits have done so far. */
void programs_reset_samplers(struct programs *programs);
/* Whether the process is a target, or is followed. */
bool programs_trace(const struct programs *programs, uint32_t pid);
/* Rises with each thread that is traced. */
uint32_t programs_thread_serial(const struct programs *programs);
size_t programs_endpoint_count(const struct programs *programs);
volatile struct endpoint_record *programs_endpoints(struct programs *programs);
struct live_traffic programs_live_traffic(const struct programs *programs);
/* Sets each endpoint's `overdue_ns`, and counts the requests that have newly become overdue. */
void programs_find_overdue(struct programs *programs);
/* See read_endpoints(). */
void programs_read_endpoints(const struct programs *programs, struct endpoint_reader *reader,
			     struct raw_endpoints *endpoints);

/* For struct unwinder, whose context is the programs. */
void programs_cache_rule(void *cache_context, const struct code_key *key, const struct rule *rule);
size_t programs_rule_count(const struct programs *programs);

/* The context is the programs. */
void programs_share_runtime(void *share_context, uint32_t pid, const struct runtime_config *config);

/* Has the kernel describe each stack anew, the next time that it sees it. */
void programs_start_over(struct programs *programs);

enum iterator {
	ITERATOR_ADOPT,
	ITERATOR_FINISH,
	ITERATOR_OPEN_WAITS,
	ITERATOR_DESCRIPTORS,
	ITERATOR_SOCKET_ENDS,
	ITERATOR_POLL,
	ITERATOR_CUT,
	ITERATOR_COUNT,
};

/* Replaces the text with what the iterator wrote. */
bool programs_iterate(struct programs *programs, enum iterator iterator, struct text *output_ret,
		      struct error *error);

/* None stands for all. */
struct some_threads {
	const uint32_t *tids;
	size_t count;
};

/* Likewise, for the iterator that describes waiting threads. */
bool programs_peek(struct programs *programs, struct some_threads threads, struct text *output_ret,
		   struct error *error);

typedef void sum_fn(void *context, const struct sum_key *key, const struct sum *sum);

/*
 * Empties the map of sums that is at rest, and has the kernel fill that one next. Calls must be
 * some milliseconds apart while the programs are attached, so that none still writes to it.
 */
void programs_drain_sums(struct programs *programs, sum_fn *take, void *context);

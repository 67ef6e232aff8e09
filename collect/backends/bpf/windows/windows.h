/* Keeps the hooks within the budget: see bpf/shared/windows.h. */
#pragma once

#include "collect/backends/bpf/ring_reader.h"
#include "collect/backends/bpf/windows/attacher.h"
#include "collect/backends/bpf/windows/exchanges.h"
#include "collect/backends/bpf/windows/meter.h"

/* What a recording says of its windows. */
struct window_facts {
	uint64_t samples, sampled_exchanges, stall_windows;
	uint64_t active_ns, gaps_ns;
	uint64_t longest_poll_interval_ns, long_waits_missed;
};

struct windows {
	struct ring_reader *ring_reader;
	const struct listener *listener;
	struct attacher attacher;
	struct meter meter;
	struct budget budget; /* a share of 0 keeps the hooks attached */
	uint64_t next_ns, polled_ns, gap_began_ns;
	uint64_t own_ns; /* not yet paid */
	double marks_left;

	struct round round;
	unsigned period, sample_period; /* within it; the second is where its sample begins */
	unsigned short random[3];
	unsigned weight;		       /* of the sample under way */
	double period_cost_ns, window_cost_ns; /* see budget_round() */
	double cost_of_ends_ns;		       /* since a window last opened */
	unsigned periods_after_sample;
	int64_t sampler_debts_ns[2];		      /* as the last sample left them */
	uint64_t sampled_exchanges, sampled_switches; /* in all the samples that were taken */
	bool has_rich_samples;
	bool has_sample_to_take, is_for_stall;
	unsigned cheap_periods;

	struct activity time;
	LIST(struct exchange_estimate) estimates; /* by endpoint */
	struct window_facts facts;
};

/* Set the meter going first. */
void windows_start(struct windows *windows, struct ring_reader *ring_reader,
		   const struct backend_input *input);
void windows_free(struct windows *windows);

/* Returns when it next has work. */
uint64_t windows_work(struct windows *windows);
/* Leaves the hooks attached, and all threads and connections with them. */
void windows_end(struct windows *windows);

/* At the end of an interval: the same for the moment, and then a fresh set of facts. */
void windows_cut(struct windows *windows);
void windows_start_over(struct windows *windows);

/* An endpoint_estimate_fn, whose context is the windows. */
void windows_add_estimate(void *context, uint32_t endpoint, struct endpoint_totals *totals);
/* For how many exchanges one in a sample stands. */
double windows_exchange_weight(const struct windows *windows);
void windows_describe(const struct windows *windows, struct recording *recording);

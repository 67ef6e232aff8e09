/* Recording: from a choice of targets to a profile. */
#pragma once

#include "bpf/shared/records.h"
#include "collect/os/files.h"
#include "collect/symbols/style.h"
#include "core/profile/profile.h"

enum hook {
	HOOK_AUTOMATIC,
	HOOK_RESUME_TRACEPOINT,
	HOOK_KPROBE,
	HOOK_SWITCH_OUT,
	HOOK_COUNT,
};

extern const char *const hook_names[HOOK_COUNT];

enum backend_kind {
	BACKEND_AUTOMATIC, /* the first of the others that is permitted */
	BACKEND_BPF,
	BACKEND_PERF,
	BACKEND_PROC,
	BACKEND_COUNT,
};

extern const char *const backend_names[BACKEND_COUNT];

struct state_filter {
	uint32_t states; /* a bit for each of the collector's states */
	uint32_t kernel_mask;
	const char *spelled; /* NULL keeps every state */
};

/* Takes bcc's bit mask, or names such as "D" and "S,R". The text must outlive the filter. */
bool state_filter_parse(const char *text, struct state_filter *filter_ret);

#define DEFAULT_BUDGET 0.01
#define NO_BUDGET (-1.0)

struct collect_options {
	struct ids pids, tids;
	LIST(const char *) names;
	const char *cgroup, *container;
	bool everything, user_threads, kernel_threads;
	char *const *command; /* NULL-terminated, or NULL */
	const char *command_user;
	bool command_output_to_stderr;
	bool command_is_detached; /* from the terminal, which a view needs for itself */
	bool no_children, no_follow;
	bool outlives_targets; /* as bcc: a missing target is no error, and an exit no end */

	const char *label;
	bool has_intervals;
	/* Only for one interval of many: when to start, by both clocks. */
	uint64_t start_ns, unix_start_ns;
	bool follows_interval; /* so a target that is missing has just exited */
	uint64_t *late_ns;     /* tells it by how much the start was missed */
	uint64_t duration_ns;  /* 0 for no limit */
	int stop_fd;	       /* a signalfd that ends the recording */

	uint64_t min_ns, max_ns; /* a max_ns of 0 is no limit */
	struct state_filter state;
	bool user_only, kernel_only;
	bool exact;
	double budget;	       /* as a share; 0 for the default, or NO_BUDGET */
	bool without_evidence; /* for an output that judges nothing */
	bool per_thread;
	bool wakers, peers, timeline, wall, jit_map;
	bool live; /* for `top`: stalls as they happen, in the place of sums */
	uint64_t threshold_ns;
	const char *worker_prefix;
	LIST(const char *) event_lists, events; /* presets and files; single events */
	const char *metric; /* to be drawn, so it must be among those recorded */
	bool summary;	    /* totals only, with no stacks */
	struct frame_style style;
	enum backend_kind backend;
	enum hook hook;
	bool stats;
	const char *stats_folder;

	void (*on_start)(const struct collect_options *options); /* optional */
};

void collect_options_free(struct collect_options *options);

static inline bool collects_whole_system(const struct collect_options *options)
{
	return options->everything || options->user_threads || options->kernel_threads;
}

static inline bool collects_events(const struct collect_options *options)
{
	return options->event_lists.count || options->events.count;
}

/* Whoever narrows the targets down wants no others, and the whole system leaves none. */
static inline bool follows_others(const struct collect_options *options)
{
	bool is_narrowed = options->no_follow || options->no_children || options->tids.count;
	bool has_evidence = !options->summary && !options->without_evidence && !options->live;

	return !is_narrowed && has_evidence && !collects_whole_system(options);
}

static inline bool filters_waits(const struct collect_options *options)
{
	return options->min_ns || options->max_ns || options->state.spelled;
}

/* The others promise something of every switch or event. */
static inline bool may_record_in_windows(const struct collect_options *options, enum hook hook)
{
	bool needs_every_wait = options->exact || options->summary || options->timeline ||
				options->without_evidence || options->live;
	bool has_other_hooks = options->wakers || options->wall || collects_events(options) ||
			       options->stats || options->stats_folder;

	/* That hook takes a stack as its wait begins, so a wait from a gap would have none. */
	return options->budget >= 0 && hook != HOOK_SWITCH_OUT && !needs_every_wait &&
	       !has_other_hooks;
}

static inline double budget_share(const struct collect_options *options)
{
	return options->budget > 0 ? options->budget : DEFAULT_BUDGET;
}

/* How many of the kinds of target that exclude each other are given. */
static inline int target_kinds(const struct collect_options *options)
{
	return (options->pids.count || options->tids.count || options->names.count) +
	       !!options->cgroup + !!options->container + !!options->command +
	       collects_whole_system(options);
}

struct command_outcome {
	bool failed; /* by itself, not because the recording ended it */
	int wait_status;
};

struct collect_outcome {
	struct command_outcome command;
	struct text stats; /* a table, with options.stats; the caller frees it */
};

struct profile *collect(const struct collect_options *options, const struct listener *listener,
			struct collect_outcome *outcome_ret, struct error *error);

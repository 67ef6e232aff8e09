/* A summary of each interval of a long recording, which outlasts the merging of their stacks. */
#pragma once

#include "core/analysis/account/findings.h"
#include "core/analysis/account/single_requests.h"

/* One finding of one interval. Words are numbers among the history's, or 0. */
struct interval_stall {
	uint64_t key;	   /* the same in each interval */
	uint64_t function; /* a hash of its name */
	double ns, longest_ns;
	uint32_t brief_words, full_words; /* "waiting for a lock in f", and that with its holder */
	bool is_major;
	bool is_blocked;
	bool is_estimated;
};

struct interval_requests {
	uint64_t failed; /* with a server error, or given up by their clients */
	uint64_t total_ns;
	uint64_t open, open_ns;
	struct wait_stats lengths; /* of those answered */
	bool exist, are_failing;
};

/* The slowest request of an interval. */
struct interval_request {
	uint64_t start_ns;   /* Unix time, or 0 if the request was not kept */
	uint64_t function;   /* of its longest wait, as for a stall */
	uint32_t wait_words; /* of that wait, if it is much of the latency */
};

struct interval {
	struct time_range time; /* Unix time */
	uint32_t source;	/* words for its label and its program, which its peers share */
	struct interval_requests requests;
	struct interval_request slowest;
	double stall_ns;
	bool is_healthy;
	LIST(struct interval_stall) stalls; /* the findings in order, and then the largest others */

	/* Set by history_find_outliers(). */
	bool stands_out;
	const struct interval_stall *cause; /* of that, or NULL */
};

enum outlier_kind {
	OUTLIER_NONE,
	OUTLIER_LONG_WAIT,
	OUTLIER_SLOW_REQUEST,
	OUTLIER_LATENCY,
	OUTLIER_FAILURES,
};

/* The medians of one source's intervals, but for those without work. */
struct usual_interval {
	double mean_ns, slowest_ns, failed_share;
};

/* Intervals in a row that stand out for one cause. */
struct outlier {
	const struct interval *first, *last, *worst;
	enum outlier_kind kind;		    /* of the worst */
	const struct interval_stall *cause; /* in the worst, or NULL */
	double delay_ns;		    /* by which a request was slower than usual */
	struct usual_interval usual;
	size_t repeats; /* other times at which the same stands out */
};

/* Zeroed, it is empty. */
struct history {
	LIST(struct interval) intervals; /* by source and time, once the outliers are found */
	LIST(struct outlier) outliers;	 /* the worst of each cause, the worst first */
	struct names words;		 /* marked text */
	bool has_many_sources;
	bool was_compared; /* some source has enough intervals for one to stand out */
};

void history_free(struct history *history);

/* An interval's profile is gone by the time that a report is written, so its words are kept. */
struct interval_wording {
	const void *context;
	void (*add_source)(struct text *text, const void *context);
	void (*add_stall)(struct text *text, const void *context, const struct finding *finding,
			  bool in_full);
	void (*add_wait)(struct text *text, const void *context, const struct single_wait *wait);
};

/* Whether it is a whole recording of waits, made by the recorder, that says when it ran. */
bool recording_is_interval(const struct recording *recording);
/* The waits and the findings are those of one such recording alone. */
void history_add(struct history *history, const struct waits *waits,
		 const struct findings *findings, const struct interval_wording *wording);

static inline const char *history_words(const struct history *history, uint32_t words)
{
	return words ? names_text(&history->words, words) : "";
}

/* Whether any interval follows another of its source. They must be in order. */
bool history_has_series(const struct history *history);
/* From the first start to the last end. */
struct time_range history_span(const struct history *history);

/* NULL if the interval has no such stall. */
const struct interval_stall *interval_stall_of(const struct interval *interval, uint64_t key);
/* Why it stands out, or else its first finding, or its largest stall. NULL if it has none. */
const struct interval_stall *interval_main_stall(const struct interval *interval);

void interval_requests_add(struct interval_requests *into, const struct interval_requests *more);

static inline double interval_mean_ns(const struct interval_requests *requests)
{
	return (double)requests->total_ns / (double)MAX(requests->lengths.count, 1);
}

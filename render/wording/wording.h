/*
 * The sentences that every output shares. In what these add, a name stands between NAME_OPEN and
 * NAME_CLOSE, which no name can hold, so that each format can set it off in its own way.
 */
#pragma once

#include "core/formats/write_folded.h"
#include "render/render.h"

#define NAME_OPEN "\x01"
#define NAME_CLOSE "\x02"

void add_name(struct text *text, const struct profile *profile, uint32_t name);
/* For foreign text that is no frame: a target, a filter. */
void add_quoted(struct text *text, const char *string);
/* The same, but a long path loses its first folders rather than its end. */
void add_quoted_path(struct text *text, const char *path);
void add_unmarked(struct text *text, const char *marked);
/* Leaves the text empty. The caller frees the string. */
char *take_unmarked(struct text *marked);

/* "fsync_log → fdatasync". Adds nothing if neither is known. */
void add_call(struct text *text, const struct profile *profile, uint32_t function, uint32_t callee);
void add_call_site(struct text *text, const struct analysis *analysis,
		   const struct finding *finding);
struct awaited_thing {
	enum reason reason;
	uint32_t evidence;
	const char *words, *peer; /* either may be NULL */
	const char *task;	  /* what the waiter is called, unless it is a thread */
};

/* "for a lock", "for a reply from port 5432". */
void add_awaited(struct text *text, struct awaited_thing thing);
/* The same with its place: "for a lock in post_ledger → pthread_mutex_lock". */
void add_finding_wait(struct text *text, const struct analysis *analysis,
		      const struct finding *finding);
/* The same with its caller, what it was on and its holders. */
void add_finding_cause(struct text *text, const struct analysis *analysis,
		       const struct finding *finding);
/* "4 threads waited 221 ms for the disk in ...", or what changed. */
void add_finding_sentence(struct text *text, const struct analysis *analysis,
			  const struct finding *finding);
/* A sentence on what keeps its task on the thread, if anything does. */
void add_pinning(struct text *text, const struct analysis *analysis, const struct finding *finding);
/* Its share, count, median, p99 and longest wait, and its callers, as far as they are known. */
void add_finding_figures(struct text *text, const struct analysis *analysis,
			 const struct finding *finding);
/* Whether it never ended during the recording, and should have. */
bool finding_is_stuck(const struct finding *finding);
/* "stall", "probably a stall", "idle" or "unsure", and a sentence on what decided that. */
const char *finding_verdict_name(const struct finding *finding);
void add_grounds(struct text *text, const struct finding *finding);
/* NULL where none fits. */
const char *finding_advice(const struct analysis *analysis, const struct finding *finding);
/* That of the stall at this place, from 0. It is empty if there is none, or an earlier one has it.
 */
const char *advice_not_yet_given(const struct analysis *analysis, size_t place);
/* "What to try", unless there is nothing to. */
const char *title_of_advice(const struct analysis *analysis);
/* Adds nothing unless a comparison understates this finding. */
void add_slowdown_warning(struct text *text, const struct analysis *analysis,
			  const struct finding *finding);

/* The answer in one line: the total of the stalls and its change, or that there is none. */
void add_headline(struct text *text, const struct analysis *analysis);
/* The target, the length and the unit. */
void add_facts_line(struct text *text, const struct analysis *analysis);

/* What a reader must know to trust the figures. */
void list_caveats(struct lines *lines, const struct analysis *analysis);
/* The same without what went well, and with what is usual in few words. */
void list_picture_caveats(struct lines *lines, const struct analysis *analysis);
/* The same for one of the other metrics, as sentences that each begin with a space. */
void add_metric_caveats(struct text *text, const struct analysis *metric);

/* "What redis-server waits for", unless there is a --title. */
/* "thread" or, where the waits are those of tasks, what their runtime calls one. */
const char *waiter_noun(const struct analysis *analysis);
/* The same of a finding, which may be of tasks beside the threads. */
const char *waiter_of(const struct analysis *analysis, const struct finding *finding);
/* "Threads" for "thread". */
struct phrase capital_plural(const char *noun);

static inline bool finding_is_of_tasks(const struct analysis *analysis,
				       const struct finding *finding)
{
	return finding->is_of_tasks || analysis->waits->are_tasks;
}

/* The account's figure, if it is in one. */
static inline double time_in_all(const struct finding *finding)
{
	return finding->sides[AFTER].accounted_ns > 0 ? finding->sides[AFTER].accounted_ns
						      : finding->cost_ns;
}

void add_report_title(struct text *text, const struct analysis *analysis);

#define IDLE_GUESS_NOTE                                                                                \
	"Where a wait is unsure, it may be for work or for a reply, and is drawn with the idle time. " \
	"--stall-pattern and --idle-pattern move a wait to the other side."
bool analysis_has_idle_guess(const struct analysis *analysis);

/* What goes before a figure of these. */
static inline const char *mark_of_estimate(const struct wait_stats *stats)
{
	return stats->estimated ? "≈" : "";
}

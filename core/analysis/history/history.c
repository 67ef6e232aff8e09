#include "core/analysis/history/history.h"

#include "core/analysis/judge/limits.h"
#include "core/profile/merge.h"

enum {
	MAX_INTERVAL_STALLS = 24,
};

struct summarizing {
	struct history *history;
	const struct waits *waits;
	const struct findings *findings;
	const struct interval_wording *wording;
	struct text words;
};

void history_free(struct history *history)
{
	list_for_each(interval, &history->intervals) {
		stats_free(&interval->requests.lengths);
		free(interval->stalls.at);
	}
	free(history->intervals.at);
	free(history->outliers.at);
	names_free(&history->words);
	*history = (struct history){};
}

bool recording_is_interval(const struct recording *recording)
{
	bool is_whole = !recording->range.present && !recording->losses.cut_files;
	bool is_of_waits = !strcmp(recording->metric ?: "", METRIC_OFF_CPU) && !recording->workers;

	return recording->id && !is_merged_id(recording->id) && recording->start_ns &&
	       recording->duration_ns && is_whole && is_of_waits;
}

/* Empties the pending words. */
static uint32_t keep_words(struct summarizing *summarizing)
{
	uint32_t words =
		names_add(&summarizing->history->words, slice_of(text_string(&summarizing->words)));

	text_cut(&summarizing->words, 0);
	return words;
}

static uint64_t hash_name(const struct profile *profile, uint32_t name)
{
	return hash_string(FNV_START, name ? names_text(&profile->names, name) : "");
}

/* A finding's own id holds only within one profile. */
static uint64_t stall_key(const struct summarizing *summarizing, const struct finding *finding)
{
	const struct profile *profile = summarizing->waits->profile;
	const struct account *account = findings_account(summarizing->findings, finding->service);
	uint64_t key = hash_mix(hash_mix(FNV_START, finding->reason), finding->kind);

	key = hash_string(key, account ? account->service.program : NULL);
	if (finding_peer(finding))
		return hash_string(key, finding_peer(finding));
	/* Which function has the most of these differs from one interval to the next. */
	if (!finding_is_blocked(finding) || finding->sites > 1)
		return key;
	key = hash_string(hash_mix(key, hash_name(profile, finding->function)), finding->words);
	return hash_mix(key, hash_name(profile, finding->callee));
}

static void add_stall(struct summarizing *summarizing, struct interval *interval,
		      const struct finding *finding, bool is_major)
{
	const struct interval_wording *wording = summarizing->wording;
	struct interval_stall stall = {
		.key = stall_key(summarizing, finding),
		.function = hash_name(summarizing->waits->profile, finding->function),
		.ns = finding->cost_ns,
		.longest_ns = (double)finding->sides[AFTER].stats.longest_ns,
		.is_major = is_major,
		.is_blocked = finding_is_blocked(finding),
		.is_estimated = finding->is_of_tasks || finding->sides[AFTER].stats.estimated,
	};

	if (interval->stalls.count == MAX_INTERVAL_STALLS || interval_stall_of(interval, stall.key))
		return;

	/* The small ones only tell what is usual. */
	bool may_be_cause = is_major || stall.ns >= limits.long_wait_ns;

	/* The edge of an interval may have cut most of a long wait off. */
	bool may_be_rest_of_cause = stall.is_blocked && stall.longest_ns >= limits.least_ns;

	if (may_be_cause || may_be_rest_of_cause || !interval->stalls.count) {
		wording->add_stall(&summarizing->words, wording->context, finding, false);
		stall.brief_words = keep_words(summarizing);
	}
	if (may_be_cause) {
		wording->add_stall(&summarizing->words, wording->context, finding, true);
		stall.full_words = keep_words(summarizing);
	}
	list_add(&interval->stalls, stall);
}

static void add_stalls(struct summarizing *summarizing, struct interval *interval)
{
	const struct findings *findings = summarizing->findings;

	list_for_each(finding, &findings->stalls)
		add_stall(summarizing, interval, finding, true);
	list_for_each(finding, &findings->minor) {
		bool delays_requests = finding->request_ns > 0 || finding->worker_ns > 0 ||
				       holds_up_clients(finding->demand);

		if (delays_requests || !interval->requests.exist)
			add_stall(summarizing, interval, finding, false);
	}
}

static struct interval_requests requests_of(const struct account *account)
{
	const struct endpoint *served = &account->served;
	struct interval_requests requests = {
		.failed = add_saturated(served->errors, requests_given_up(account)),
		.total_ns = served->total_ns,
		.open = served->open,
		.open_ns = served->open_ns,
		.lengths.has_fine_bins = true,
		.exist = requests_exist(account),
		.are_failing = requests_go_unanswered(account) || requests_get_errors(account),
	};

	stats_merge(&requests.lengths, &served->lengths);
	return requests;
}

static void add_slowest_request(struct summarizing *summarizing, struct interval *interval)
{
	const struct interval_wording *wording = summarizing->wording;
	CLEANUP(single_requests_free) struct single_requests requests;

	list_single_requests(&requests, summarizing->waits);
	list_for_each(request, &requests) {
		const struct single_wait *wait = request->waits.at;

		/* It may be a request to another service. */
		if (request->kept->latency_ns != interval->requests.lengths.longest_ns)
			continue;
		interval->slowest.start_ns = request->kept->start_ns;
		if (wait && wait->ns >= request->kept->latency_ns / 2) {
			wording->add_wait(&summarizing->words, wording->context, wait);
			interval->slowest.wait_words = keep_words(summarizing);
			interval->slowest.function =
				hash_name(summarizing->waits->profile, wait->function);
		}
		return;
	}
}

void history_add(struct history *history, const struct waits *waits,
		 const struct findings *findings, const struct interval_wording *wording)
{
	const struct recording *recording = waits->profile->sides[AFTER].details.recordings.at;
	struct summarizing summarizing = { history, waits, findings, wording };
	struct interval interval = {
		.time = { recording->start_ns, recording_end_ns(recording) },
		.requests = requests_of(&findings->requests),
		.stall_ns = (double)findings->totals.by_panel[AFTER][PANEL_STALLS] * waits->unit.ns,
		.is_healthy = findings->answer == ANSWER_HEALTHY,
	};

	wording->add_source(&summarizing.words, wording->context);
	interval.source = keep_words(&summarizing);
	add_stalls(&summarizing, &interval);
	add_slowest_request(&summarizing, &interval);
	list_add(&history->intervals, interval);
	text_free(&summarizing.words);
}

bool history_has_series(const struct history *history)
{
	for (size_t i = 1; i < history->intervals.count; i++) {
		const struct interval *later = &history->intervals.at[i], *earlier = later - 1;

		if (later->source == earlier->source && later->time.start >= earlier->time.end)
			return true;
	}
	return false;
}

struct time_range history_span(const struct history *history)
{
	struct time_range span = { UINT64_MAX, 0 };

	list_for_each(interval, &history->intervals) {
		span.start = MIN(span.start, interval->time.start);
		span.end = MAX(span.end, interval->time.end);
	}
	return span;
}

const struct interval_stall *interval_stall_of(const struct interval *interval, uint64_t key)
{
	list_for_each(stall, &interval->stalls)
		if (stall->key == key)
			return stall;
	return NULL;
}

const struct interval_stall *interval_main_stall(const struct interval *interval)
{
	if (interval->cause && interval->cause->brief_words)
		return interval->cause;
	return interval->stalls.count ? interval->stalls.at : NULL;
}

void interval_requests_add(struct interval_requests *into, const struct interval_requests *more)
{
	into->failed = add_saturated(into->failed, more->failed);
	into->total_ns = add_saturated(into->total_ns, more->total_ns);
	into->exist |= more->exist;
	into->lengths.has_fine_bins = true;
	stats_merge(&into->lengths, &more->lengths);
}

/* How a profile was made, and how far to trust it. */
#include <stdarg.h>

#include "core/profile/timeline.h"
#include "render/wording/wording.h"

struct caveats {
	struct lines *lines;
	const char *prefix; /* names the side of a comparison */
	const struct details *details;
	bool brief;
};

PRINTF(2) static void add_caveat(struct caveats *caveats, const char *format, ...)
{
	char sentence[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(sentence, sizeof(sentence), format, arguments);
	va_end(arguments);
	list_add(caveats->lines, format_string("%s%s", caveats->prefix, sentence));
}

#define time_at(caveats, field) format_time((double)details_sum((caveats)->details, field))

static bool is_bpf(const struct details *details)
{
	return !strcmp(details_common(details, backend) ?: "bpf", "bpf");
}

static void describe_stacks(struct caveats *caveats)
{
	const struct details *details = caveats->details;
	double complete = (double)details_sum(details, stacks.complete_ns);
	double lost = (double)details_sum(details, stacks.lost_ns);
	double total = complete + lost + (double)details_sum(details, stacks.truncated_ns);

	if (total > 0)
		add_caveat(caveats, "Stacks are complete for %s of the time.",
			   format_rough_percent(complete / total).text);
	if (lost > 0)
		add_caveat(caveats, "The stacks of %s were lost; that time is under [stack lost].",
			   format_time(lost).text);
	if (details_sum(details, losses.thread_totals) ||
	    details_sum(details, losses.threads_untraced) ||
	    details_sum(details, losses.backwards_clock))
		add_caveat(
			caveats,
			"Some time is missing: %s could not be traced, %s lost their totals, and %s had a negative length.",
			format_counted(details_sum(details, losses.threads_untraced), "thread")
				.text,
			format_count(details_sum(details, losses.thread_totals)).text,
			format_counted(details_sum(details, losses.backwards_clock), "wait").text);
	if (details_sum(details, losses.unended_waits))
		add_caveat(caveats,
			   "Some time is missing: the kernel did not report the end of %s.",
			   format_counted(details_sum(details, losses.unended_waits), "wait").text);
}

static void describe_missing_names(struct caveats *caveats)
{
	AUTO_TEXT struct text files = {};

	if (caveats->details->recordings.count != 1)
		return;
	list_for_each(file, &caveats->details->recordings.at[0].unnamed) {
		text_add_string(&files, files.length ? ", " : "");
		add_quoted_path(&files, file->path);
	}
	if (files.length)
		add_caveat(
			caveats,
			"Some frames have no name. Debug packages, or DEBUGINFOD_URLS, would help most for %s.",
			files.at);
}

static void describe_sampling(struct caveats *caveats)
{
	uint64_t period = 0, from = UINT64_MAX;

	list_for_each(recording, &caveats->details->recordings) {
		if (recording->sampling.present) {
			period = MAX(period, recording->sampling.longest_period_ns);
			from = MIN(from, recording->sampling.from_ns);
		}
	}
	if (period)
		add_caveat(
			caveats,
			"Under load, waits shorter than %s were sampled, for %s starting at %s. Totals are exact; %s of them is shared out among stacks by estimate (≈). --exact turns this off.",
			format_time((double)period).text, time_at(caveats, sampling.active_ns).text,
			format_time((double)from).text,
			time_at(caveats, sampling.estimated_ns).text);
	else if (!caveats->brief && details_sum(caveats->details, waits) &&
		 is_bpf(caveats->details))
		add_caveat(caveats, "Every one of the %s has its own stack; none was sampled.",
			   format_counted(details_sum(caveats->details, waits), "wait").text);
	if (details_sum(caveats->details, stacks.not_sampled_ns))
		add_caveat(caveats, "%s is under [not sampled], in %s.",
			   time_at(caveats, stacks.not_sampled_ns).text,
			   is_bpf(caveats->details) ? "threads whose short waits drew no sample"
						    : "waits whose stacks were not seen");
}

static void describe_filters(struct caveats *caveats, const struct recording *recording)
{
	AUTO_TEXT struct text kept = {};

	if (recording->filters.min_ns)
		text_printf(&kept, ", of at least %s",
			    format_time((double)recording->filters.min_ns).text);
	if (recording->filters.max_ns)
		text_printf(&kept, ", of at most %s",
			    format_time((double)recording->filters.max_ns).text);
	if (recording->filters.state) {
		text_add_string(&kept, ", in state ");
		add_quoted(&kept, recording->filters.state);
	}
	if (kept.length)
		add_caveat(caveats, "It holds only waits%s.", kept.at + 1);
}

static void describe_origin(struct caveats *caveats)
{
	const char *kernel = details_common(caveats->details, kernel);
	const char *import = details_common(caveats->details, imported_from);
	AUTO_TEXT struct text quoted = {};

	add_quoted(&quoted, kernel ?: import ?: "");
	if (kernel && !is_bpf(caveats->details))
		add_caveat(caveats, "Recorded on Linux %s, at a cost of %s of CPU.", quoted.at,
			   time_at(caveats, cost.user_space_ns).text);
	else if (kernel)
		add_caveat(
			caveats,
			"Recorded with eBPF on Linux %s, at a cost of %s of CPU in user space and %s for %s in the kernel.",
			quoted.at, time_at(caveats, cost.user_space_ns).text,
			time_at(caveats, cost.capture_ns).text,
			format_counted(details_sum(caveats->details, cost.captures), "stack").text);
	else if (import && !strcmp(import, "pprof"))
		add_caveat(
			caveats,
			"Imported from a pprof profile, which holds no lengths of single waits.");
	else if (import && !details_common(caveats->details, workers))
		add_caveat(
			caveats,
			"Imported from %s, which leaves out waits that were open when it started or stopped.",
			quoted.at);
	else if (!caveats->details->recordings.count)
		add_caveat(
			caveats,
			"The input holds only stacks and weights, so counts, lengths of waits and the length of the recording are left out.");
}

void add_metric_caveats(struct text *text, const struct analysis *metric)
{
	const struct side *side = &metric->waits->profile->sides[AFTER];
	double total = (double)amount_of_weight(&metric->waits->unit, side->total);
	const struct {
		uint64_t amount;
		const char *predicate;
	} parts[] = {
		{ details_sum(&side->details, amounts.estimated),
		  "was shared out among stacks by sampling (≈); the total is exact" },
		{ details_sum(&side->details, amounts.lost), "is under [stack lost]" },
		{ details_sum(&side->details, amounts.truncated), "has a truncated stack" },
	};

	for (size_t i = 0; total > 0 && i < ARRAY_SIZE(parts); i++)
		if (parts[i].amount)
			text_printf(
				text, " %s %s.",
				format_rough_percent(MIN((double)parts[i].amount / total, 1)).text,
				parts[i].predicate);
}

static void describe_events(struct caveats *caveats, const struct analysis *analysis)
{
	AUTO_TEXT struct text text = {};

	if (analysis->waits->metric && caveats->details == analysis_details(analysis, AFTER))
		add_metric_caveats(&text, analysis);
	if (text.length)
		add_caveat(caveats, "%s", text.at + 1);
	if (details_sum(caveats->details, losses.events_missed))
		add_caveat(
			caveats,
			"The kernel skipped %s, which came while the same program was running on their CPU.",
			format_counted(details_sum(caveats->details, losses.events_missed), "event")
				.text);
}

static void describe_timeline(struct caveats *caveats, const struct profile *profile,
			      enum side_index side)
{
	const struct details *details = caveats->details;

	if (details->recordings.count == 1 && details->recordings.at[0].range.present)
		add_caveat(caveats, "It holds only the time from %s to %s of the recording.",
			   time_at(caveats, range.from_ns).text,
			   time_at(caveats, range.to_ns).text);
	if (details_sum(details, range.untimed_ns))
		add_caveat(
			caveats,
			"Waits too short for the timeline have no times, and are left out: %s in the whole recording.",
			format_time((double)details->recordings.at[0].range.untimed_ns).text);
	if (!has_timeline(details) || profile->is_comparison)
		return;

	struct timeline_coverage coverage = timeline_coverage(profile, side);
	if (coverage.left_out && coverage.kept)
		add_caveat(
			caveats,
			"The timeline holds the longest %s, from %s up. The other %s is in the sums only.",
			format_counted(coverage.kept, "wait").text,
			format_time((double)coverage.shortest_ns).text,
			format_time((double)coverage.left_out_ns).text);
}

static void describe_backend(struct caveats *caveats)
{
	const char *backend = details_common(caveats->details, backend) ?: "";

	if (details_sum(caveats->details, filters.threshold_ns))
		add_caveat(
			caveats, "It holds only stalls of at least %s.",
			format_time((double)caveats->details->recordings.at[0].filters.threshold_ns)
				.text);
	else if (details_sum(caveats->details, sample_period_ns))
		add_caveat(
			caveats,
			"Each thread's time on the CPU is exact, and is shared out among stacks by a sample every %s.",
			format_time((double)caveats->details->recordings.at[0].sample_period_ns)
				.text);
	if (!strcmp(backend, "perf"))
		add_caveat(
			caveats,
			"Recorded without BPF: times are exact, but only waits of a few milliseconds or more have stacks, with one kernel frame.");
	if (!strcmp(backend, "proc"))
		add_caveat(
			caveats,
			"Sampled from /proc every %s or so, without BPF: lengths and counts of waits are rough, and stacks have one kernel frame.",
			format_time((double)caveats->details->recordings.at[0].poll_interval_ns)
				.text);
	if (details_sum(caveats->details, losses.perf_records))
		add_caveat(
			caveats, "Some time is missing: perf lost %s.",
			format_counted(details_sum(caveats->details, losses.perf_records), "record")
				.text);
}

static bool is_summary(const struct details *details)
{
	list_for_each(recording, &details->recordings)
		if (recording->filters.summary)
			return true;
	return false;
}

void list_caveats(struct lines *lines, const struct analysis *analysis, bool brief)
{
	const struct profile *profile = analysis->waits->profile;

	for (int side = (int)profile_side_count(profile) - 1; side >= AFTER; side--) {
		struct caveats caveats = { lines,
					   !profile->is_comparison ? ""
					   : side == BEFORE	   ? "Before: "
								   : "After: ",
					   analysis_details(analysis, side), brief };
		const struct recording *filtered = NULL;

		if (!brief)
			describe_origin(&caveats);
		describe_stacks(&caveats);
		describe_missing_names(&caveats);
		if (is_summary(caveats.details))
			add_caveat(
				&caveats,
				"Recorded with --summary: totals are exact, and there are no stacks.");
		else
			describe_sampling(&caveats);
		describe_events(&caveats, analysis);
		describe_timeline(&caveats, profile, side);
		describe_backend(&caveats);
		list_for_each(recording, &caveats.details->recordings)
			if (recording_has_filters(recording) &&
			    (!filtered || strcmp(recording->id ?: "", filtered->id ?: "") < 0))
				filtered = recording;
		if (filtered)
			describe_filters(&caveats, filtered);
		if (profile->sides[side].cut_off > 0)
			add_caveat(
				&caveats,
				"The input was cut to fit a size: stacks under %g%% were merged into their callers.",
				profile->sides[side].cut_off * 100);
	}
}

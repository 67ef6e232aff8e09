#include "render/report/sections.h"

#include "core/profile/metrics.h"
#include "render/wording/wording.h"

enum {
	LEAST_TELLING_FAULTS = 16,
	SMALLEST_PAGE_BYTES = 4096,
};

/* In the order of the report. Other groups follow, under the name of their event. */
static const char *const titles[][2] = {
	{ "futex", "Futexes" },
	{ "sync", "Syncs" },
	{ "syscall", "System calls" },
	{ "read", "Reads" },
	{ "write", "Writes" },
	{ "block", "Block requests" },
	{ "fault", "Page faults" },
	{ "reclaim", "Memory reclaim" },
	{ "switch", "Context switches" },
};

static size_t place_of_group(const char *group)
{
	size_t place = 0;
	while (place < ARRAY_SIZE(titles) && strcmp(titles[place][0], group) != 0)
		place++;
	return place;
}

static bool is_bytes(const struct analysis *metric)
{
	return !strcmp(metric->waits->unit.name, "bytes");
}

bool metric_is_count(const struct analysis *metric)
{
	return metric->waits->unit.ns <= 0 && !is_bytes(metric);
}

static const char *group_of(const struct analysis *metric)
{
	return profile_fact(metric->waits->profile, group) ?: metric_name(metric->waits->profile);
}

static int in_report_order(const void *left, const void *right)
{
	const struct analysis *a = *(const struct analysis *const *)left,
			      *b = *(const struct analysis *const *)right;
	return COMPARE(place_of_group(group_of(a)), place_of_group(group_of(b))) ?: strcmp(group_of(a), group_of(b)) ?:
	       COMPARE(metric_is_count(a), metric_is_count(b)) ?: COMPARE(is_bytes(a), is_bytes(b)) ?:
	       strcmp(metric_name(a->waits->profile), metric_name(b->waits->profile));
}

void sections_gather(struct sections *sections_ret, const struct analysis *analysis)
{
	AUTO_FREE LIST(const struct analysis *) sorted = {};

	list_for_each(metric, &analysis->metrics)
		list_add(&sorted, *metric);
	list_sort(&sorted, in_report_order);
	list_for_each(metric, &sorted) {
		const char *group = group_of(*metric);
		size_t place = place_of_group(group);
		if (!sections_ret->count || strcmp(list_last(sections_ret)->group, group) != 0 ||
		    list_last(sections_ret)->count == MAX_SECTION_METRICS)
			list_add(sections_ret, (struct section){ group, place < ARRAY_SIZE(titles)
										? titles[place][1]
										: "Events" });
		struct section *section = list_last(sections_ret);
		section->metrics[section->count++] = *metric;
	}
}

const struct analysis *section_metric(const struct section *section, const char *name)
{
	for (size_t i = 0; i < section->count; i++)
		if (!strcmp(metric_name(section->metrics[i]->waits->profile), name))
			return section->metrics[i];
	return NULL;
}

bool metric_is_machine_wide(const struct analysis *metric)
{
	list_for_each(recording, &analysis_details(metric, AFTER)->recordings)
		if (recording->machine_wide)
			return true;
	return false;
}

struct phrase format_amount(const struct analysis *metric, double figure)
{
	double plain = figure / (double)power_of_ten(metric->scale.unit.decimals);
	struct phrase number, phrase;

	if (metric->scale.unit.ns > 0)
		return format_figure(&metric->scale, figure);
	number = is_bytes(metric) ? format_bytes(plain)
		 : plain < 10	  ? format_decimal((uint64_t)(plain * 100 + 0.5), 2)
				  : format_count((uint64_t)MIN(plain + 0.5, 1e19));
	snprintf(phrase.text, sizeof(phrase.text), "%.100s%s", number.text,
		 basis_suffix(metric->scale.basis));
	return phrase;
}

static struct wait_stats metric_stats(const struct analysis *metric)
{
	struct wait_stats stats = {};
	list_for_each(detail, &analysis_details(metric, AFTER)->stacks)
		stats_merge(&stats, &detail->stats);
	return stats;
}

static double total_of(const struct analysis *metric, enum side_index side)
{
	return scaled(&metric->scale, side, metric->waits->profile->sides[side].total);
}

/* The weight of the stacks whose kind matches. 0 without the metric. */
static double weight_of_kinds(const struct analysis *metric, const char *kinds)
{
	double weight = 0;

	for (size_t i = 0; metric && i < metric->waits->list.count; i++) {
		const struct classified_stack *wait = &metric->waits->list.at[i];
		if (wait->side == AFTER &&
		    slice_matches(metric_kind(metric->waits->profile, wait->node), kinds))
			weight += (double)wait->weight;
	}
	return weight;
}

static void add_total(struct text *text, const struct analysis *metric)
{
	double total = total_of(metric, AFTER);
	double seconds = (double)details_duration_ns(analysis_details(metric, AFTER)) / NS_PER_S;
	CLEANUP(stats_free) struct wait_stats stats = metric_stats(metric);
	const char *about = mark_of_estimate(&stats);

	text_printf(text, ": %s", format_amount(metric, total).text);
	if (seconds > 0 && total > 0 && metric->scale.unit.ns <= 0)
		text_printf(text, ", or %s/s", format_amount(metric, total / seconds).text);
	if (stats.histogram.count)
		text_printf(text, "; median %s%s, p99 %s%s, longest %s%s", about,
			    format_time((double)stats_quantile(&stats, 0.5)).text, about,
			    format_time((double)stats_quantile(&stats, 0.99)).text, about,
			    format_time((double)stats.longest_ns).text);
}

static void add_metric_sentence(struct text *text, const struct analysis *metric)
{
	add_quoted(text, metric_name(metric->waits->profile));
	if (analysis_is_comparison(metric))
		text_printf(text, " went from %s to %s (%s)",
			    format_amount(metric, total_of(metric, BEFORE)).text,
			    format_amount(metric, total_of(metric, AFTER)).text,
			    format_change(total_of(metric, BEFORE), total_of(metric, AFTER)).text);
	else
		add_total(text, metric);
	text_add_string(text, metric_is_machine_wide(metric)
				      ? ", machine-wide: not the target's alone."
				      : ".");
	add_metric_caveats(text, metric);
}

static void add_call_sizes(struct text *text, const struct section *section)
{
	if (section->count != 2 || !is_bytes(section->metrics[0]))
		return;
	double failed = weight_of_kinds(section->metrics[1], "*failed");
	double worked = weight_of_kinds(section->metrics[1], "*") - failed;
	if (worked > 0)
		text_printf(text, "A call moved %s on average, and %s failed.",
			    format_bytes(weight_of_kinds(section->metrics[0], "*") / worked).text,
			    failed > 0 ? format_count((uint64_t)failed).text : "none");
}

static void add_hit_rate(struct text *text, const struct section *section)
{
	double major = weight_of_kinds(section_metric(section, "major-faults"), "file");
	double minor = weight_of_kinds(section_metric(section, "minor-faults"), "file");
	if (major + minor > 0)
		text_printf(
			text,
			"Cache hit rate: %s of the faults on mapped files found their page in memory.",
			format_rough_percent(minor / (major + minor)).text);
}

static const struct analysis *find_metric(const struct analysis *whole, const char *name)
{
	list_for_each(metric, &whole->metrics)
		if (!strcmp(metric_name((*metric)->waits->profile), name))
			return *metric;
	return NULL;
}

/* Without the fault events, the disk's reads and the waits in faults still give it away. */
static bool reads_through_mmap(const struct analysis *whole)
{
	const struct analysis *majors = find_metric(whole, "major-faults");
	const uint64_t *stalls = whole->findings.totals.by_reason[AFTER][PANEL_STALLS];
	double read = weight_of_kinds(find_metric(whole, "read-bytes"), "file");
	double mapped = majors ? weight_of_kinds(majors, "file") * SMALLEST_PAGE_BYTES
			: stalls[REASON_PAGE_FAULT]
				? weight_of_kinds(find_metric(whole, "block-bytes"), "read") / 2
				: 0;
	return mapped >= LEAST_TELLING_FAULTS * SMALLEST_PAGE_BYTES && mapped > read;
}

void section_list_sentences(struct lines *lines, const struct section *section,
			    const struct analysis *whole)
{
	AUTO_TEXT struct text text = {};

	for (size_t i = 0; i < section->count; i++) {
		add_metric_sentence(&text, section->metrics[i]);
		list_add(lines, text_take(&text));
	}
	if (analysis_is_comparison(whole))
		return;
	add_call_sizes(&text, section);
	add_hit_rate(&text, section);
	if (text.length)
		list_add(lines, text_take(&text));
	if (slice_matches(slice_of(section->group), "read fault") && reads_through_mmap(whole))
		list_add(
			lines,
			copy_string(
				"The program reads its files through mmap, as LMDB and MDBX do. That takes page faults and no system call, so read() shows little: look at major-faults and fault-time, from --events pagefaults."));
}

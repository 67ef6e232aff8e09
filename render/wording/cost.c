#include "render/wording/cost.h"

#include "core/analysis/account/answer.h"
#include "render/wording/wording.h"

/* What the recorder's polls promise, and how late one may be without breaking that. */
static const uint64_t never_missed_ns = 50 * NS_PER_MS, longest_usual_interval_ns = 30 * NS_PER_MS;
static const uint64_t poll_period_ns = 25 * NS_PER_MS;
static const double million = 1e6;

#define total_time(details, field) format_time((double)details_sum(details, field))

void add_cost(struct text *text, const struct details *details)
{
	uint64_t ends_ns =
		details_sum(details, cost.start_ns) + details_sum(details, cost.finish_ns);
	uint64_t steady_ns = details_sum(details, cost.user_space_ns) +
			     details_sum(details, cost.hooks_ns) +
			     details_sum(details, cost.capture_ns);

	/* Such a recording says nothing of its start or its hooks. */
	if (!ends_ns) {
		text_printf(text, "at least %s of CPU", format_time((double)steady_ns).text);
		return;
	}
	text_printf(text, "%s of CPU: %s to start, %s to finish, and %s of a CPU in between",
		    format_time((double)(ends_ns + steady_ns)).text,
		    total_time(details, cost.start_ns).text,
		    total_time(details, cost.finish_ns).text,
		    format_rough_percent((double)steady_ns /
					 (double)MAX(details_duration_ns(details), 1))
			    .text);
	if (details_sum(details, cost.hooks_ns))
		text_printf(
			text,
			" (≈%s in hooks, whichever program passed them, %s for %s, and %s in the recorder)",
			total_time(details, cost.hooks_ns).text,
			total_time(details, cost.capture_ns).text,
			format_counted(details_sum(details, cost.captures), "stack").text,
			total_time(details, cost.user_space_ns).text);
}

static void add_long_waits(struct text *text, const struct details *details)
{
	uint64_t missed = details_sum(details, windows.long_waits_missed), interval_ns = 0;

	list_for_each(recording, &details->recordings)
		interval_ns = MAX(interval_ns, recording->windows.longest_poll_interval_ns);
	text_printf(text, " Waits of %s or more were timed one by one",
		    format_time((double)never_missed_ns).text);
	if (missed)
		text_printf(text, ", but for %s that are among the estimates",
			    format_count(missed).text);
	if (interval_ns > longest_usual_interval_ns)
		text_printf(text,
			    "; the recorder was late by up to %s, and may have missed one then",
			    format_time((double)(interval_ns - poll_period_ns)).text);
	text_add_char(text, '.');
}

void add_windows(struct text *text, const struct details *details, bool is_brief)
{
	uint64_t active_ns = details_sum(details, windows.active_ns), budget_ppm = 0;
	uint64_t exchanges = details_sum(details, windows.exchanges);
	uint64_t hooked_ns = active_ns - MIN(active_ns, details_sum(details, windows.gaps_ns));

	if (is_brief) {
		text_add_string(
			text,
			"Under load, it was recorded in windows, so short waits, counts and latencies are estimates (≈).");
		return;
	}
	list_for_each(recording, &details->recordings)
		budget_ppm = MAX(budget_ppm, recording->windows.budget_ppm);
	text_printf(
		text,
		"For %s, the hooks would have cost more than the budget of %s, so they were attached for only %s of that. Short waits, counts and latencies are estimates (≈), from %s at random times.",
		format_time((double)active_ns).text,
		format_rough_percent((double)budget_ppm / million).text,
		format_time((double)hooked_ns).text,
		format_counted(details_sum(details, windows.samples), "window").text);
	if (windows_met_few_exchanges(details))
		text_printf(
			text,
			" Those met only %s of the requests and calls, so the figures of quick ones may be far off.",
			format_count(exchanges).text);
	add_long_waits(text, details);
	text_add_string(text, " --budget off keeps the hooks on.");
}

/* The report's slowest requests. Each opens into its waits, and each wait into its stack. */
#include "core/analysis/account/single_requests.h"
#include "core/analysis/judge/call_site.h"
#include "render/report/html_parts.h"
#include "render/wording/requests.h"

enum {
	MAX_WATERFALLS = 5,
	MAX_FRAMES = 40, /* the innermost */
};

/* Of a request's time. Shorter waits count with the rest. */
static const double least_wait_share = 0.005;

struct bar {
	double start_ns, ns;
	uint32_t color;
};

static bool is_too_short(const struct kept_request *request, double ns)
{
	return ns < (double)request->latency_ns * least_wait_share;
}

/* Writes the pending line as its label. */
static void write_row(struct report *report, const struct kept_request *request, struct bar bar)
{
	double width = MIN(bar.ns / (double)request->latency_ns, 1);
	double start = MIN(bar.start_ns / (double)request->latency_ns, 1 - width);

	html_flush(report, "<span class=\"label\">", "</span>");
	text_printf(
		report->out,
		"<span class=\"track\"><span style=\"margin-left:%.1f%%;width:%.1f%%;background:%s\"></span></span><span class=\"time\">%s</span>",
		start * 100, width * 100, format_color(bar.color).text, format_time(bar.ns).text);
}

static void write_plain_row(struct report *report, const struct kept_request *request,
			    const char *label, struct bar bar)
{
	if (is_too_short(request, bar.ns))
		return;
	text_add_string(&report->line, label);
	text_add_string(report->out, "<div class=\"span\">");
	write_row(report, request, bar);
	text_add_string(report->out, "</div>\n");
}

static void write_stack(struct report *report, uint32_t node)
{
	struct profile *profile = report->analysis->waits->profile;
	CLEANUP(classifier_free) struct classifier classifier = { .profile = profile };
	AUTO_FREE struct path path = {};
	AUTO_FREE struct path shown = {};

	tree_get_path(&profile->tree, node, &path);

	struct stack_shape shape = classify_stack(&classifier, &path);

	for (size_t i = 1; i < shape.kernel_start; i++) {
		struct traits traits = classifier_traits(&classifier, path.at[i]);
		bool is_of_interpreter = shape.has_interpreted && !traits.interpreted;

		if (i + 1 == shape.kernel_start ||
		    !(is_of_interpreter || traits.tags & TAG_PLUMBING))
			list_add(&shown, path.at[i]);
	}
	add_name(&report->line, profile, path.at[0]);
	text_add_string(&report->line, shown.count > MAX_FRAMES ? "\n…" : "");
	for (size_t i = shown.count - MIN(shown.count, MAX_FRAMES); i < shown.count; i++) {
		text_add_char(&report->line, '\n');
		add_name(&report->line, profile, shown.at[i]);
	}
	html_flush(report, "<p class=\"stack\">", "</p>");
}

static int earliest_first(const void *left, const void *right)
{
	const struct single_wait *a = left, *b = right;

	return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(b->ns, a->ns);
}

static void write_waits(struct report *report, struct single_request *request)
{
	const struct kept_request *kept = request->kept;
	const struct recording *recording =
		details_recording(analysis_details(report->analysis, AFTER), kept->recording);
	uint64_t first_ns = recording ? MAX(recording->start_ns, kept->start_ns) : kept->start_ns;
	double queued_ns = (double)kept->queued_ns;
	double taken_ns = MAX((double)(first_ns - kept->start_ns), queued_ns);

	write_plain_row(report, kept, "queued, not yet read",
			(struct bar){ 0, queued_ns, QUEUED_COLOR });
	write_plain_row(report, kept, "before the recording began",
			(struct bar){ queued_ns, taken_ns - queued_ns,
				      color_of_reason(REASON_OTHER, false) });
	list_sort(&request->waits, earliest_first);
	list_for_each(wait, &request->waits) {
		struct bar bar = { wait->start_ns ? (double)wait->start_ns : taken_ns,
				   (double)wait->ns, color_of_reason(wait->reason, false) };

		if (is_too_short(kept, bar.ns))
			continue;
		text_add_string(report->out, "<details><summary class=\"span\">");
		add_single_wait(&report->line, report->analysis->waits->profile, wait);
		write_row(report, kept, bar);
		text_add_string(report->out, "</summary>");
		write_stack(report, wait->node);
		text_add_string(report->out, "</details>\n");
		taken_ns += bar.ns;
	}

	double rest_ns = (double)kept->latency_ns - taken_ns;

	if (is_too_short(kept, rest_ns))
		return;
	text_printf(report->out,
		    "<p class=\"aside\">For the other %s it ran, or its waits are not known.</p>\n",
		    format_time(rest_ns).text);
}

static bool knows_order(const struct single_requests *requests)
{
	list_for_each(request, requests)
		list_for_each(wait, &request->waits)
			if (wait->start_ns)
				return true;
	return false;
}

void html_write_waterfalls(struct report *report)
{
	CLEANUP(single_requests_free) struct single_requests requests;

	list_single_requests(&requests, report->analysis->waits);
	if (!requests.count)
		return;
	text_printf(
		report->out,
		"<h3>The slowest requests</h3><p class=\"aside\">Each bar is the sum of a request's waits in one place%s. Open one for its stack.</p>\n",
		knows_order(&requests) ? ", and begins with the first of them"
				       : ". This recording does not tell their order");
	for (size_t i = 0; i < MIN(requests.count, MAX_WATERFALLS); i++) {
		struct single_request *request = &requests.at[i];

		text_printf(report->out, "<details class=\"waterfall\"%s><summary><b>%s</b>, ",
			    i ? "" : " open", format_time((double)request->kept->latency_ns).text);
		text_add_string(&report->line, "at ");
		add_arrival(&report->line, report->analysis->waits->profile, request);
		html_flush(report, "", "</summary>\n");
		write_waits(report, request);
		text_add_string(report->out, "</details>\n");
	}
}

#include "render/flamegraph/request_bar.h"

#include "render/wording/requests.h"

/* Smaller parts are added up as the rest. */
static const double least_named_share = 0.02;

/* Two upstreams in a row differ in shade. */
static uint32_t color_of_part(const struct request_part *part, size_t upstreams_before)
{
	if (part->kind == PART_QUEUED)
		return QUEUED_COLOR;
	if (part->kind == PART_UNEXPLAINED)
		return color_of_reason(REASON_OTHER, false);
	return color_of_reason(part->reason, part->kind == PART_UPSTREAM && upstreams_before % 2);
}

static void add_part(struct caption *caption, const struct account *requests, struct text *name,
		     struct keyed_line part)
{
	text_printf(name, ": %s", format_rough_percent(part.share).text);
	if (requests_flow(requests))
		text_printf(name, ", %s",
			    format_time(part.share * requests_mean_ns(requests)).text);
	part.text = take_unmarked(name);
	list_add(&caption->request_parts, part);
}

void caption_add_request_bar(struct caption *caption, const struct analysis *analysis)
{
	const struct account *requests = &analysis->findings.requests;
	AUTO_TEXT struct text name = {};
	size_t upstreams = 0;
	double rest = 0;

	if (!requests->parts.count || analysis_is_comparison(analysis))
		return;
	caption->request_heading =
		requests_flow(requests)
			? format_string("Where a request's %s go",
					format_time(requests_mean_ns(requests)).text)
			: copy_string(requests->service.is_job ? "Where the time went"
							       : "Where the requests' time went");
	list_for_each(part, &requests->parts) {
		double share = part->ns / requests->whole_ns;

		if (share < least_named_share) {
			rest += share;
			continue;
		}
		add_request_part_name(&name, part);
		add_part(caption, requests, &name,
			 (struct keyed_line){ .color = color_of_part(part, upstreams),
					      .hatched = part->kind == PART_UNEXPLAINED,
					      .share = share });
		upstreams += part->kind == PART_UPSTREAM;
	}
	if (rest > 0) {
		text_add_string(&name, "the rest");
		add_part(caption, requests, &name,
			 (struct keyed_line){ .color = color_of_reason(REASON_MIXED, false),
					      .share = rest });
	}
}

#include "render/wording/uncounted.h"

#include "render/wording/wording.h"

static const char *const reasons[UNCOUNTED_REASON_COUNT] = {
	[UNCOUNTED_FOR_HTTP2] = "HTTP/2 mixes them on one connection",
	[UNCOUNTED_FOR_OVERLAP] = "they overlap on their connections, as in a pipeline",
	[UNCOUNTED_FOR_ENCRYPTION] = "TLS hides whether they were answered or cut off",
	[UNCOUNTED_FOR_FULL_TABLE] = "there are more connections than can be followed",
	[UNCOUNTED_FOR_WEBSOCKET] = "a WebSocket's messages take no turns",
	[UNCOUNTED_FOR_PUSH] = "the server sends messages of its own accord, such as heartbeats",
	[UNCOUNTED_FOR_STREAM] = "their answers are streams, which no client waited out",
};

void add_failed_requests(struct text *text, const struct account *requests)
{
	const struct endpoint *served = &requests->served;

	if (requests_go_unanswered(requests)) {
		uint64_t all = served->lengths.count + served->unanswered + served->open;

		text_printf(text,
			    "%s of %s got no answer before the connection was closed, after %s%s. ",
			    format_count(served->unanswered).text,
			    format_counted(all, "request").text,
			    format_time((double)served->unanswered_ns / (double)served->unanswered)
				    .text,
			    served->unanswered > 1 ? " on average" : "");
	}
	if (requests->service.overflows)
		text_printf(
			text,
			"The listen backlog of %s overflowed %s, and those clients had to try again, which no latency here includes. ",
			format_count(requests->service.backlog).text,
			format_counted(requests->service.overflows, "time").text);
	if (requests_get_errors(requests))
		text_printf(
			text, "%s of %s %s (HTTP 5xx). ", format_count(served->errors).text,
			format_counted(MAX(served->lengths.count, served->errors), "answer").text,
			served->errors == 1 ? "was a server error" : "were server errors");
}

const char *why_uncounted(const struct endpoint *endpoint)
{
	return endpoint_has_uncounted(endpoint) ? reasons[endpoint_main_uncounted(endpoint)] : NULL;
}

static void add_port(struct text *text, const struct endpoint *endpoint)
{
	bool is_served = endpoint->role == ENDPOINT_SERVED;
	bool is_part = endpoint->lengths.count && !endpoint->withheld;

	if (is_part)
		text_add_string(text,
				is_served ? " Some connections on " : " Some connections to ");
	else
		text_add_string(text, is_served ? " Requests on " : " Calls to ");
	add_quoted_path(text, endpoint->name);
	text_printf(text, " %s: %s.", is_part ? "are left out of the count" : "cannot be counted",
		    why_uncounted(endpoint));
}

void add_uncounted_ports(struct text *text, const struct details *details, size_t limit)
{
	size_t count = 0;

	list_for_each(endpoint, &details->endpoints)
		if (endpoint_has_uncounted(endpoint) && count++ < limit)
			add_port(text, endpoint);
	if (count > limit)
		text_printf(text, " The same goes for %s.",
			    format_counted(count - limit, "other port").text);
}

#include "core/profile/requests.h"

#define KEY(field)                                       \
	{                                                \
#field, offsetof(struct endpoint, field) \
	}

#define UNCOUNTED_KEY(name, reason)                                \
	{                                                          \
		name, offsetof(struct endpoint, uncounted[reason]) \
	}

enum {
	/* A port is still counted if no more than one of this many turns hides requests. */
	HIDDEN_TURNS_DIVISOR = 100,
};

const char *const unfollowed_names[UNFOLLOWED_COUNT] = { NULL,	      "remote",	 "hidden",
							 "ambiguous", "refused", "limit" };

const struct endpoint_key endpoint_keys[] = {
	KEY(total_ns),
	KEY(open),
	KEY(open_ns),
	KEY(continued),
	KEY(continued_ns),
	KEY(queued_ns),
	KEY(connections),
	KEY(connections_queued_ns),
	KEY(upload_ns),
	KEY(unanswered),
	KEY(unanswered_ns),
	KEY(left_last),
	KEY(errors),
	KEY(withheld),
	UNCOUNTED_KEY("http2_turns", UNCOUNTED_FOR_HTTP2),
	UNCOUNTED_KEY("overlaps", UNCOUNTED_FOR_OVERLAP),
	UNCOUNTED_KEY("unclear_answers", UNCOUNTED_FOR_ENCRYPTION),
	UNCOUNTED_KEY("untracked", UNCOUNTED_FOR_FULL_TABLE),
	UNCOUNTED_KEY("websocket_turns", UNCOUNTED_FOR_WEBSOCKET),
	UNCOUNTED_KEY("pushes", UNCOUNTED_FOR_PUSH),
	UNCOUNTED_KEY("streams", UNCOUNTED_FOR_STREAM),
	KEY(for_requests_ns),
	KEY(joined),
	KEY(joined_ns),
	KEY(others_ns),
	KEY(pool_size),
	KEY(connects),
	KEY(connect_ns),
	KEY(connects_retried),
	KEY(round_trip_ns),
	KEY(retransmits),
	KEY(retransmit_ns),
	KEY(nagle_ns),
	KEY(delayed_ack_ns),
	KEY(window_ns),
	{},
};

void endpoint_free(struct endpoint *endpoint)
{
	free(endpoint->name);
	stats_free(&endpoint->lengths);
	free(endpoint->series.at);
}

void endpoints_free(struct endpoints *endpoints)
{
	list_for_each(endpoint, endpoints)
		endpoint_free(endpoint);
	free(endpoints->at);
	*endpoints = (struct endpoints){};
}

void endpoint_merge(struct endpoint *into, const struct endpoint *from)
{
	uint64_t pool_size = MAX(into->pool_size, from->pool_size);

	for (const struct endpoint_key *key = endpoint_keys; key->name; key++)
		*endpoint_count(into, key) =
			add_saturated(*endpoint_count(into, key), *endpoint_count(from, key));
	into->lengths.has_fine_bins = true;
	stats_merge(&into->lengths, &from->lengths);
	time_series_merge(&into->series, &from->series);
	into->pool_size = pool_size;
	into->unfollowed = MAX(into->unfollowed, from->unfollowed);
	into->callee = MAX(into->callee, from->callee);
}

double endpoint_exchanges(const struct endpoint *endpoint)
{
	double count = (double)endpoint->lengths.count;
	double at_edges =
		2 * count * (double)endpoint->open_ns / (double)MAX(endpoint->total_ns, 1);

	return count + MIN(at_edges, (double)endpoint->open);
}

static uint64_t sum_uncounted(const struct endpoint *endpoint, enum uncounted_reason end)
{
	uint64_t turns = 0;

	for (enum uncounted_reason reason = 0; reason < end; reason++)
		turns = add_saturated(turns, endpoint->uncounted[reason]);
	return turns;
}

void endpoint_withhold_if_unsure(struct endpoint *endpoint)
{
	uint64_t hidden = sum_uncounted(endpoint, UNCOUNTED_FOR_WEBSOCKET);

	if (hidden <= endpoint->lengths.count / HIDDEN_TURNS_DIVISOR)
		return;

	/* The time of calls is right, however many each one stood for. */
	struct endpoint left = { endpoint->role, endpoint->name,
				 .withheld = endpoint->lengths.count + hidden,
				 .for_requests_ns = endpoint->for_requests_ns };

	memcpy(left.uncounted, endpoint->uncounted,
	       UNCOUNTED_FOR_WEBSOCKET * sizeof(*left.uncounted));
	stats_free(&endpoint->lengths);
	free(endpoint->series.at);
	*endpoint = left;
}

bool endpoint_has_uncounted(const struct endpoint *endpoint)
{
	return endpoint->withheld || sum_uncounted(endpoint, UNCOUNTED_REASON_COUNT) >
					     endpoint->lengths.count / HIDDEN_TURNS_DIVISOR;
}

enum uncounted_reason endpoint_main_uncounted(const struct endpoint *endpoint)
{
	enum uncounted_reason most = 0;

	for (enum uncounted_reason reason = 0; reason < UNCOUNTED_REASON_COUNT; reason++)
		if (endpoint->uncounted[reason] > endpoint->uncounted[most])
			most = reason;
	return most;
}

static int compare_port(const struct endpoint *endpoint, enum endpoint_role role, const char *name)
{
	return COMPARE(endpoint->role, role) ?: strcmp(endpoint->name, name);
}

int endpoint_compare(const void *left, const void *right)
{
	const struct endpoint *a = left, *b = right;
	int by_owner = COMPARE(a->service, b->service) ?: COMPARE(a->recording, b->recording);

	return compare_port(a, b->role, b->name) ?: by_owner;
}

struct endpoints endpoints_called(const struct endpoints *endpoints, const char *peer)
{
	size_t first = 0, end = endpoints->count;

	if (!peer || !end)
		return (struct endpoints){};
	while (first < end) {
		size_t middle = (first + end) / 2;

		if (compare_port(&endpoints->at[middle], ENDPOINT_CALLED, peer) < 0)
			first = middle + 1;
		else
			end = middle;
	}
	while (end < endpoints->count && !compare_port(&endpoints->at[end], ENDPOINT_CALLED, peer))
		end++;
	return (struct endpoints){ endpoints->at + first, end - first };
}

void endpoints_add(struct endpoints *endpoints, const struct endpoint *more)
{
	size_t low = 0, high = endpoints->count;

	while (low < high) {
		size_t middle = (low + high) / 2;
		struct endpoint *known = &endpoints->at[middle];
		int order = endpoint_compare(known, more);

		if (!order) {
			endpoint_merge(known, more);
			return;
		}
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}
	list_insert(endpoints, low,
		    (struct endpoint){ more->role, copy_string(more->name),
				       .service = more->service, .recording = more->recording });
	endpoint_merge(&endpoints->at[low], more);
}

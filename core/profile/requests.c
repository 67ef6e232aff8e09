#include "core/profile/requests.h"

#define KEY(field)                                       \
	{                                                \
#field, offsetof(struct endpoint, field) \
	}

const struct endpoint_key endpoint_keys[] = {
	KEY(total_ns),
	KEY(open),
	KEY(open_ns),
	KEY(queued_ns),
	KEY(connections),
	KEY(connections_queued_ns),
	KEY(streams),
	KEY(for_requests_ns),
	{},
};

void endpoints_free(struct endpoints *endpoints)
{
	list_for_each(endpoint, endpoints) {
		free(endpoint->name);
		stats_free(&endpoint->lengths);
	}
	free(endpoints->at);
	*endpoints = (struct endpoints){};
}

void endpoint_merge(struct endpoint *into, const struct endpoint *from)
{
	for (const struct endpoint_key *key = endpoint_keys; key->name; key++)
		*endpoint_count(into, key) =
			add_saturated(*endpoint_count(into, key), *endpoint_count(from, key));
	stats_merge(&into->lengths, &from->lengths);
}

double endpoint_exchanges(const struct endpoint *endpoint)
{
	double count = (double)endpoint->lengths.count;
	double at_edges =
		2 * count * (double)endpoint->open_ns / (double)MAX(endpoint->total_ns, 1);

	return count + MIN(at_edges, (double)endpoint->open);
}

void endpoints_add(struct endpoints *endpoints, const struct endpoint *more)
{
	size_t low = 0, high = endpoints->count;

	while (low < high) {
		size_t middle = (low + high) / 2;
		struct endpoint *known = &endpoints->at[middle];
		int order = COMPARE(known->role, more->role) ?: strcmp(known->name, more->name) ?: COMPARE(known->recording, more->recording);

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
				       .recording = more->recording });
	endpoint_merge(&endpoints->at[low], more);
}

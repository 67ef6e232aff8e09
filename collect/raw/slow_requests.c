#include "collect/raw/slow_requests.h"

enum {
	/* More than are written, since some turn out to be streams. */
	MAX_CANDIDATES = 128,
	MAX_WITHDRAWN = 1 << 16,
	MAX_WAITS = 256,
};

void raw_requests_free(struct raw_requests *requests)
{
	list_for_each(request, &requests->list)
		free(request->waits.at);
	free(requests->list.at);
	hashmap_free(&requests->withdrawn);
}

static int slowest_first(const void *left, const void *right)
{
	const struct raw_request *a = left, *b = right;

	return COMPARE(b->head.latency_ns, a->head.latency_ns);
}

static struct raw_request *find_request(struct raw_requests *requests, uint64_t id)
{
	list_for_each(request, &requests->list)
		if (request->head.id == id)
			return request;
	return NULL;
}

static void add_waits(struct raw_request *request, struct aggregates *aggregates,
		      const struct request_wait *waits)
{
	for (size_t i = 0; i < RUNNING_PLACE && request->waits.count < MAX_WAITS; i++) {
		struct request_wait wait = waits[i];

		wait.stack = aggregates_stack_of_id(aggregates, wait.stack);
		if (wait.stack && wait.ns)
			list_add(&request->waits, wait);
	}
}

static void drop_quickest(struct raw_requests *requests)
{
	list_sort(&requests->list, slowest_first);
	while (requests->list.count && (requests->list.count > MAX_CANDIDATES ||
					!list_last(&requests->list)->head.latency_ns))
		free(requests->list.at[--requests->list.count].waits.at);
	if (requests->list.count == MAX_CANDIDATES)
		requests->floor_ns = list_last(&requests->list)->head.latency_ns;
	else
		requests->floor_ns = 0;
}

void raw_requests_add(struct raw_requests *requests, struct aggregates *aggregates,
		      const struct slow_request_record *record, size_t size)
{
	const struct slow_request_head *head = &record->head;
	struct raw_request *request = find_request(requests, head->id);

	if (!head->latency_ns) {
		if (requests->withdrawn.count >= MAX_WITHDRAWN)
			hashmap_free(&requests->withdrawn);
		hashmap_set(&requests->withdrawn, head->id, true);
		if (request)
			request->head.latency_ns = 0;
	} else if (!hashmap_get(&requests->withdrawn, head->id)) {
		if (!request && head->latency_ns <= requests->floor_ns)
			return;
		if (!request) {
			list_add(&requests->list, (struct raw_request){ *head });
			request = list_last(&requests->list);
		}

		/* A correction of the latency can come before the request itself. */
		uint64_t latency_ns = MAX(request->head.latency_ns, head->latency_ns);

		if (head->serial)
			request->head = *head;
		request->head.latency_ns = latency_ns;
		if (size == sizeof(*record))
			add_waits(request, aggregates, record->waits);
	}
	drop_quickest(requests);
}

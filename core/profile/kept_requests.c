#include "core/profile/kept_requests.h"

enum {
	MAX_KEPT_WAITS = 64,
};

static void kept_request_free(struct kept_request *request)
{
	free(request->recording);
	free(request->endpoint);
	free(request->waits.at);
}

void kept_requests_free(struct kept_requests *requests)
{
	list_for_each(request, requests)
		kept_request_free(request);
	free(requests->at);
	*requests = (struct kept_requests){};
}

/* Ties go by time, so that the order of the input changes nothing. */
static int slowest_first(const void *left, const void *right)
{
	const struct kept_request *a = left, *b = right;

	if (a->latency_ns != b->latency_ns)
		return COMPARE(b->latency_ns, a->latency_ns);
	return COMPARE(a->start_ns, b->start_ns);
}

void kept_requests_add(struct kept_requests *requests, struct kept_request request)
{
	list_add(requests, request);
	list_sort(requests, slowest_first);
	if (requests->count > MAX_KEPT_REQUESTS)
		kept_request_free(&requests->at[--requests->count]);
}

struct kept_request kept_request_copy(const struct kept_request *request)
{
	struct kept_request copy = *request;

	copy.recording = copy_string(request->recording);
	copy.endpoint = copy_string(request->endpoint);
	memset(&copy.waits, 0, sizeof(copy.waits));
	list_for_each(wait, &request->waits)
		list_add(&copy.waits, *wait);
	return copy;
}

static int longest_first(const void *left, const void *right)
{
	const struct kept_wait *a = left, *b = right;

	return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->key, b->key);
}

void kept_request_add_wait(struct kept_request *request, struct kept_wait wait)
{
	struct kept_wait *known = NULL;

	list_for_each(each, &request->waits)
		if (each->key == wait.key)
			known = each;
	if (known) {
		known->ns = add_saturated(known->ns, wait.ns);
		known->start_ns = MIN(known->start_ns, wait.start_ns);
	} else {
		list_add(&request->waits, wait);
	}
	list_sort(&request->waits, longest_first);
	request->waits.count = MIN(request->waits.count, MAX_KEPT_WAITS);
}

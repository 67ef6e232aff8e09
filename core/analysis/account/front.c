#include "core/analysis/account/front.h"

#include <limits.h>

void add_service_id(struct service_ids *ids, uint32_t id)
{
	list_for_each(known, ids)
		if (*known == id)
			return;
	list_add(ids, id);
}

void add_service_ids(struct service_ids *ids, const struct details *details)
{
	list_for_each(service, &details->services)
		add_service_id(ids, service->id);
	list_for_each(stack, &details->stacks)
		if (!services_find(&details->services, stack->service))
			add_service_id(ids, stack->service);
	list_for_each(endpoint, &details->endpoints_by_recording)
		add_service_id(ids, endpoint->service);
	if (!ids->count)
		add_service_id(ids, 0);
}

static bool is_called_by_service(const struct accounts *accounts, const struct account *callee,
				 const struct details *details)
{
	uint64_t calls = 0;

	list_for_each(endpoint, &details->endpoints_by_recording) {
		if (!endpoint->callee || endpoint->callee != callee->service_id ||
		    endpoint->service == callee->service_id)
			continue;

		const struct account *caller = accounts_find(accounts, endpoint->service);

		if (caller && requests_exist(caller))
			calls += endpoint->lengths.count + endpoint->open + endpoint->unanswered;
	}
	return calls * 2 > callee->served.lengths.count;
}

size_t find_front(const struct accounts *accounts, const struct details *details)
{
	const struct account *front = accounts->at;
	int best = INT_MIN;

	list_for_each(account, accounts) {
		bool serves = requests_exist(account) || account->has_uncounted ||
			      account->service.unserved_clients;
		int standing = serves ? 2 - is_called_by_service(accounts, account, details) : 0;

		if (account->service.is_followed)
			standing -= 3;
		if (standing > best || (standing == best && account->whole_ns > front->whole_ns)) {
			front = account;
			best = standing;
		}
	}
	return front - accounts->at;
}

double count_front_requests(const struct details *details)
{
	AUTO_FREE struct service_ids ids = {};
	CLEANUP(accounts_free) struct accounts accounts = {};
	CLEANUP(account_free) struct account fronts = {};

	add_service_ids(&ids, details);
	list_for_each(id, &ids) {
		list_add(&accounts, (struct account){});
		account_count(list_last(&accounts), details, *id);
	}
	list_for_each(account, &accounts)
		if (!is_called_by_service(&accounts, account, details))
			endpoint_merge(&fronts.served, &account->served);
	return requests_have_latency(&fronts) ? endpoint_exchanges(&fronts.served) : 0;
}

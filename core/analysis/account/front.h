/* Which services the clients meet, and which only serve other services. */
#pragma once

#include "core/analysis/account/account.h"

struct service_ids {
	uint32_t *at;
	size_t count, capacity;
};

void add_service_id(struct service_ids *ids, uint32_t id);
/* Adds those that are missing. Earlier recordings and other tools' files have the id 0 alone. */
void add_service_ids(struct service_ids *ids, const struct details *details);

/* Of the accounts, the place of the one that has requests which are no other service's calls. */
size_t find_front(const struct accounts *accounts, const struct details *details);

/* Over all such services, as in endpoint_exchanges(). It is 0 unless they have a latency. */
double count_front_requests(const struct details *details);

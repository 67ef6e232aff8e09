/* Requests that failed, and those that cannot be counted. */
#pragma once

#include "render/render.h"

/* For the start of the headline, where enough went unanswered or were errors. It ends in a space.
 */
void add_failed_requests(struct text *text, const struct account *requests);

/* "HTTP/2 mixes them on one connection". NULL if all of the port's exchanges are counted. */
const char *why_uncounted(const struct endpoint *endpoint);

/* A sentence for each of the first such ports, each after a space. */
void add_uncounted_ports(struct text *text, const struct details *details, size_t limit);

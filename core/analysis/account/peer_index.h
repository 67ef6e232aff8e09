/* One service's findings by their peer, since a service may call tens of thousands. */
#pragma once

#include "core/analysis/account/findings.h"

/* It holds places, so findings may be added to the list meanwhile. They are not in it. */
struct peer_index {
	const struct finding_list *list; /* borrowed */
	struct hashmap first_of_peer;	 /* counting from 1 */
	uint32_t *next;
};

/* `peer_of` returns NULL for a finding that is to be left out. */
void peer_index_build(struct peer_index *index_ret, const struct finding_list *list,
		      const struct account *account,
		      const char *(*peer_of)(const struct finding *finding));
void peer_index_free(struct peer_index *index);

/* A peer's findings, in the list's order. Each returns NULL after the last. */
struct finding *peer_index_first(const struct peer_index *index, const char *peer);
struct finding *peer_index_next(const struct peer_index *index, const struct finding *finding);

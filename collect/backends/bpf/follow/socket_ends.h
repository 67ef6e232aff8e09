/* The connections of all processes at one moment, joined by their keys. */
#pragma once

#include "collect/raw/following.h"

struct socket_ends {
	const struct socket_end *at; /* borrowed */
	size_t count;
	struct hashmap first_of_key; /* by its key and its side, from 1 */
	uint32_t *next;		     /* with the same, as when processes share a socket */
};

void socket_ends_index(struct socket_ends *ends_ret, const struct text *listed);
void socket_ends_free(struct socket_ends *ends);

/* The first of the other ends, and the next after one of them. NULL if there is none. */
const struct socket_end *first_other_end(const struct socket_ends *ends,
					 const struct socket_end *end);
const struct socket_end *next_other_end(const struct socket_ends *ends,
					const struct socket_end *other);

/* Remembers the client of each connection that a traced process serves. */
void note_sessions(struct raw_following *following, const struct socket_ends *ends);
/* Asks the sessions of the last scan whether they are idle in a transaction. */
void note_open_transactions(struct raw_following *following);

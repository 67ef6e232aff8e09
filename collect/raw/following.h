/* What following has learned of processes and connections, beside their waits. */
#pragma once

#include "bpf/shared/records.h"
#include "collect/raw/descriptors.h"
#include "core/util/hashmap.h"
#include "core/util/names.h"

/* A connection that a traced process serves. */
struct raw_session {
	uint32_t server_pid, client_pid; /* the second is 0 if no process here has that end */
	uint32_t client_program;	 /* among the names */
	uint32_t scan;			 /* the last that saw it */
	bool is_owed_answer, is_in_transaction;
};

struct raw_following {
	LIST(struct lead_record) leads; /* that have yet to be looked at */
	LIST(struct raw_session) sessions;
	struct hashmap session_of_inode, lock_owner_of_pid, drops_of_listener;
	struct names programs;
	uint32_t scans;
};

void raw_following_free(struct raw_following *following);
/* The descriptors are those at the end of an interval. */
void raw_following_start_over(struct raw_following *following,
			      const struct descriptors *descriptors);
/* NULL if it is not known. */
const struct raw_session *raw_session_of(const struct raw_following *following, uint64_t inode);

/* The ports that were served or called, by their numbers in the kernel. */
#pragma once

#include "bpf/shared/records.h"
#include "core/profile/requests.h"

struct raw_endpoint {
	struct endpoint figures;
	uint32_t pid;		       /* of the first process that used it, or 0 */
	uint32_t peer_pid;	       /* of a Unix socket that was called, or 0 */
	uint16_t port;		       /* of TCP, or 0 */
	uint16_t callees[MAX_CALLEES]; /* as in struct endpoint_record */
	bool is_for_others;	       /* of a followed process, and for no target */
};

struct raw_endpoints {
	struct raw_endpoint *at;
	size_t count, capacity;
};

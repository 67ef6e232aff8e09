/* Reading the kernel's totals of requests and calls. */
#pragma once

#include "bpf/shared/records.h"
#include "core/profile/requests.h"

struct totals_maps {
	int first_fd, later_fd;
};

/* Adds `count` endpoints, each at its number. */
void read_endpoints(const struct endpoint_record *records, size_t count, struct totals_maps maps,
		    struct endpoints *endpoints_ret);

/* Reading the kernel's totals of requests and calls. */
#pragma once

#include "bpf/shared/records.h"
#include "collect/raw/endpoints.h"

struct totals_maps {
	int first_fd, later_fd;
};

/* Brings `count` endpoints up to date. What they have gained is of that second of Unix time. */
void read_endpoints(const struct endpoint_record *records, size_t count, struct totals_maps maps,
		    uint64_t second, struct raw_endpoints *endpoints);

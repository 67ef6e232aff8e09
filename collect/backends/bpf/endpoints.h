/* Reading the kernel's totals of requests and calls. */
#pragma once

#include "bpf/shared/records.h"
#include "core/profile/requests.h"

/* Adds `count` endpoints, each at its number. */
void read_endpoints(const struct endpoint_record *records, size_t count, int totals_fd,
		    struct endpoints *endpoints_ret);

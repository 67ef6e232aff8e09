/* Reading the kernel's totals of requests and calls. */
#pragma once

#include "bpf/shared/records.h"
#include "collect/raw/endpoints.h"

struct totals_maps {
	int first_fd, later_fd;
};

/* Adds to an endpoint's totals what no hook has counted. */
typedef void endpoint_estimate_fn(void *context, uint32_t endpoint, struct endpoint_totals *totals);

struct endpoint_reader {
	uint64_t second; /* of Unix time, to which the next reading's gain belongs */
	endpoint_estimate_fn *add_estimate;
	void *context;
	/* The kernel's totals run on across intervals. Both are by endpoint. */
	LIST(struct endpoint_totals) latest, before_interval;
};

void endpoint_reader_free(struct endpoint_reader *reader);
/* Later readings count from the last one. */
void endpoint_reader_start_over(struct endpoint_reader *reader);

/* Brings the endpoints up to date, and continues their series. */
void read_endpoints(const struct endpoint_record *records, size_t count, struct totals_maps maps,
		    struct endpoint_reader *reader, struct raw_endpoints *endpoints);

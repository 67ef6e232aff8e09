#include "collect/backends/bpf/endpoints.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "collect/raw/resources.h"

static struct endpoint name_endpoint(const struct endpoint_record *record, size_t number)
{
	AUTO_TEXT struct text name = {};
	bool is_served = number == ENDPOINT_OTHER_SERVED || record->is_served;

	if (number < FIRST_ENDPOINT)
		text_add_string(&name, "other ports");
	else
		add_peer_name(&name, &record->address);
	return (struct endpoint){ is_served ? ENDPOINT_SERVED : ENDPOINT_CALLED,
				  printable_copy(name.at) };
}

static void add_totals(struct endpoint *endpoint, const struct endpoint_totals *cpus,
		       size_t cpu_count)
{
	struct endpoint_totals sum = {};

	for (size_t cpu = 0; cpu < cpu_count; cpu++)
		for (size_t i = 0; i < sizeof(sum) / sizeof(__u64); i++)
			((__u64 *)&sum)[i] += ((const __u64 *)&cpus[cpu])[i];
	endpoint->queued_ns = sum.queued_ns;
	endpoint->connections = sum.connections;
	endpoint->connections_queued_ns = sum.connections_queued_ns;
	endpoint->streams = sum.streams;
	endpoint->for_requests_ns = sum.for_requests_ns;
	for (size_t i = 0; i < LATENCY_BUCKETS; i++) {
		uint64_t count = sum.buckets[i].count, ns = sum.buckets[i].ns;

		/* Two threads that answer on one socket at once can take an answer back twice. */
		if ((int64_t)count <= 0 || (int64_t)ns <= 0)
			continue;
		endpoint->total_ns += ns;
		endpoint->lengths.count += count;
		endpoint->lengths.longest_ns = MAX(ns / count, 1);
		stats_add_bin(&endpoint->lengths, (struct length_bin){ MAX(ns / count, 1), count });
	}
}

void read_endpoints(const struct endpoint_record *records, size_t count, int totals_fd,
		    struct endpoints *endpoints_ret)
{
	size_t cpu_count = MAX(libbpf_num_possible_cpus(), 1);
	AUTO_FREE struct endpoint_totals *cpus = allocate(cpu_count, sizeof(*cpus));

	for (uint32_t number = 0; number < count; number++) {
		list_add(endpoints_ret, name_endpoint(&records[number], number));
		if (!bpf_map_lookup_elem(totals_fd, &number, cpus))
			add_totals(list_last(endpoints_ret), cpus, cpu_count);
	}
}

#include "collect/backends/bpf/endpoints.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <netinet/in.h>

#include "collect/raw/estimate.h"
#include "collect/raw/resources.h"

_Static_assert(UNCOUNTED_HTTP2 - 1 == UNCOUNTED_FOR_HTTP2 &&
		       UNCOUNTED_PUSH - 1 == UNCOUNTED_FOR_PUSH,
	       "the kernel programs' reasons are in the same order");

static struct raw_endpoint describe_endpoint(const struct endpoint_record *record, size_t number)
{
	AUTO_TEXT struct text name = {};
	bool is_served = number == ENDPOINT_OTHER_SERVED || record->is_served;

	if (number < FIRST_ENDPOINT)
		text_add_string(&name, "other ports");
	else
		add_peer_name(&name, &record->address);
	struct raw_endpoint endpoint = {
		.figures = { is_served ? ENDPOINT_SERVED : ENDPOINT_CALLED, printable_copy(name.at),
			     .lengths.has_fine_bins = true, .left_last = record->left_last },
		.pid = record->pid,
		.peer_pid = record->address.pid,
		.port = record->address.protocol == IPPROTO_TCP ? record->address.port : 0,
		.is_for_others = record->is_for_others || number == ENDPOINT_OTHER_FOLLOWED,
	};

	memcpy(endpoint.callees, record->callees, sizeof(endpoint.callees));
	return endpoint;
}

static struct endpoint_totals read_totals(struct totals_maps maps, uint32_t number)
{
	bool is_per_cpu = number < PER_CPU_ENDPOINTS;
	size_t cpu_count = is_per_cpu ? MAX(libbpf_num_possible_cpus(), 1) : 1;
	AUTO_FREE struct endpoint_totals *cpus = allocate(cpu_count, sizeof(*cpus));
	uint32_t key = is_per_cpu ? number : number - PER_CPU_ENDPOINTS;
	struct endpoint_totals sum = {};

	bpf_map_lookup_elem(is_per_cpu ? maps.first_fd : maps.later_fd, &key, cpus);
	for (size_t cpu = 0; cpu < cpu_count; cpu++)
		for (size_t i = 0; i < sizeof(sum) / sizeof(__u64); i++)
			((__u64 *)&sum)[i] += ((const __u64 *)&cpus[cpu])[i];
	return sum;
}

static void add_totals(struct endpoint *endpoint, struct endpoint_totals sum)
{
	endpoint->queued_ns = sum.queued_ns;
	endpoint->connections = sum.connections;
	endpoint->connections_queued_ns = sum.connections_queued_ns;
	endpoint->upload_ns = sum.upload_ns;
	endpoint->unanswered = sum.unanswered;
	endpoint->unanswered_ns = sum.unanswered_ns;
	endpoint->open = sum.open;
	endpoint->open_ns = sum.open_ns;
	endpoint->errors = sum.errors;
	endpoint->uncounted[UNCOUNTED_FOR_STREAM] = sum.streams;
	for (enum uncounted why = UNCOUNTED_HTTP2; why < UNCOUNTED_KINDS; why++)
		endpoint->uncounted[why - 1] = sum.uncounted[why];
	endpoint->for_requests_ns = sum.for_requests_ns;
	endpoint->joined = sum.joined;
	endpoint->joined_ns = sum.joined_ns;
	endpoint->connects = sum.connects;
	endpoint->connect_ns = sum.connect_ns;
	endpoint->connects_retried = sum.connects_retried;
	endpoint->round_trip_ns = sum.round_trip_ns;
	endpoint->retransmits = sum.retransmits;
	endpoint->retransmit_ns = sum.retransmit_ns;
	endpoint->nagle_ns = sum.nagle_ns;
	endpoint->delayed_ack_ns = sum.delayed_ack_ns;
	endpoint->window_ns = sum.window_ns;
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

/* What it has gained since the last reading belongs to this second. */
static void continue_series(struct endpoint *now, struct endpoint *earlier, uint64_t second)
{
	now->series = earlier->series;
	earlier->series = (struct time_series){};
	if (now->lengths.count > earlier->lengths.count)
		time_series_add(
			&now->series,
			(struct series_point){ second, now->lengths.count - earlier->lengths.count,
					       shortfall(now->total_ns, earlier->total_ns),
					       shortfall(now->queued_ns, earlier->queued_ns) });
}

void endpoint_reader_free(struct endpoint_reader *reader)
{
	free(reader->latest.at);
	free(reader->before_interval.at);
}

void endpoint_reader_start_over(struct endpoint_reader *reader)
{
	reader->before_interval.count = 0;
	list_for_each(totals, &reader->latest)
		list_add(&reader->before_interval, *totals);
}

/* A total can fall, when an answer of the interval before is taken back. */
static void subtract_totals(struct endpoint_totals *totals, const struct endpoint_totals *earlier)
{
	__s64 *words = (__s64 *)totals;

	for (size_t i = 0; i < sizeof(*totals) / sizeof(*words); i++)
		words[i] = MAX(words[i] - ((const __s64 *)earlier)[i], 0);
}

void read_endpoints(const struct endpoint_record *records, size_t count, struct totals_maps maps,
		    struct endpoint_reader *reader, struct raw_endpoints *endpoints)
{
	reader->latest.count = 0;
	for (uint32_t number = 0; number < count; number++) {
		struct raw_endpoint now = describe_endpoint(&records[number], number);
		struct endpoint_totals totals = read_totals(maps, number);

		reader->add_estimate(reader->context, number, &totals);
		list_add(&reader->latest, totals);
		if (number < reader->before_interval.count)
			subtract_totals(&totals, &reader->before_interval.at[number]);
		add_totals(&now.figures, totals);
		now.figures.left_last = MIN(now.figures.left_last, now.figures.unanswered);
		/* The waits for these calls know their ports, and would count a second time. */
		if (number == ENDPOINT_OTHER_CALLED)
			now.figures.for_requests_ns = 0;
		if (number == endpoints->count)
			list_add(endpoints, (struct raw_endpoint){});
		now.figures.unfollowed = endpoints->at[number].figures.unfollowed;
		continue_series(&now.figures, &endpoints->at[number].figures, reader->second);
		endpoint_free(&endpoints->at[number].figures);
		endpoints->at[number] = now;
	}
}

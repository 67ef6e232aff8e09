/*
 * A recording keeps only a few single requests. Each stack has its time by the latency of the
 * requests that it was part of, from a sample, and a histogram of its own waits. A wait that is
 * itself as long as the limit made its request slow, whether that was sampled or not.
 */
#include "core/analysis/select/slower_than.h"

#include <math.h>

#include "core/profile/metrics.h"

/* Lengths are kept only where they are known for this much of the time. */
static const double least_known_share = 0.9;

/* A quantile's limit is the edge of a bin that leaves about that share of the requests below it. */
static uint64_t limit_ns(const struct wait_stats *lengths, struct slow_limit limit)
{
	double wanted = MAX((1 - limit.quantile) * (double)lengths->count, 1), above = 0,
	       best = INFINITY;
	uint64_t ns = limit.ns;

	for (size_t i = lengths->histogram.count; !limit.ns && i-- > 0;) {
		above += (double)lengths->histogram.at[i].count;
		if (fabs(log(above / wanted)) < best) {
			best = fabs(log(above / wanted));
			ns = lengths->histogram.at[i].mean_ns;
		}
	}
	return MAX(least_of_bin(ns), 1);
}

static bool refuse_without_requests(const struct profile *profile, const struct details *details,
				    bool has_uncounted, struct error *error)
{
	const char *why;

	if (!profile_is_off_cpu(profile))
		why = "this profile is not of off-CPU time; give a recording, and leave --metric out";
	else if (details_sum(details, range.to_ns))
		why = "this is a range of a recording, and requests have no times; give the whole recording";
	else if (!details_common(details, evidence))
		why = "this file has no evidence of them: it comes from another tool, from a back end other than bpf, or from a release before requests were counted; record again, as root";
	else if (has_uncounted)
		why = "those of this recording cannot be counted; the report without the option says why";
	else if (details_sum(details, work.unserved_clients) ||
		 details_have_evidence(details, EVIDENCE_REQUESTS_OPEN))
		why = "the program answered none while it was recorded; leave the option out to see what held them up";
	else if (details_have_evidence(details, EVIDENCE_SERVER))
		why = "none came over TCP or a Unix socket while it was recorded; record it under load";
	else
		why = "the program accepts no connections; to keep long waits, record with -m";
	return fail(error, "--slower-than needs requests, but %s", why);
}

bool slow_limit_check(const struct profile *profile, struct error *error)
{
	for (enum side_index side = 0; side < profile_side_count(profile); side++) {
		const struct details *details = &profile->sides[side].details;
		CLEANUP(endpoint_free) struct endpoint served = details_served(details);

		if (!served.lengths.histogram.count)
			return refuse_without_requests(profile, details,
						       endpoint_has_uncounted(&served), error);
	}
	return true;
}

/* Returns the time of the bins that are left. */
static uint64_t keep_long_bins(struct wait_stats *stats, uint64_t least_ns)
{
	size_t kept = 0;
	uint64_t ns = 0;

	stats->count = 0;
	list_for_each(bin, &stats->histogram) {
		if (bin->mean_ns < least_ns)
			continue;
		stats->count = add_saturated(stats->count, bin->count);
		ns = add_saturated(ns, bin->total_ns);
		stats->histogram.at[kept++] = *bin;
	}
	stats->histogram.count = kept;
	stats->longest_ns = kept ? stats->longest_ns : 0;
	return ns;
}

static double share_in_long_bins(const struct wait_stats *stats, uint64_t least_ns)
{
	double all = 0, slow = 0;

	list_for_each(bin, &stats->histogram) {
		all += (double)bin->total_ns;
		slow += bin->mean_ns >= least_ns ? (double)bin->total_ns : 0;
	}
	return all > 0 ? slow / all : 0;
}

double share_of_slow_requests(const struct wait_stats *stats, uint64_t least_ns,
			      bool holds_requests)
{
	double all = 0, slow = 0;

	list_for_each(part, &stats->by_latency) {
		all += (double)part->ns;
		slow += part->latency_ns >= least_ns ? (double)part->ns : 0;
	}
	return MAX(all > 0 ? slow / all : 0,
		   holds_requests ? share_in_long_bins(stats, least_ns) : 0);
}

static uint64_t part_of(uint64_t whole, double share)
{
	return (uint64_t)MIN(round((double)whole * share), 0x1p63);
}

static void narrow_detail(struct stack_detail *detail, double share, uint64_t least_ns)
{
	struct wait_stats *stats = &detail->stats;
	bool is_long = share_in_long_bins(stats, least_ns) >= share * least_known_share;
	uint64_t count = stats->count;
	size_t kept = 0;

	detail->weight = part_of(detail->weight, share);
	if (share < least_known_share)
		keep_long_bins(stats, is_long && share > 0 ? least_ns : UINT64_MAX);
	/* Each wait queues for a CPU once, however long it was. */
	stats->run_queue_ns =
		part_of(stats->run_queue_ns,
			stats->count && count ? (double)stats->count / (double)count : share);
	stats->estimated |= !is_long;
	stats->events.count = 0;
	list_for_each(cause, &stats->causes)
		cause->amount = part_of(cause->amount, share);
	list_for_each(part, &stats->by_latency)
		if (part->latency_ns >= least_ns)
			stats->by_latency.at[kept++] = *part;
	stats->by_latency.count = kept;
}

/* Returns the share of the calls' time that is left. */
static double narrow_endpoints(struct details *details, uint64_t least_ns)
{
	CLEANUP(endpoints_free) struct endpoints endpoints = details_take_endpoints(details);
	double all_calls_ns = 0, slow_calls_ns = 0;

	list_for_each(endpoint, &endpoints) {
		double share = share_in_long_bins(&endpoint->lengths, least_ns);
		struct endpoint slow = { endpoint->role, endpoint->name,
					 keep_long_bins(&endpoint->lengths, least_ns),
					 .for_requests_ns =
						 part_of(endpoint->for_requests_ns, share) };

		slow.lengths = endpoint->lengths;
		slow.service = endpoint->service;
		slow.callee = endpoint->callee;
		all_calls_ns += (double)endpoint->for_requests_ns;
		slow_calls_ns += (double)slow.for_requests_ns;
		if (slow.lengths.count)
			details_add_endpoint(details,
					     names_text(&details->ids, endpoint->recording), slow);
	}
	return all_calls_ns > 0 ? slow_calls_ns / all_calls_ns : 0;
}

static void narrow_recordings(struct details *details, uint64_t least_ns)
{
	list_for_each(recording, &details->recordings) {
		recording_clear(recording, stacks);
		recording_clear(recording, work);
		recording_clear(recording, waits);
		recording_clear(recording, timeline);
		recording_clear(recording, sample_period_ns);
		recording->filters.present = true;
		recording->filters.slower_than_ns =
			MAX(recording->filters.slower_than_ns, least_ns);
	}
	list_for_each(service, &details->services)
		service->running_ns = service->serving_running_ns = service->unserved_clients = 0;
	list_for_each(thread, &details->threads) {
		thread->has_totals = false;
		thread->totals.count = 0;
	}
}

static void narrow_side(struct waits *waits, enum side_index side, struct slow_limit limit)
{
	struct details *details = &waits->profile->sides[side].details;
	CLEANUP(endpoint_free) struct endpoint served = details_served(details);
	AUTO_FREE double *shares = allocate(details->stacks.count, sizeof(*shares));
	uint64_t least_ns = limit_ns(&served.lengths, limit);
	double share_of_calls = narrow_endpoints(details, least_ns);

	list_for_each(wait, &waits->list) {
		for (size_t i = 0; wait->side == side && wait_panel(wait) == PANEL_STALLS &&
				   i < wait->detail_count;
		     i++) {
			const struct wait_stats *stats = &wait_details(waits, wait)[i].stats;

			/* An event loop's one wait is for many calls, and belongs to no request. */
			shares[wait->first_detail + i] =
				wait->demand == DEMAND_CALLS
					? share_of_calls
					: share_of_slow_requests(stats, least_ns,
								 wait_is_of_requests(waits, wait));
		}
	}
	for (size_t i = 0; i < details->stacks.count; i++)
		narrow_detail(&details->stacks.at[i], details->endpoints.count ? shares[i] : 0,
			      least_ns);
	narrow_recordings(details, least_ns);
}

void keep_slow_requests(struct waits *waits, struct slow_limit limit)
{
	for (enum side_index side = 0; side < profile_side_count(waits->profile); side++)
		narrow_side(waits, side, limit);
	waits_weigh_by_details(waits);
}

#include "core/analysis/compare/latency.h"

#include <math.h>

#include "core/analysis/compare/handlers.h"

/* The factor by which calls must differ, besides by a whole call. */
static const double least_call_factor = 1.25;
/* The same for the use of the CPUs. */
static const double least_cpu_factor = 1.5;

static double cpus_used(const struct details *details)
{
	return (double)details_sum(details, work.running_ns) /
	       (double)MAX(details_duration_ns(details), 1);
}

double share_lost_to_others(const struct profile *profile, enum side_index side)
{
	const struct details *details = &profile->sides[side].details;
	AUTO_HASHMAP struct hashmap own_names = {};
	double all_ns = 0, own_ns = 0;

	/* Threads that compute no more than before crowd each other only since fewer CPUs are free.
	 */
	if (cpus_used(details) < cpus_used(&profile->sides[!side].details) * least_cpu_factor)
		return 1;
	list_for_each(thread, &details->threads)
		hashmap_set(&own_names, hash_string(FNV_START, thread->name), true);
	list_for_each(stack, &details->stacks) {
		list_for_each(cause, &stack->stats.causes) {
			if (cause->kind != CAUSE_PREEMPTOR)
				continue;
			all_ns += (double)cause->amount;
			if (hashmap_get(&own_names, hash_string(FNV_START, cause->name)))
				own_ns += (double)cause->amount;
		}
	}
	return all_ns > 0 ? 1 - own_ns / all_ns : 1;
}

static const struct request_part *calls_to(const struct account *account, const char *peer)
{
	list_for_each(part, &account->parts)
		if (part->peer && !strcmp(part->peer, peer))
			return part;
	return NULL;
}

double calls_for_each_request(const struct account *account, const char *peer)
{
	const struct request_part *calls = calls_to(account, peer);

	return calls && requests_flow(account)
		       ? (double)calls->calls / endpoint_exchanges(&account->served)
		       : 0;
}

bool calls_differ(double before, double after)
{
	double more = MAX(before, after), less = MIN(before, after);

	return round(more - less) >= 1 && more >= less * least_call_factor;
}

static bool is_gil(const struct request_part *part)
{
	return part->kind == PART_WAITING && part->reason == REASON_GIL;
}

/* With its part of the queue, and of the waiting for an interpreter's lock, behind that. */
static double share_waiting_for_cpu(const struct account *account)
{
	double busy_ns = account->whole_ns - requests_queue_ns(account);

	list_for_each(part, &account->parts)
		busy_ns -= is_gil(part) ? part->ns : 0;
	return busy_ns > 0 ? MIN(requests_cpu_wait_ns(account) / busy_ns, 1) : 0;
}

/* A slower CPU draws all of these out together. Other waits vary each by itself. */
static bool depends_on_cpu(const struct request_part *part)
{
	return part->kind == PART_RUNNING || part->kind == PART_QUEUED ||
	       part->kind == PART_BEHIND_OTHERS || is_gil(part) ||
	       (part->kind == PART_WAITING && reason_is_cpu_wait(part->reason));
}

static double drift_of_account(const struct account *account)
{
	double of_cpu = 0, of_waits = 0;

	if (!account->parts.count)
		return drift_of_part(&(struct request_part){ PART_RUNNING });
	list_for_each(part, &account->parts) {
		double drift = drift_of_part(part) * part->ns / account->whole_ns;

		/* That is measured, and allowed for apart. */
		if (part->kind == PART_WAITING && reason_is_runner_noise(part->reason))
			continue;
		if (depends_on_cpu(part))
			of_cpu += drift;
		else
			of_waits = hypot(of_waits, drift);
	}
	return hypot(of_cpu, of_waits);
}

/* `ns` is the length of a request or of a run. */
static struct conditions conditions_of(const struct account *account, const struct profile *profile,
				       enum side_index side, double ns)
{
	return (struct conditions){
		.drift = drift_of_account(account),
		.mean_ns = ns,
		.running_ns =
			ns * requests_part_ns(account, PART_RUNNING) / MAX(account->whole_ns, 1),
		.cpu_wait_ns = ns * share_waiting_for_cpu(account),
		.share_lost_to_others = share_lost_to_others(profile, side),
	};
}

static void gather_requests(struct request_set *set, const struct account *account,
			    const struct profile *profile, enum side_index side)
{
	list_for_each(endpoint, &profile->sides[side].details.endpoints_by_recording) {
		if (endpoint->role != ENDPOINT_SERVED ||
		    !account_covers(account, endpoint->service))
			continue;
		list_for_each(bin, &endpoint->lengths.histogram)
			request_set_add(set, endpoint->recording, *bin);
		request_set_add_series(set, &endpoint->series);
	}
	set->conditions = conditions_of(account, profile, side, requests_mean_ns(account));

	struct window_noise windows = window_noise_of(&profile->sides[side].details);

	set->conditions.clustering = MAX(clustering_of(set), windows.weight);
	set->conditions.error_of_windows = windows.error;
}

/* What the added calls cost at the lower of the two prices. Counts have no noise. */
static double least_cost_of_added_calls(const struct account *before, const struct account *after)
{
	double ns = 0;

	/* A few more of a rare request that makes many calls leave the median where it was. */
	if (stats_quantile(&after->served.lengths, 0.5) <=
	    stats_quantile(&before->served.lengths, 0.5))
		return 0;
	list_for_each(part, &after->parts) {
		const struct request_part *old = part->peer ? calls_to(before, part->peer) : NULL;

		if (!old || !old->calls || !part->calls)
			continue;

		double were = calls_for_each_request(before, part->peer),
		       are = calls_for_each_request(after, part->peer);

		if (calls_differ(were, are))
			ns += (are - were) *
			      MIN(old->ns / (double)old->calls, part->ns / (double)part->calls);
	}
	return ns;
}

static void compare_service(struct comparison *comparison, const struct waits *waits, size_t place)
{
	const struct account *before = &comparison->accounts[BEFORE].at[place],
			     *after = &comparison->accounts[AFTER].at[place];
	CLEANUP(request_sets_free) struct request_sets sets = { .service = after->service_id };
	size_t first = comparison->latencies.count;

	if (!requests_have_latency(before) || !requests_have_latency(after))
		return;
	gather_requests(&sets.sides[BEFORE], before, waits->profile, BEFORE);
	gather_requests(&sets.sides[AFTER], after, waits->profile, AFTER);
	add_latencies(&comparison->latencies, &sets);
	if (comparison->latencies.count == first)
		return;

	struct latency *mean = &comparison->latencies.at[first];
	double added_ns = least_cost_of_added_calls(before, after);

	if (added_ns > 0)
		mean->ratio.low = MAX(mean->ratio.low,
				      MIN(1 + added_ns / mean->ns[BEFORE], mean->ratio.estimate));
	compare_handlers(&comparison->latencies, waits, &sets);
}

static void compare_runs(struct comparison *comparison, const struct noise *noise,
			 const struct measured_pair *stalls)
{
	struct latency latency = { LATENCY_OF_RUN,
				   .service = comparison_front(comparison, AFTER)->service_id };
	CLEANUP(measured_pair_free) struct measured_pair pair = {};
	struct conditions conditions[SIDE_COUNT];

	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		const struct details *details = &noise->waits->profile->sides[side].details;
		struct measured *measured = &pair.sides[side];

		latency.counts[side] = count_runs(details);
		latency.ns[side] =
			(double)details_sum(details, duration_ns) / (double)latency.counts[side];
		latency.is_cut_short[side] = !all_runs_ended_by_exit(details);
		if (latency.ns[side] <= 0)
			return;
		conditions[side] = conditions_of(comparison_front(comparison, side),
						 noise->waits->profile, side, latency.ns[side]);

		double stalled =
			stalls->sides[side].figure * noise->waits->unit.ns / latency.ns[side];

		measured->figure = latency.ns[side];
		measured->chance = stalls->sides[side].chance * pow(MIN(stalled, 1), 2);
		measured->drift = pow(conditions[side].drift, 2);
		list_for_each(recording, &details->recordings)
			if (recording->duration_ns)
				list_add(&measured->runs,
					 (struct run_figure){ (double)recording->duration_ns,
							      (double)MAX(recording->files, 1) });
	}
	pair.from_machine = growth_from_machine(&conditions[BEFORE], &conditions[AFTER]);
	latency.ratio = ratio_between(&pair);
	list_add(&comparison->latencies, latency);
}

/*
 * Much of the mean's noise is in the mix of quick and slow requests. The waits show whether that
 * mix has changed, so if they hold the growth, it is as sure as theirs is.
 */
static void narrow_by_stalls(struct latency *mean, struct change stalls, double unit_ns)
{
	double growth_ns = mean->ns[AFTER] - mean->ns[BEFORE];

	if (stalls.is_known && stalls.low > 0 && growth_ns > 0 &&
	    stalls.estimate * unit_ns * 2 >= growth_ns)
		mean->ratio.low = MAX(mean->ratio.low, 1 + (mean->ratio.estimate - 1) * stalls.low /
								       stalls.estimate);
}

void compare_latencies(struct comparison *comparison, const struct noise *noise,
		       const struct measured_pair *stalls)
{
	if (noise->scale->is_of_jobs) {
		compare_runs(comparison, noise, stalls);
		return;
	}
	if (noise->scale->basis != BASIS_REQUEST)
		return;
	compare_service(comparison, noise->waits, comparison->front);
	if (comparison->latencies.count)
		narrow_by_stalls(comparison->latencies.at, comparison->change,
				 noise->waits->unit.ns);
	for (size_t place = 0; place < comparison->accounts[AFTER].count; place++)
		if (place != comparison->front)
			compare_service(comparison, noise->waits, place);
}

const struct latency *latency_of_service(const struct comparison *comparison, uint32_t service)
{
	list_for_each(latency, &comparison->latencies)
		if (latency->kind == LATENCY_OF_RUN || latency->service == service)
			return latency;
	return NULL;
}

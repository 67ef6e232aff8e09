#include "core/analysis/compare/gate.h"

#include <math.h>

#include "core/analysis/compare/outages.h"

enum {
	/* Fewer tell too little of their own spread to promise anything. */
	LEAST_ADVISED_REQUESTS = 100,
	LEAST_ADVISED_RUNS = 3,
};

/* Growth in stall time under a millisecond a second is noise. */
static const double negligible_growth = 0.001;
/* A gate that would pass a change by this factor is none. */
static const double least_caught_factor = 2;

/* Whether a ratio is past a factor by more than rounding explains. */
static bool exceeds(double ratio, double factor)
{
	return ratio > factor * (1 + 1e-9);
}

/* `before` is in nanoseconds, if the limit is. */
static double allowed_factor(const struct gate *gate, double before)
{
	return 1 + (gate->is_share ? gate->limit : gate->limit / before);
}

/* The least factor of growth that would be beyond the noise. */
static double least_shown_factor(struct ratio ratio)
{
	return exp(ratio.margin + ratio.from_machine);
}

/* Whether this many times the figure would be beyond the noise, on the machine as it was. */
static bool would_show(struct ratio ratio, double factor)
{
	return exp(ratio.margin) < factor && ratio.low * factor > MIN(ratio.estimate, 1);
}

/* Whether it is known to be within the limit, or else a doubling would have failed it. */
static bool can_tell(struct ratio ratio, double allowed)
{
	return ratio.high <= allowed || (ratio.estimate < MAX(least_caught_factor, allowed) &&
					 would_show(ratio, MAX(least_caught_factor, allowed)));
}

static void describe_noise(struct verdict *verdict, struct ratio ratio, double allowed)
{
	if (verdict->status == GATE_FAILED || ratio.high <= allowed ||
	    least_shown_factor(ratio) <= allowed)
		return;
	verdict->least_shown = least_shown_factor(ratio) - 1;
	verdict->is_machine_busy = ratio.from_machine > ratio.margin;
	verdict->runs_needed = runs_to_show(ratio, verdict->status == GATE_UNDECIDED
							   ? MAX(least_caught_factor, allowed)
							   : allowed);
}

static bool fails(const struct gate *gate, const struct latency *latency)
{
	return exceeds(latency->ratio.estimate, allowed_factor(gate, latency->ns[BEFORE])) &&
	       latency->ratio.low > 1 && !latency->is_cut_short[BEFORE];
}

/* The front's mean is what most readers know. After it comes what is surest to have grown. */
static const struct latency *find_failed(const struct gate *gate, const struct latencies *latencies)
{
	const struct latency *worst = NULL;

	if (fails(gate, latencies->at))
		return latencies->at;
	list_for_each(latency, latencies)
		if (fails(gate, latency) && (!worst || latency->ratio.low > worst->ratio.low))
			worst = latency;
	return worst;
}

/* One hiccup blurs the mean, and leaves a percentile that would still show twice the latency. */
static bool can_tell_latency(const struct gate *gate, const struct latencies *latencies)
{
	const struct latency *mean = latencies->at;

	if (mean->is_cut_short[AFTER] || (mean->is_cut_short[BEFORE] && mean->ratio.estimate > 1))
		return false;
	if (can_tell(mean->ratio, allowed_factor(gate, mean->ns[BEFORE])))
		return true;
	if (mean->ratio.estimate >= least_caught_factor)
		return false;
	list_for_each(latency, latencies)
		if (latency->service == mean->service && !latency->handler &&
		    would_show(latency->ratio, least_caught_factor))
			return true;
	return false;
}

static void check_latency(struct verdict *verdict, const struct comparison *comparison)
{
	const struct latency *failed = find_failed(&verdict->gate, &comparison->latencies);
	const struct latency *latency = failed ?: comparison->latencies.at;
	double allowed = allowed_factor(&verdict->gate, latency->ns[BEFORE]);

	verdict->basis = BY_LATENCY;
	verdict->latency = *latency;
	verdict->is_over_limit = exceeds(latency->ratio.estimate, allowed);
	if (failed)
		verdict->status = GATE_FAILED;
	else if (!can_tell_latency(&verdict->gate, &comparison->latencies))
		verdict->status = GATE_UNDECIDED;
	describe_noise(verdict, latency->ratio, allowed);

	double longer = length_to_show(latency->ratio, MAX(least_caught_factor, allowed));
	double each_run = MAX((double)latency->counts[BEFORE] / (double)comparison->runs[BEFORE],
			      (double)latency->counts[AFTER] / (double)comparison->runs[AFTER]);

	if (verdict->status == GATE_UNDECIDED && latency->kind == LATENCY_MEAN && longer > 0)
		verdict->requests_needed =
			(uint64_t)MIN(MAX(ceil(each_run * longer), LEAST_ADVISED_REQUESTS), 0x1p53);
}

static bool is_negligible(const struct waits *waits, const struct scale *scale, double growth)
{
	double length_ns = (double)details_duration_ns(&waits->profile->sides[AFTER].details);

	return scale->unit.ns > 0 &&
	       growth * scale->unit.ns / scale->factors[AFTER] < length_ns * negligible_growth;
}

static void check_stall_time(struct verdict *verdict, const struct waits *waits,
			     const struct comparison *comparison)
{
	const struct gate *gate = &verdict->gate;
	const struct scale *scale = &verdict->scale;
	double before = comparison->figures[BEFORE], after = comparison->figures[AFTER];
	double limit = gate->is_share ? before * gate->limit : gate->limit / scale->unit.ns;

	verdict->basis = BY_STALL_TIME;
	memcpy(verdict->figures, comparison->figures, sizeof(verdict->figures));
	verdict->is_over_limit = exceeds(after - before, limit);
	verdict->is_negligible = is_negligible(waits, scale, after - before);

	bool has_grown = verdict->is_over_limit && !verdict->is_negligible;

	if (has_grown && comparison->change.low > 0) {
		verdict->status = GATE_FAILED;
	} else if (before <= 0 && has_grown) {
		verdict->status = GATE_UNDECIDED;
		verdict->runs_needed =
			comparison->runs[AFTER] < LEAST_ADVISED_RUNS ? LEAST_ADVISED_RUNS : 0;
	} else if (before > 0 && after > 0 &&
		   !is_negligible(waits, scale, MAX(before, after - before))) {
		if (!can_tell(comparison->ratio, 1 + limit / before))
			verdict->status = GATE_UNDECIDED;
		describe_noise(verdict, comparison->ratio, 1 + limit / before);
	}
}

static bool has_load(const struct account *account)
{
	return requests_exist(account) || account->has_uncounted ||
	       account->service.unserved_clients;
}

/* A queue's consumer may listen for nothing but its metrics. Its stalls are its load. */
static bool is_idle_server(const struct waits *waits, const struct scale *scale,
			   const struct comparison *comparison)
{
	const struct details *details = &waits->profile->sides[AFTER].details;
	double stalls = MAX(comparison->figures[BEFORE], comparison->figures[AFTER]);

	return details_have_evidence(details, EVIDENCE_SERVER) && !waits->is_narrowed &&
	       !waits->workers && !scale->is_of_jobs && is_negligible(waits, scale, stalls);
}

/* Returns whether the state of the requests decides, so that no time is to be compared. */
static bool check_load(struct verdict *verdict, const struct waits *waits,
		       const struct comparison *comparison)
{
	const struct account *before = comparison_front(comparison, BEFORE),
			     *after = comparison_front(comparison, AFTER);

	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		const struct details *details = &waits->profile->sides[side].details;
		const struct account *front = comparison_front(comparison, side);

		/* A side without evidence, or cut to a range, may have had any load. */
		if (!waits->off_cpu || !details_common(details, evidence) ||
		    details_sum(details, range.to_ns))
			return false;
		verdict->lacks_data[side] = !requests_have_latency(front) && !front->has_uncounted;
	}
	if (!has_load(before) && !has_load(after) &&
	    !is_idle_server(waits, &verdict->scale, comparison))
		return false;
	if (requests_mostly_fail(before) && requests_have_latency(after) &&
	    !requests_mostly_fail(after)) {
		verdict->basis = BY_RECOVERY;
		return true;
	}
	if (requests_mostly_fail(after))
		verdict->basis = BY_FAILURES;
	else if (verdict->lacks_data[BEFORE] || verdict->lacks_data[AFTER])
		verdict->basis = BY_LACK_OF_LOAD;
	else
		return false;
	verdict->status = GATE_UNDECIDED;
	verdict->requests_needed = verdict->basis == BY_LACK_OF_LOAD ? LEAST_ADVISED_REQUESTS : 0;
	return true;
}

bool gate_check(const struct gate *gate, const struct waits *waits, const struct scale *scale,
		const struct comparison *comparison, struct verdict *verdict_ret,
		struct error *error)
{
	if (!gate->is_share && scale->unit.ns <= 0)
		return fail(
			error,
			"--fail-above is a time, but the weights are %s; give a percentage, or the unit with --countname",
			scale->unit.name);
	*verdict_ret = (struct verdict){ .gate = *gate, .scale = *scale };
	if (comparison->outages.count) {
		verdict_ret->status = GATE_FAILED;
		verdict_ret->outage = comparison->outages.at[0];
	} else if (check_load(verdict_ret, waits, comparison)) {
		return true;
	} else if (comparison->latencies.count) {
		check_latency(verdict_ret, comparison);
	} else {
		check_stall_time(verdict_ret, waits, comparison);
	}
	return true;
}

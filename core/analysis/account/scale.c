#include "core/analysis/account/scale.h"

#include <math.h>

#include "core/analysis/account/front.h"
#include "core/analysis/account/runs.h"

enum {
	LEAST_CALLS = 3,
	LEAST_FACTOR_SHOWN = 20, /* a percentage in the thousands is hard to read */
};

/* Of the recording. A client that calls less does not have its pace set by its calls. */
static const double least_calling_share = 0.5;

/* A smaller one rounds to 0.0%. */
static const double least_shown_change = 0.0005;

static const struct {
	const char *name, *words, *suffix;
} bases[] = {
	[BASIS_RAW] = { "raw", "as raw totals", "" },
	[BASIS_SECOND] = { "per-second", "per second of recording", "/s" },
	[BASIS_OPERATION] = { "per-operation", "per operation", "/op" },
	[BASIS_SHARE] = { "share", "by share, with before scaled to the total of after", "" },
	[BASIS_REQUEST] = { "per-request", "per request", "/request" },
	[BASIS_RUN] = { "per-run", "per run", "/run" },
	[BASIS_CALL] = { "per-call", "per call that the program made", "/call" },
};

const char *basis_name(enum basis basis)
{
	return bases[basis].name;
}

const char *basis_words(enum basis basis)
{
	return bases[basis].words;
}

const char *basis_suffix(enum basis basis)
{
	return bases[basis].suffix;
}

/* How much of each thing that a side's figures can be divided by it has; 0 where that is unknown.
 */
struct extent {
	double seconds, requests, runs, calls;
	bool is_job, has_finished, mostly_calls;
};

/* Whether the recorder started a command that serves nobody. */
static bool is_launched_job(const struct details *details, const struct account *requests)
{
	return !requests_exist(requests) && !requests->has_uncounted &&
	       !details_sum(details, range.to_ns) &&
	       details_have_evidence(details, EVIDENCE_LAUNCHED);
}

static void count_calls(struct extent *extent, const struct waits *waits, enum side_index side)
{
	const struct details *details = &waits->profile->sides[side].details;
	double ns = 0, stalled_ns = 0;

	list_for_each(endpoint, &details->endpoints) {
		extent->calls +=
			endpoint->role == ENDPOINT_CALLED ? endpoint_exchanges(endpoint) : 0;
		ns += (double)endpoint->total_ns;
	}
	list_for_each(wait, &waits->list)
		if (wait->side == side && wait->kind == KIND_STALL &&
		    !reason_is_cpu_wait(wait->reason))
			stalled_ns += (double)wait->weight * waits->unit.ns;
	extent->mostly_calls =
		ns * 2 > stalled_ns && ns > extent->seconds * NS_PER_S * least_calling_share;
}

static struct extent extent_of(const struct waits *waits, enum side_index side)
{
	const struct details *details = &waits->profile->sides[side].details;
	CLEANUP(account_free) struct account requests;

	account_count(&requests, details, ALL_SERVICES);

	struct extent extent = { (double)requests.duration_ns / NS_PER_S,
				 count_front_requests(details), (double)count_runs(details),
				 .is_job = is_launched_job(details, &requests),
				 .has_finished = all_runs_ended_by_exit(details) };

	if (!details_have_evidence(details, EVIDENCE_SERVER) && !details_sum(details, range.to_ns))
		count_calls(&extent, waits, side);
	return extent;
}

/* A job that hangs is cut short, and must still be compared with one that finished. */
static bool are_jobs(const struct extent *before, const struct extent *after)
{
	return before->is_job && after->is_job && (before->has_finished || after->has_finished);
}

static enum basis choose_basis(const struct extent *before, const struct extent *after)
{
	if (before->requests > 0 && after->requests > 0)
		return BASIS_REQUEST;
	if (are_jobs(before, after))
		return BASIS_RUN;
	if (MIN(before->calls, after->calls) >= LEAST_CALLS &&
	    (before->mostly_calls || after->mostly_calls))
		return BASIS_CALL;
	if (before->seconds > 0 && after->seconds > 0)
		return BASIS_SECOND;
	return before->runs > 1 || after->runs > 1 ? BASIS_RUN : BASIS_RAW;
}

struct scale scale_for(const struct waits *waits, const struct scale_options *options)
{
	const struct side *sides = waits->profile->sides;
	struct scale scale = { waits->profile->is_comparison ? options->basis : BASIS_RAW,
			       waits->unit };
	struct extent extents[SIDE_COUNT] = {};

	for (enum side_index side = 0; scale.basis != BASIS_RAW && side < SIDE_COUNT; side++)
		extents[side] = extent_of(waits, side);
	if (scale.basis == BASIS_AUTOMATIC) {
		scale.basis = choose_basis(&extents[BEFORE], &extents[AFTER]);
		scale.is_of_jobs =
			scale.basis == BASIS_RUN && are_jobs(&extents[BEFORE], &extents[AFTER]);
	}
	if (scale.basis == BASIS_SECOND &&
	    MIN(extents[BEFORE].seconds, extents[AFTER].seconds) <= 0)
		scale.basis = BASIS_RAW;
	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		scale.factors[side] = options->factor > 0 ? options->factor : 1;
		scale.factors[side] /= scale.basis == BASIS_SECOND	? extents[side].seconds
				       : scale.basis == BASIS_REQUEST	? extents[side].requests
				       : scale.basis == BASIS_CALL	? extents[side].calls
				       : scale.basis == BASIS_RUN	? extents[side].runs
				       : scale.basis == BASIS_OPERATION ? options->operations[side]
									: 1;
	}
	if (scale.basis == BASIS_SHARE && sides[BEFORE].total && sides[AFTER].total)
		scale.factors[BEFORE] *= (double)sides[AFTER].total / (double)sides[BEFORE].total;
	return scale;
}

struct scale scale_for_metric(const struct waits *metric, const struct scale_options *options,
			      const struct waits *waits)
{
	struct scale_options plain = absolute_scale_options(options);
	struct scale scale = scale_for(waits, &plain);

	scale.unit = metric->unit;
	return scale;
}

struct scale_options absolute_scale_options(const struct scale_options *options)
{
	struct scale_options plain = *options;

	plain.factor = 0;
	plain.basis = plain.basis == BASIS_SHARE ? BASIS_AUTOMATIC : plain.basis;
	return plain;
}

struct phrase format_figure(const struct scale *scale, double figure)
{
	struct unit hundredths = scale->unit;
	struct phrase number, phrase;

	hundredths.decimals = 2;
	if (scale->unit.ns > 0)
		number = format_time(figure * scale->unit.ns);
	else
		number = format_weight(
			&hundredths,
			(uint64_t)MIN(figure / (double)power_of_ten(scale->unit.decimals) * 100 +
					      0.5,
				      1e19));
	snprintf(phrase.text, sizeof(phrase.text), "%.100s%s", number.text,
		 basis_suffix(scale->basis));
	return phrase;
}

struct phrase format_scaled(const struct scale *scale, enum side_index side, uint64_t weight)
{
	if (scale->factors[side] == 1 && !*basis_suffix(scale->basis))
		return format_weight(&scale->unit, weight);
	return format_figure(scale, scaled(scale, side, weight));
}

static struct phrase with_sign(double difference, struct phrase size)
{
	struct phrase phrase;

	snprintf(phrase.text, sizeof(phrase.text), "%c%.108s", difference < 0 ? '-' : '+',
		 size.text);
	return phrase;
}

struct phrase format_difference(const struct scale *scale, double before, double after)
{
	return with_sign(after - before, format_figure(scale, fabs(after - before)));
}

struct phrase format_change(double before, double after)
{
	if (before <= 0)
		return after > 0 ? (struct phrase){ "new" } : (struct phrase){ "+0%" };
	if (fabs(after - before) < before * least_shown_change)
		return (struct phrase){ "+0%" };
	return with_sign(after - before, format_rough_percent(fabs(after - before) / before));
}

struct phrase format_growth(double before, double after)
{
	struct phrase phrase;

	if (before <= 0 || after < before * LEAST_FACTOR_SHOWN)
		return format_change(before, after);
	snprintf(phrase.text, sizeof(phrase.text), "×%.100s",
		 format_count((uint64_t)MIN(round(after / before), 0x1p63)).text);
	return phrase;
}

enum presence presence_of(const double figures[SIDE_COUNT], const double floors[SIDE_COUNT])
{
	if (figures[BEFORE] > 0 && figures[AFTER] <= 0)
		return figures[BEFORE] < floors[AFTER] ? PRESENT_UNSURE : PRESENT_REMOVED;
	if (figures[AFTER] > 0 && figures[BEFORE] <= 0)
		return figures[AFTER] < floors[BEFORE] ? PRESENT_UNSURE : PRESENT_NEW;
	return PRESENT_IN_BOTH;
}

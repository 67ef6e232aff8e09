#include "core/analysis/compare/ratio.h"

#include <math.h>

enum {
	/* What a side's requests or waits tell of its spread counts as much as this many runs do.
	 */
	ASSUMED_RUNS = 2,
	/* With fewer, chance alone often puts all runs of one side above those of the other. */
	LEAST_ORDERED_RUNS = 3,
	MOST_RUNS = 100,
};

/* Of the logarithm: the least difference that a pair of runs can show. */
static const double least_gap = 0.02;
/* A true change must lie this many standard errors past the margin to show in nine cases of ten. */
static const double power_quantile = 1.28;
/* Of a figure: no margin takes it all the way to 0. */
static const double most_taken = 0.999;

void measured_pair_free(struct measured_pair *pair)
{
	free(pair->sides[AFTER].runs.at);
	free(pair->sides[BEFORE].runs.at);
}

static double run_count(const struct measured *side)
{
	return (double)MAX(side->runs.count, 1);
}

/* Of Student's distribution, for 95% on both sides. */
static double student_quantile(double degrees)
{
	static const double few[] = { 12.71, 4.30, 3.18, 2.78, 2.57 };
	size_t whole = (size_t)MIN(MAX(degrees + 1e-6, 1), 1e6);

	return whole <= ARRAY_SIZE(few) ? few[whole - 1]
					: NORMAL_QUANTILE + 2.4 / ((double)whole - 1);
}

struct scatter {
	double variance; /* of one run's logarithm */
	double center; /* their mean, less the logarithm of the figure. One wild run pulls it below
			  0 */
};

static struct run_figure sum_of_runs(const struct measured *side)
{
	struct run_figure all = {};

	list_for_each(run, &side->runs) {
		all.sum += run->sum;
		all.size += run->size;
	}
	return all;
}

static struct scatter scatter_of(const struct measured *side)
{
	struct run_figure all = sum_of_runs(side);
	double count = run_count(side), mean = 0, squares = 0, relative_squares = 0;
	bool has_empty_run = false;

	if (count < 2 || all.sum <= 0 || all.size <= 0)
		return (struct scatter){};
	list_for_each(run, &side->runs) {
		double share = run->sum / all.sum, weight = run->size / all.size;

		relative_squares += pow(share - weight, 2);
		has_empty_run |= share <= 0 || weight <= 0;
		if (has_empty_run)
			continue;
		mean += weight * log(share / weight);
		squares += weight * pow(log(share / weight), 2);
	}
	/* A run without any has no logarithm. The variance relative to the figure is about the
	 * same. */
	if (has_empty_run)
		return (struct scatter){ relative_squares * count * count / (count - 1) };
	return (struct scatter){ MAX(squares - mean * mean, 0) * count / (count - 1),
				 mean + side->offset };
}

struct spread {
	double variance; /* of one run */
	double degrees;
};

/* Two runs alone tell little of their spread, so it is pooled with what one run would assume. */
static struct spread spread_of(const struct measured *side)
{
	double runs = run_count(side), assumed = side->chance * runs + side->drift;
	double assumed_degrees = assumed > 0 ? ASSUMED_RUNS : 0,
	       degrees = assumed_degrees + runs - 1;

	if (degrees <= 0)
		return (struct spread){};

	double pooled =
		(assumed * assumed_degrees + scatter_of(side).variance * (runs - 1)) / degrees;

	return (struct spread){ MAX(pooled, side->chance * runs), degrees };
}

/* Fills in all but the ratio itself and its range. */
static struct ratio noise_of(const struct measured_pair *pair)
{
	const struct measured *sides = pair->sides;
	struct spread spreads[SIDE_COUNT] = { spread_of(&sides[0]), spread_of(&sides[1]) };
	bool has_runs = sides[BEFORE].runs.count > 1 || sides[AFTER].runs.count > 1;
	struct ratio ratio = { .is_known = has_runs };
	double variance = 0, divisor = 0;

	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		struct spread spread = spreads[side];
		double runs = run_count(&sides[side]);

		if (sides[side].figure <= 0)
			continue;
		/* A single run is as far from the truth as one of the other side's runs. */
		if (runs < 2 && has_runs && spreads[!side].variance > spread.variance)
			spread = spreads[!side];
		ratio.variance += spread.variance;
		ratio.chance_variance += sides[side].chance * runs;
		variance += spread.variance / runs;
		divisor += pow(spread.variance / runs, 2) / MAX(spread.degrees, 1);
	}

	/* The degrees of freedom are Welch's. */
	double quantile = has_runs && divisor > 0 ? student_quantile(variance * variance / divisor)
						  : NORMAL_QUANTILE;

	ratio.margin = quantile * sqrt(variance);
	ratio.is_known |= variance > 0;
	return ratio;
}

struct extremes {
	double least, most;
};

/* Of the runs' figures, as factors of the side's. */
static struct extremes extremes_of(const struct measured *side)
{
	struct extremes extremes = { 1, 1 };
	struct run_figure all = sum_of_runs(side);

	list_for_each(run, &side->runs) {
		if (all.sum <= 0 || run->size <= 0)
			continue;

		double factor = run->sum / run->size / (all.sum / all.size) * exp(side->offset);

		extremes.least = MIN(extremes.least, factor);
		extremes.most = MAX(extremes.most, factor);
	}
	return extremes;
}

/* By how much one run must differ from another to show a change. Infinite without pairs. */
static double gap_for_pairs(const struct measured_pair *pair, struct ratio noise)
{
	const struct measured *sides = pair->sides;
	size_t runs = MIN(sides[BEFORE].runs.count, sides[AFTER].runs.count);
	double assumed = noise.chance_variance + sides[BEFORE].drift + sides[AFTER].drift;

	if (runs >= LEAST_ORDERED_RUNS)
		return MAX(sqrt(noise.chance_variance), least_gap);
	return runs > 1 && assumed > 0 ? NORMAL_QUANTILE * sqrt(assumed) : INFINITY;
}

static double from_counts(const struct measured_pair *pair)
{
	bool is_repeated = pair->sides[BEFORE].runs.count > 1 && pair->sides[AFTER].runs.count > 1;

	return is_repeated ? 0 : pair->from_counts;
}

/* The logarithm of the factor by which a figure shrinks without this much of it. */
static double log_without(double figure, double amount)
{
	return -log(1 - MIN(amount / figure, most_taken));
}

struct ratio ratio_between(const struct measured_pair *pair)
{
	const struct measured *before = &pair->sides[BEFORE], *after = &pair->sides[AFTER];
	struct extremes old = extremes_of(before), fresh = extremes_of(after);
	struct ratio ratio = noise_of(pair);
	double shift = scatter_of(after).center - scatter_of(before).center;
	double gap = exp(gap_for_pairs(pair, ratio));
	double of_counts = log_without(MAX(before->figure, after->figure), from_counts(pair));

	ratio.margin = hypot(ratio.margin, of_counts);
	ratio.variance += pow(of_counts / NORMAL_QUANTILE, 2);
	ratio.chance_variance += pow(of_counts / NORMAL_QUANTILE, 2);
	ratio.estimate = after->figure / before->figure;
	ratio.low = ratio.estimate * exp(MIN(shift, 0) - ratio.margin);
	ratio.high = ratio.estimate * exp(MAX(shift, 0) + ratio.margin);

	/* A change that every pair of runs shows is no noise, however much its size varies. */
	double least = ratio.estimate * fresh.least / old.most / gap;
	double most = old.least > 0 ? ratio.estimate * fresh.most / old.least * gap : INFINITY;

	if (least > 1)
		ratio.low = MAX(ratio.low, least);
	if (most < 1)
		ratio.high = MIN(ratio.high, most);
	if (pair->from_machine > 0) {
		ratio.from_machine = log_without(after->figure, pair->from_machine);
		ratio.low /= exp(ratio.from_machine);
	} else {
		ratio.from_machine = log_without(before->figure, -pair->from_machine);
		ratio.high *= exp(ratio.from_machine);
	}
	return ratio;
}

/* Of a figure that only one side has. */
static struct change range_of(const struct measured_pair *pair, const struct measured *side)
{
	struct ratio noise = noise_of(pair);
	double figure = side->figure, counts = from_counts(pair);
	double low =
		figure - hypot(figure * (1 - exp(scatter_of(side).center - noise.margin)), counts);

	if (isfinite(gap_for_pairs(pair, noise)))
		low = MAX(low, figure * extremes_of(side).least / exp(gap_for_pairs(pair, noise)));
	return (struct change){ figure, MAX(low, 0),
				figure + hypot(figure * (exp(noise.margin) - 1), counts),
				noise.is_known };
}

struct change difference_between(const struct measured_pair *pair)
{
	double before = pair->sides[BEFORE].figure, after = pair->sides[AFTER].figure;

	if (before <= 0)
		return range_of(pair, &pair->sides[AFTER]);
	if (after <= 0) {
		struct change range = range_of(pair, &pair->sides[BEFORE]);

		return (struct change){ -before, -before, -range.low, range.is_known };
	}

	struct ratio ratio = ratio_between(pair);

	if (ratio.low == ratio.high)
		return (struct change){ after - before, after - before, after - before,
					ratio.is_known };
	return (struct change){ after - before, before * (ratio.low - 1), before * (ratio.high - 1),
				ratio.is_known };
}

uint64_t runs_to_show(struct ratio ratio, double factor)
{
	for (uint64_t runs = LEAST_ORDERED_RUNS; runs <= MOST_RUNS; runs++) {
		double quantile =
			student_quantile((double)(runs - 1 + ASSUMED_RUNS)) + power_quantile;

		if (quantile * sqrt(ratio.variance / (double)runs) + ratio.from_machine <=
		    log(factor))
			return runs;
	}
	return 0;
}

double length_to_show(struct ratio ratio, double factor)
{
	double error = (log(factor) - ratio.from_machine) / (NORMAL_QUANTILE + power_quantile);
	double room = error * error - (ratio.variance - ratio.chance_variance);

	return error > 0 && room > 0 ? MAX(ratio.chance_variance / room, 1) : 0;
}

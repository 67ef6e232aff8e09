#include "collect/backends/bpf/windows/exchanges.h"

#include <math.h>

/* A sample that catches the very end of a load must not speak for the gap before it alone. */
static const double weight_of_older_samples = 0.5;
/* A measure serves if it grows by at least this much for each exchange. */
static const double least_for_exchange[MEASURE_COUNT] = { 0.5, 0.5, 0.125, 0 };

/* Writes and switches may be those of other exchanges, and a few would mostly tell of chance. */
static const double least_in_sample[MEASURE_COUNT] = { 1, 32, 32, 0 };

#define WORD_OF(field) (offsetof(struct endpoint_totals, field) / sizeof(__u64))

struct exchanges {
	double count, ns;
};

static struct exchanges exchanges_in(const double *words)
{
	struct exchanges all = {};

	for (size_t i = 0; i < LATENCY_BUCKETS; i++) {
		all.count += words[WORD_OF(buckets) + 2 * i];
		all.ns += words[WORD_OF(buckets) + 2 * i + 1];
	}
	return all;
}

static void subtract(double *words_ret, const struct endpoint_totals *later,
		     const struct endpoint_totals *earlier)
{
	for (size_t i = 0; i < TOTALS_WORDS; i++)
		words_ret[i] =
			(double)(__s64)(((const __u64 *)later)[i] - ((const __u64 *)earlier)[i]);
}

/* The best that serves for so many exchanges. */
static enum measure measure_for(double count, const double in_samples[MEASURE_COUNT])
{
	enum measure measure = 0;

	while (measure < MEASURE_TIME &&
	       (in_samples[measure] < least_in_sample[measure] ||
		in_samples[measure] < count * least_for_exchange[measure]))
		measure++;
	return measure;
}

/* What the recent samples must be multiplied by, to stand for the time since the last one. */
static double scale_of(const struct exchange_estimate *estimate, const struct activity *activities)
{
	enum measure measure = estimate->measure;
	double in_samples = estimate->recent_activities[measure];

	if (in_samples <= 0)
		return 0;
	return (double)(activities[measure].all - estimate->activities[measure].all) / in_samples;
}

static void add_recent_to_settled(struct exchange_estimate *estimate,
				  const struct activity *activities)
{
	double scale = scale_of(estimate, activities);

	for (size_t i = 0; i < TOTALS_WORDS; i++)
		estimate->settled[i] += estimate->recent[i] * scale;
	for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
		estimate->activities[measure].all = activities[measure].all;
}

void exchanges_settle(struct exchange_estimate *estimate,
		      const struct activity activities[MEASURE_COUNT])
{
	/* If no sample has met an exchange, the first that does must stand for this time too. */
	if (exchanges_in(estimate->recent).count > 0)
		add_recent_to_settled(estimate, activities);
}

void exchanges_take_sample(struct exchange_estimate *estimate,
			   const struct endpoint_totals *samples,
			   const struct activity activities[MEASURE_COUNT])
{
	double fresh[TOTALS_WORDS], in_sample[MEASURE_COUNT], kept = weight_of_older_samples;

	subtract(fresh, samples, &estimate->read);
	for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
		in_sample[measure] = (double)(activities[measure].in_samples -
					      estimate->activities[measure].in_samples);

	struct exchanges seen = exchanges_in(fresh);
	enum measure best = seen.count > 0 ? measure_for(seen.count, in_sample) : estimate->measure;

	/* A measure knows nothing of the samples from before it served, as of a new connection's.
	 */
	if (best < estimate->measure)
		kept = 0;
	estimate->measure = best;
	for (size_t i = 0; i < TOTALS_WORDS; i++)
		estimate->recent[i] = estimate->recent[i] * kept + fresh[i];
	for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
		estimate->recent_activities[measure] =
			estimate->recent_activities[measure] * kept + in_sample[measure];
	add_recent_to_settled(estimate, activities);
	estimate->read = *samples;
	memcpy(estimate->activities, activities, sizeof(estimate->activities));
	if (seen.count <= 0)
		return;
	estimate->samples++;
	estimate->sum_of_means += seen.ns / seen.count;
	estimate->sum_of_squares += pow(seen.ns / seen.count, 2);
}

void exchanges_add_estimate(const struct exchange_estimate *estimate,
			    const struct activity activities[MEASURE_COUNT],
			    struct endpoint_totals *totals)
{
	double scale = scale_of(estimate, activities), words[TOTALS_WORDS];

	for (size_t i = 0; i < TOTALS_WORDS; i++)
		words[i] = MAX(estimate->settled[i] + estimate->recent[i] * scale, 0);
	/* A bucket's mean must stay within it when its count is rounded. */
	for (double *count = words + WORD_OF(buckets); count < words + TOTALS_WORDS; count += 2)
		count[1] *= *count > 0 ? round(*count) / *count : 0;
	for (size_t i = 0; i < TOTALS_WORDS; i++)
		((__u64 *)totals)[i] += (__u64)llround(words[i]);
}

double exchanges_sampled(const struct exchange_estimate *estimate)
{
	double words[TOTALS_WORDS];

	subtract(words, &estimate->read, &(struct endpoint_totals){});
	return exchanges_in(words).count;
}

double exchanges_estimated(const struct exchange_estimate *estimate)
{
	return exchanges_in(estimate->settled).count;
}

double exchanges_error(const struct exchange_estimate *estimate)
{
	double samples = estimate->samples;

	if (samples < 1)
		return 0;

	double squared_mean = pow(estimate->sum_of_means / samples, 2);
	double squares = MAX(estimate->sum_of_squares / squared_mean - samples, 0);

	return sqrt((squares + pow(assumed_spread_of_samples, 2)) / samples / samples);
}

void exchanges_forget_error(struct exchange_estimate *estimate)
{
	estimate->samples = estimate->sum_of_means = estimate->sum_of_squares = 0;
}

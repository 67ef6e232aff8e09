#include "core/analysis/normalize.h"

#include <math.h>

static const struct {
	const char *name, *words, *suffix;
} bases[] = {
	[BASIS_RAW] = { "raw", "as raw totals", "" },
	[BASIS_SECOND] = { "per-second", "per second of recording", "/s" },
	[BASIS_OPERATION] = { "per-operation", "per operation", "/op" },
	[BASIS_SHARE] = { "share", "by share, with before scaled to the total of after", "" },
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

struct scale scale_for(const struct waits *waits, const struct scale_options *options)
{
	const struct side *sides = waits->profile->sides;
	struct scale scale = { waits->profile->is_comparison ? options->basis : BASIS_RAW,
			       waits->unit };
	double seconds[SIDE_COUNT];

	for (enum side_index side = 0; side < SIDE_COUNT; side++)
		seconds[side] = (double)details_duration_ns(&sides[side].details) / NS_PER_S;
	if (scale.basis == BASIS_AUTOMATIC)
		scale.basis = seconds[BEFORE] > 0 && seconds[AFTER] > 0 ? BASIS_SECOND : BASIS_RAW;
	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		scale.factors[side] = options->factor > 0 ? options->factor : 1;
		if (scale.basis == BASIS_SECOND)
			scale.factors[side] /= seconds[side];
		else if (scale.basis == BASIS_OPERATION)
			scale.factors[side] /= options->operations[side];
	}
	if (scale.basis == BASIS_SHARE && sides[BEFORE].total && sides[AFTER].total)
		scale.factors[BEFORE] *= (double)sides[AFTER].total / (double)sides[BEFORE].total;
	return scale;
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
	return with_sign(after - before, format_rough_percent(fabs(after - before) / before));
}

enum presence presence_of(const double figures[SIDE_COUNT], const double floors[SIDE_COUNT])
{
	if (figures[BEFORE] > 0 && figures[AFTER] <= 0)
		return figures[BEFORE] < floors[AFTER] ? PRESENT_UNSURE : PRESENT_REMOVED;
	if (figures[AFTER] > 0 && figures[BEFORE] <= 0)
		return figures[AFTER] < floors[BEFORE] ? PRESENT_UNSURE : PRESENT_NEW;
	return PRESENT_IN_BOTH;
}

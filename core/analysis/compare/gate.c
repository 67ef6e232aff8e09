#include "core/analysis/compare/gate.h"

#include <math.h>

enum {
	LEAST_USEFUL_RUNS = 3,
	MOST_RUNS = 1000,
};

/* Growth under a millisecond a second is noise. */
static const double negligible_growth = 0.001;

uint64_t runs_needed(const struct compared_total *total, double figure)
{
	double margin = total->change.estimate - total->change.low;
	double runs = (double)MIN(total->runs[BEFORE], total->runs[AFTER]);

	if (is_beyond_noise(total->change) || margin <= figure || total->change.high <= figure ||
	    figure <= 0)
		return 0;
	/* The margin shrinks with the root of their number. */
	return (uint64_t)MIN(MAX(ceil(runs * pow(margin / figure, 2)), LEAST_USEFUL_RUNS),
			     MOST_RUNS);
}

static bool is_negligible(const struct waits *waits, const struct scale *scale, double growth)
{
	double length_ns = (double)details_duration_ns(&waits->profile->sides[AFTER].details);

	return scale->unit.ns > 0 &&
	       growth * scale->unit.ns / scale->factors[AFTER] < length_ns * negligible_growth;
}

bool gate_check(const struct gate *gate, const struct waits *waits, const struct scale *scale,
		const struct compared_total *total, struct verdict *verdict_ret,
		struct error *error)
{
	if (!gate->is_share && scale->unit.ns <= 0)
		return fail(
			error,
			"--fail-above is a time, but the weights are %s; give a percentage, or the unit with --countname",
			scale->unit.name);

	double before = total->figures[BEFORE], after = total->figures[AFTER];
	double limit = gate->is_share ? before * gate->limit : gate->limit / scale->unit.ns;
	bool over = after - before > limit * (1 + 1e-9);
	bool negligible = is_negligible(waits, scale, after - before);
	AUTO_TEXT struct text text = {};

	verdict_ret->exceeded = over && !negligible && total->change.low > 0;
	verdict_ret->runs_needed = is_negligible(waits, scale, total->change.high)
					   ? 0
					   : runs_needed(total, limit > 0 ? limit : after - before);
	text_printf(&text, "The gate %s: %s went from %s to %s (%s), %s the limit of %s%s%s.",
		    verdict_ret->exceeded ? "failed" : "passed",
		    waits->off_cpu ? "stall time" : "the total", format_figure(scale, before).text,
		    format_figure(scale, after).text, format_growth(before, after).text,
		    over ? "above" : "within",
		    gate->is_share ? format_rough_percent(gate->limit).text
				   : format_time(gate->limit).text,
		    gate->is_share ? "" : basis_suffix(scale->basis),
		    !over || verdict_ret->exceeded ? ""
		    : negligible		   ? ", but by less than 1 ms a second"
						   : ", but within the noise");
	if (verdict_ret->runs_needed)
		text_printf(
			&text,
			" There is too little data to hold that limit: about %s a side would do.",
			format_counted(verdict_ret->runs_needed, "run").text);
	snprintf(verdict_ret->text, sizeof(verdict_ret->text), "%s", text_string(&text));
	return true;
}

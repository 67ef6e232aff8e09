#include "core/analysis/gate.h"

/* Growth under a millisecond a second is noise. */
static const double negligible_growth = 0.001;

bool gate_check(const struct gate *gate, const struct waits *waits,
		const struct scale_options *options, struct verdict *verdict_ret,
		struct error *error)
{
	/* Shares of the total cannot say whether anything got slower. */
	struct scale_options normalization = {
		.basis = options->basis == BASIS_SHARE ? BASIS_AUTOMATIC : options->basis,
		.operations = { options->operations[AFTER], options->operations[BEFORE] }
	};
	struct scale scale = scale_for(waits, &normalization);
	struct wait_totals totals = waits_totals(waits);
	double before = scaled(&scale, BEFORE, totals.by_panel[BEFORE][PANEL_STALLS]);
	double after = scaled(&scale, AFTER, totals.by_panel[AFTER][PANEL_STALLS]);
	double growth_ns = (after - before) * scale.unit.ns;
	double length_ns = (double)details_duration_ns(&waits->profile->sides[AFTER].details);

	if (!gate->is_share && scale.unit.ns <= 0)
		return fail(
			error,
			"--fail-above is a time, but the weights are %s; give a percentage, or the unit with --countname",
			scale.unit.name);

	bool over = gate->is_share ? after - before > before * gate->limit * (1 + 1e-9)
				   : growth_ns > gate->limit;
	bool negligible = scale.unit.ns > 0 &&
			  growth_ns / scale.factors[AFTER] < length_ns * negligible_growth;

	verdict_ret->exceeded = over && !negligible;
	snprintf(verdict_ret->text, sizeof(verdict_ret->text),
		 "The gate %s: %s went from %.40s to %.40s (%.20s), %s the limit of %.30s%s%s.",
		 verdict_ret->exceeded ? "failed" : "passed",
		 waits->off_cpu ? "stall time" : "the total", format_figure(&scale, before).text,
		 format_figure(&scale, after).text, format_change(before, after).text,
		 over ? "above" : "within",
		 gate->is_share ? format_rough_percent(gate->limit).text
				: format_time(gate->limit).text,
		 gate->is_share ? "" : basis_suffix(scale.basis),
		 over && negligible ? ", but by less than 1 ms a second" : "");
	return true;
}

#include "render/wording/verdict.h"

#include <inttypes.h>
#include <signal.h>

#include "render/wording/change.h"
#include "render/wording/wording.h"

void add_latency_change(struct text *text, const struct analysis *analysis,
			const struct latency *latency)
{
	if (latency->kind == LATENCY_OF_RUN) {
		text_add_string(text, "the time of a run");
	} else {
		if (latency->kind == LATENCY_MEAN)
			text_add_string(text, "the mean latency");
		else
			text_printf(text, "the p%u", latency->percentile);
		text_add_string(text, " of requests");
		add_compared_service(text, analysis, latency->service, " to ");
	}
	if (latency->handler) {
		text_add_string(text, " that go through ");
		add_name(text, analysis->waits->profile, latency->handler);
	}
	text_printf(
		text, " went from %s%s to %s%s (%s)", latency->is_cut_short[BEFORE] ? "over " : "",
		format_time(latency->ns[BEFORE]).text, latency->is_cut_short[AFTER] ? "over " : "",
		format_time(latency->ns[AFTER]).text,
		format_growth(latency->ns[BEFORE], latency->ns[AFTER]).text);
}

static void add_ending(struct text *text, const struct analysis *analysis,
		       const struct outage *outage)
{
	const struct account *account =
		accounts_find(&analysis->findings.compared.accounts[AFTER], outage->service);
	struct ending ending = outage->ending;
	const char *signal = ending.signal < NSIG ? sigabbrev_np((int)ending.signal) : NULL;

	if (account->service.program)
		add_quoted(text, account->service.program);
	else
		text_add_string(text, "the service");
	if (outage->kind == OUTAGE_EXITED)
		text_add_string(text, " exited during the recording");
	else if (!ending.signal)
		text_printf(text, " exited with status %" PRIu64, ending.status);
	else if (signal)
		text_printf(text, " was ended by the signal SIG%s", signal);
	else
		text_printf(text, " was ended by signal %" PRIu64, ending.signal);
	if (outage->kind == OUTAGE_ENDED)
		text_printf(text, ", %s into the recording",
			    format_time((double)ending.after_ns).text);
}

static void add_failures(struct text *text, const struct analysis *analysis,
			 const struct outage *outage)
{
	text_printf(text, "%s of %s", format_count(outage->failed[AFTER]).text,
		    format_counted(outage->all[AFTER], "request").text);
	add_compared_service(text, analysis, outage->service, " to ");
	text_printf(text, " got %s, against %s of %s before",
		    outage->kind == OUTAGE_ERRORS ? "a server error (HTTP 5xx)" : "no answer",
		    outage->failed[BEFORE] ? format_count(outage->failed[BEFORE]).text : "none",
		    format_count(outage->all[BEFORE]).text);
}

static void add_lack_of_load(struct text *text, const struct analysis *analysis)
{
	const struct verdict *verdict = analysis->verdict;
	enum side_index side = verdict->lacks_data[AFTER] ? AFTER : BEFORE;
	uint64_t count = comparison_front(&analysis->findings.compared, side)->served.lengths.count;
	const char *name = side == AFTER ? "AFTER" : "BEFORE";

	if (verdict->lacks_data[BEFORE] && verdict->lacks_data[AFTER])
		text_add_string(text, "neither side has enough answered requests to compare");
	else if (count)
		text_printf(text, "%s answered only %s", name,
			    format_counted(count, "request").text);
	else
		text_printf(text, "%s got no load", name);
	text_printf(
		text,
		". Check that the load reaches the recorded process while it is recorded, and send at least %s",
		format_counted(verdict->requests_needed, "request").text);
}

static void add_limit(struct text *text, const struct verdict *verdict)
{
	struct gate gate = verdict->gate;
	bool is_excused = verdict->is_over_limit && verdict->status != GATE_FAILED;

	text_printf(
		text, ", %s the limit of %s", verdict->is_over_limit ? "above" : "within",
		(gate.is_share ? format_rough_percent(gate.limit) : format_time(gate.limit)).text);
	if (!gate.is_share && verdict->basis == BY_STALL_TIME)
		text_add_string(text, basis_suffix(verdict->scale.basis));
	if (is_excused)
		text_add_string(text, verdict->is_negligible ? ", but by less than 1 ms a second"
							     : ", but within the noise");
}

static void add_what_would_do(struct text *text, const struct verdict *verdict)
{
	if (verdict->latency.is_cut_short[AFTER] || verdict->latency.is_cut_short[BEFORE]) {
		text_add_string(
			text,
			" The recording ended before the command did. Leave -d out, or make it longer.");
		return;
	}
	if (verdict->least_shown > 0)
		text_printf(text, " The noise would hide a change of up to %s.",
			    format_growth(1, 1 + verdict->least_shown).text);
	if (verdict->is_machine_busy)
		text_add_string(
			text,
			" Other programs took more of the CPUs on one side: record both on an equally busy machine.");
	else if (verdict->requests_needed)
		text_printf(text, " One run a side with %s would do.",
			    format_counted(verdict->requests_needed, "request").text);
	else if (verdict->runs_needed)
		text_printf(text, " About %s a side would %s.",
			    format_counted(verdict->runs_needed, "run").text,
			    verdict->status == GATE_PASSED ? "hold the limit" : "do");
	else if (verdict->status == GATE_UNDECIDED)
		text_add_string(
			text,
			" The runs differ too much for more of them to help: steady the load.");
}

static void add_reason(struct text *text, const struct analysis *analysis)
{
	const struct verdict *verdict = analysis->verdict;
	const double *figures = verdict->figures;

	switch (verdict->basis) {
	case BY_OUTAGE:
		if (verdict->outage.kind == OUTAGE_ENDED || verdict->outage.kind == OUTAGE_EXITED)
			add_ending(text, analysis, &verdict->outage);
		else
			add_failures(text, analysis, &verdict->outage);
		break;
	case BY_LATENCY:
		add_latency_change(text, analysis, &verdict->latency);
		add_limit(text, verdict);
		break;
	case BY_STALL_TIME:
		text_printf(text, "%s went from %s to %s (%s)",
			    analysis->waits->off_cpu ? "stall time" : "the total",
			    format_figure(&verdict->scale, figures[BEFORE]).text,
			    format_figure(&verdict->scale, figures[AFTER]).text,
			    format_growth(figures[BEFORE], figures[AFTER]).text);
		add_limit(text, verdict);
		break;
	case BY_RECOVERY:
		text_add_string(text, "most requests failed before, and are now answered");
		break;
	case BY_LACK_OF_LOAD:
		add_lack_of_load(text, analysis);
		break;
	case BY_FAILURES:
		text_add_string(
			text,
			"most requests get no answer or an error, and BEFORE does not show that this is new. Record two builds that work");
		break;
	}
}

void add_verdict(struct text *text, const struct analysis *analysis)
{
	static const char *const openings[] = { [GATE_PASSED] = "The gate passed: ",
						[GATE_FAILED] = "The gate failed: ",
						[GATE_UNDECIDED] = "The gate cannot tell: " };
	const struct verdict *verdict = analysis->verdict;

	if (!verdict)
		return;
	text_add_string(text, openings[verdict->status]);
	add_reason(text, analysis);
	text_add_char(text, '.');
	if (verdict->status != GATE_FAILED &&
	    (verdict->basis == BY_LATENCY || verdict->basis == BY_STALL_TIME))
		add_what_would_do(text, verdict);
}

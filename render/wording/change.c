#include "render/wording/change.h"

#include "render/wording/causes.h"
#include "render/wording/wording.h"

void add_change_sentence(struct text *text, const struct analysis *analysis,
			 const struct finding *finding)
{
	double before = finding->figures[BEFORE], after = finding->figures[AFTER];
	const struct cause *peer = finding_main_cause(analysis, finding, CAUSE_PEER);

	text_add_string(text, finding->presence == PRESENT_REMOVED ? "Removed: "
			      : finding->presence == PRESENT_NEW   ? "New: "
			      : after > before			   ? "Grew: "
			      : after < before			   ? "Shrank: "
								   : "Unchanged: ");
	if (analysis->waits->off_cpu) {
		text_add_string(text, finding->reason == REASON_RUNNING ? "time " : "waiting ");
		add_finding_wait(text, analysis, finding);
	} else if (finding->function || finding->callee) {
		add_call_site(text, analysis, finding);
	} else {
		add_name(text, analysis->waits->profile, finding->thread);
	}
	if (peer && analysis->waits->off_cpu && finding->evidence & EVIDENCE_ON_REPLY) {
		text_add_string(text, " from ");
		add_quoted_path(text, peer->name);
	}
	if (finding->presence == PRESENT_IN_BOTH)
		text_printf(text, ", from %s to %s (%s)",
			    format_figure(&analysis->scale, before).text,
			    format_figure(&analysis->scale, after).text,
			    format_change(before, after).text);
	else
		text_printf(text, ", %s %s", before > 0 ? "which was" : "now",
			    format_figure(&analysis->scale, before + after).text);
	text_add_char(text, '.');
}

void add_change_headline(struct text *text, const struct analysis *analysis)
{
	const struct scale *scale = &analysis->scale;
	const uint64_t *after = analysis->findings.totals.by_panel[AFTER];
	const uint64_t *before = analysis->findings.totals.by_panel[BEFORE];

	text_printf(text, "%s went from %s to %s (%s), compared %s.",
		    analysis->waits->off_cpu ? "Stall time" : "The total",
		    format_scaled(scale, BEFORE, before[PANEL_STALLS]).text,
		    format_scaled(scale, AFTER, after[PANEL_STALLS]).text,
		    format_change(scaled(scale, BEFORE, before[PANEL_STALLS]),
				  scaled(scale, AFTER, after[PANEL_STALLS]))
			    .text,
		    basis_words(scale->basis));
}

#include "render/wording/causes.h"

#include "core/analysis/judge/call_site.h"
#include "core/profile/frame.h"
#include "render/wording/holders.h"
#include "render/wording/wording.h"

enum {
	MAX_NAMED = 3,
	MAX_OWNER_FRAMES = 8,
};

static const double main_share = 0.5, least_share = 0.05;

static const struct {
	const char *in_sentence, *heading;
} cause_words[CAUSE_COUNT] = {
	[CAUSE_FILE] = { ", on ", "Files: " },
	[CAUSE_LOCK] = { ", on ", "Locks: " },
	[CAUSE_PEER] = { ", to ", "Peers: " },
	[CAUSE_DEVICE] = { ", on ", "Devices: " },
	[CAUSE_PREEMPTOR] = { ", behind ", "Ran in its place: " },
	[CAUSE_OWNER] = { ", held by ", "Held by " },
	[CAUSE_WAKER] = { ", woken by ", "Woken by " },
};

double cause_share(const struct analysis *analysis, const struct finding *finding,
		   const struct cause *cause)
{
	const struct finding_side *side = &finding->sides[finding->described];
	/* A cause's amount includes the time on the run queue, which the finding's weight leaves
	 * out. */
	uint64_t whole = amount_of_weight(&analysis->waits->unit, side->weight) +
			 (reason_is_cpu_wait(finding->reason) || analysis->waits->workers
				  ? 0
				  : side->stats.run_queue_ns);

	return whole ? MIN((double)cause->amount / (double)whole, 1) : 0;
}

const struct cause *finding_main_cause(const struct analysis *analysis,
				       const struct finding *finding, enum cause_kind kind)
{
	const struct cause *cause;

	return causes_heaviest(&finding->sides[finding->described].stats.causes, kind, &cause, 1) &&
			       cause_share(analysis, finding, cause) >= main_share
		       ? cause
		       : NULL;
}

const char *finding_source(const struct analysis *analysis, const struct finding *finding)
{
	const struct cause *source = finding_main_cause(analysis, finding, CAUSE_SOURCE);

	if (!source || !finding->function)
		return NULL;

	/* The recorder chose the frame by the rules of its day, and today's may choose another. */
	const char *file = profile_frame_info(analysis->waits->profile, finding->function).file;

	return !file || starts_with(file_name_of(source->name), file_name_of(file)) ? source->name
										    : NULL;
}

const struct cause *finding_deadlock(const struct finding *finding)
{
	const struct cause *cycle;

	return causes_heaviest(&finding->sides[finding->described].stats.causes, CAUSE_DEADLOCK,
			       &cycle, 1)
		       ? cycle
		       : NULL;
}

static void add_actor(struct text *text, struct profile *profile, const char *folded)
{
	struct actor actor = actor_of(profile, folded);

	if (!strcmp(folded, FRAME_TIMER))
		text_add_string(text, "a timer");
	else if (!strcmp(folded, FRAME_INTERRUPT))
		text_add_string(text, "an interrupt");
	else
		add_name(text, profile, actor.thread);
	if (actor.function || actor.callee)
		text_add_string(text, " in ");
	add_call(text, profile, actor.function, actor.callee);
}

static void add_cause_name(struct text *text, const struct analysis *analysis,
			   const struct cause *cause)
{
	if (cause->kind == CAUSE_OWNER || cause->kind == CAUSE_WAKER)
		add_actor(text, analysis->waits->profile, cause->name);
	else
		add_quoted_path(text, cause->name);
}

/* That a timer ends a sleep, or an interrupt a wait for the disk, goes without saying. */
static bool is_obvious(const struct finding *finding, const struct cause *cause)
{
	return cause->kind == CAUSE_WAKER &&
	       !strcmp(cause->name, finding->reason == REASON_SLEEP  ? FRAME_TIMER
				    : finding->reason == REASON_DISK ? FRAME_INTERRUPT
								     : FRAME_NOT_SAMPLED);
}

static bool is_told_elsewhere(const struct analysis *analysis, const struct finding *finding,
			      const struct cause *cause)
{
	if (!analysis->waits->off_cpu)
		return false;
	/* A lock without a name is only an address, which the figures give. */
	if (cause->kind == CAUSE_LOCK)
		return starts_with(cause->name, "0x");
	return cause->kind == CAUSE_PEER ||
	       (cause->kind == CAUSE_OWNER && finding_root_cause(finding));
}

void add_main_causes(struct text *text, const struct analysis *analysis,
		     const struct finding *finding)
{
	for (enum cause_kind kind = 0; kind < CAUSE_COUNT; kind++) {
		const struct cause *cause = finding_main_cause(analysis, finding, kind);

		if (!cause_words[kind].in_sentence || !cause || is_obvious(finding, cause) ||
		    is_told_elsewhere(analysis, finding, cause))
			continue;
		text_add_string(text, cause_words[kind].in_sentence);
		add_cause_name(text, analysis, cause);
	}
}

static void add_owner_stack(struct text *text, struct profile *profile, const char *folded)
{
	AUTO_FREE struct path path = {};

	profile_add_folded_names(profile, slice_of(folded), &path);
	if (path.count < 2)
		return;

	size_t first = path.count > MAX_OWNER_FRAMES + 1 ? path.count - MAX_OWNER_FRAMES : 1;

	text_printf(text, " While it held the lock, it waited in %s", first > 1 ? "… → " : "");
	for (size_t i = first; i < path.count; i++) {
		add_name(text, profile, path.at[i]);
		text_add_string(text, i + 1 < path.count ? " → " : ".");
	}
}

void add_cause_figures(struct text *text, const struct analysis *analysis,
		       const struct finding *finding)
{
	const struct cause *causes[MAX_NAMED];
	size_t start = text->length;

	for (enum cause_kind kind = 0; kind < CAUSE_COUNT; kind++) {
		size_t count =
			cause_words[kind].heading
				? causes_heaviest(&finding->sides[finding->described].stats.causes,
						  kind, causes, MAX_NAMED)
				: 0;

		while (count && cause_share(analysis, finding, causes[count - 1]) < least_share)
			count--;
		for (size_t i = 0; i < count; i++) {
			text_printf(text, "%s%s", i ? "," : "", text->length > start ? " " : "");
			text_add_string(text, i ? "" : cause_words[kind].heading);
			add_cause_name(text, analysis, causes[i]);
			text_printf(text, " (%s)%s",
				    format_rough_percent(cause_share(analysis, finding, causes[i]))
					    .text,
				    i + 1 == count ? "." : "");
		}
		if (count && kind == CAUSE_OWNER)
			add_owner_stack(text, analysis->waits->profile, causes[0]->name);
	}
}

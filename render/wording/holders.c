#include "render/wording/holders.h"

#include "core/profile/frame.h"
#include "render/wording/wording.h"

const struct chain_link *finding_root_cause(const struct finding *finding)
{
	const struct chain_link *last =
		finding->chain.count ? &finding->chain.links[finding->chain.count - 1] : NULL;

	return last && last->is_explained ? last : NULL;
}

void add_holder_activity(struct text *text, const struct profile *profile,
			 const struct chain_link *link)
{
	const char *resource = link->resource ? profile_true_name(profile, link->resource) : NULL;
	bool on_socket = link->resource_is_peer;

	if (!link->is_explained)
		return;
	if (link->awaits_client) {
		text_add_string(text, "waits for its client");
		return;
	}
	if (link->reason == REASON_RUNNING && link->words) {
		text_printf(text, "is busy with %s", link->words);
	} else if (link->reason == REASON_RUNNING) {
		text_add_string(text, "is running");
	} else if (link->reason == REASON_SLEEP && !link->words) {
		text_add_string(text, "sleeps");
	} else {
		text_add_string(text, "waits ");
		add_awaited(text, (struct awaited_thing){ link->reason, link->evidence, link->words,
							  on_socket ? resource : NULL,
							  link->is_task ? "task" : NULL });
	}
	if (link->function || link->callee) {
		text_add_string(text,
				link->reason == REASON_RUNNING ? ", most of all in " : " in ");
		add_call(text, profile, link->function, link->callee);
	}
	if (resource && !on_socket) {
		text_add_string(text, ", on ");
		add_quoted_path(text, resource);
	}
}

/* What a thread is to the one that waits for it. */
static const char *relation(enum reason reason, uint32_t evidence, bool is_first)
{
	if (reason == REASON_LOCK || reason == REASON_GIL)
		return "its holder";
	if (reason == REASON_CHILD)
		return "its child";
	if (reason == REASON_CONDITION)
		return is_first ? "that thread" : "that one";
	if (evidence & EVIDENCE_ON_ROOM)
		return "its reader";
	if (evidence & EVIDENCE_ON_REPLY)
		return "the peer";
	return reason == REASON_PIPE ? "its writer" : "the thread that ends the wait";
}

void add_holders(struct text *text, const struct analysis *analysis, const struct finding *finding)
{
	const struct profile *profile = analysis->waits->profile;
	enum reason reason = finding->demand == DEMAND_HELPER ? REASON_CONDITION : finding->reason;
	uint32_t evidence = finding->evidence;

	for (size_t i = 0; i < finding->chain.count; i++) {
		const struct chain_link *link = &finding->chain.links[i];
		bool is_client = i && link[-1].awaits_client;
		bool is_nameless =
			link->is_task &&
			!strcmp(profile_true_name(profile, link->thread), FRAME_SOME_TASK);

		/* That another thread of the same pool ends the wait goes without saying. */
		if (!link->is_explained && link->thread == finding->thread && !link->process &&
		    !link->client)
			return;
		if (is_nameless && !link->is_explained)
			return;
		if (is_nameless) {
			text_printf(text, "; %s ", relation(reason, evidence, !i));
		} else if (is_client) {
			text_add_string(text, ", which ");
		} else if (!link->is_explained && !link->process && link->client) {
			text_printf(text, "; %s is the session of ",
				    relation(reason, evidence, !i));
			add_name(text, profile, link->client);
			return;
		} else {
			/* Only locks and pools tell which task has them. */
			bool is_pool = link->is_task && reason != REASON_LOCK;

			text_printf(text, "; %s%s",
				    is_pool ? "a holder" : relation(reason, evidence, !i),
				    link->is_explained ? ", " : " is ");
			add_name(text, profile, link->process ?: link->thread);
			text_add_string(text, link->is_explained ? ", " : "");
		}
		add_holder_activity(text, profile, link);
		if (link->client) {
			text_add_string(text, link->awaits_client ? ", " : ", for its client ");
			add_name(text, profile, link->client);
		}
		reason = link->reason;
		evidence = link->evidence;
	}
}

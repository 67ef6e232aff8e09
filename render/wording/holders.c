#include "render/wording/holders.h"

const struct chain_link *finding_root_cause(const struct finding *finding)
{
	const struct chain_link *last =
		finding->chain.count ? &finding->chain.links[finding->chain.count - 1] : NULL;

	return last && last->is_explained ? last : NULL;
}

struct awaited_thing awaited_by_holder(const struct profile *profile, const struct chain_link *link)
{
	return (struct awaited_thing){
		link->reason,
		link->evidence,
		link->words,
		link->resource_is_peer ? profile_true_name(profile, link->resource) : NULL,
		link->is_task ? "task" : NULL,
	};
}

void add_holder_activity(struct text *text, const struct profile *profile,
			 const struct chain_link *link)
{
	const char *resource = link->resource ? profile_true_name(profile, link->resource) : NULL;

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
		add_awaited(text, awaited_by_holder(profile, link));
	}
	if (link->function || link->callee) {
		text_add_string(text,
				link->reason == REASON_RUNNING ? ", most of all in " : " in ");
		add_call(text, profile, link->function, link->callee);
	}
	if (link->lacks_cpu)
		text_add_string(text, ", but mostly waits for a CPU");
	if (resource && !link->resource_is_peer) {
		text_add_string(text, ", on ");
		add_quoted_path(text, resource);
	}
}

const char *holder_relation(const struct finding *finding, size_t place)
{
	const struct chain_link *link = &finding->chain.links[place];
	enum reason reason = finding->demand == DEMAND_HELPER ? REASON_CONDITION : finding->reason;
	uint32_t evidence = finding->evidence;

	if (place) {
		reason = link[-1].reason;
		evidence = link[-1].evidence;
	}
	if (place && link[-1].awaits_client)
		return "its client";
	if (reason == REASON_LOCK || reason == REASON_GIL)
		return "its holder";
	/* Only locks and pools tell which task has them. */
	if (link->is_task && !link->is_nameless)
		return "a holder";
	if (reason == REASON_CHILD)
		return "its child";
	if (reason == REASON_CONDITION)
		return place ? "that one" : "that thread";
	if (evidence & EVIDENCE_ON_ROOM)
		return "its reader";
	if (evidence & EVIDENCE_ON_REPLY)
		return "the peer";
	return reason == REASON_PIPE ? "its writer" : "the thread that ends the wait";
}

void add_holders(struct text *text, const struct analysis *analysis, const struct finding *finding)
{
	const struct profile *profile = analysis->waits->profile;

	for (size_t i = 0; i < finding->chain.count; i++) {
		const struct chain_link *link = &finding->chain.links[i];
		const char *relation = holder_relation(finding, i);

		if (!link_is_worth_naming(finding, link))
			return;
		if (link->is_nameless) {
			text_printf(text, "; %s ", relation);
		} else if (i && link[-1].awaits_client) {
			text_add_string(text, ", which ");
		} else if (!link->is_explained && !link->process && link->client) {
			text_printf(text, "; %s is the session of ", relation);
			add_name(text, profile, link->client);
			return;
		} else {
			text_printf(text, "; %s%s", relation, link->is_explained ? ", " : " is ");
			add_name(text, profile, link->process ?: link->thread);
			text_add_string(text, link->is_explained ? ", " : "");
		}
		add_holder_activity(text, profile, link);
		if (link->client) {
			text_add_string(text, link->awaits_client ? ", " : ", for its client ");
			add_name(text, profile, link->client);
		}
	}
}

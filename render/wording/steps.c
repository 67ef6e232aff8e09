#include "render/wording/steps.h"

#include "render/wording/holders.h"
#include "render/wording/requests.h"

static const char *const delays[DELAY_COUNT] = {
	[DELAY_CONNECTING] = "connecting",
	[DELAY_ROUND_TRIPS] = "round trips",
	[DELAY_RETRANSMITS] = "lost packets",
	[DELAY_NAGLE] = "the call is held back by Nagle's algorithm",
	[DELAY_PEERS_NAGLE] = "pauses of 40 ms within the reply",
	[DELAY_FULL_WINDOW] = "sending to a full window",
};

const char *program_of(const struct account *account)
{
	if (account->service.is_job)
		return "the job";
	return account->service.program ?: "the service";
}

static void add_holder_name(struct text *text, const struct step *step, const struct profile *names)
{
	const struct finding *site = &step->share->site;
	const struct chain_link *link = &site->chain.links[step->link];
	const char *name = profile_true_name(names, link->process ?: link->thread);
	const char *pid = link->process ? strstr(name, " (PID ") : NULL;

	text_add_string(text, holder_relation(site, step->link));
	if (!link->is_nameless)
		text_printf(text, ": %.*s", (int)(pid ? (size_t)(pid - name) : strlen(name)), name);
}

void add_step_label(struct text *text, const struct step *step, const struct profile *names)
{
	switch (step->kind) {
	case STEP_SERVICE:
		text_add_string(text, program_of(step->account));
		break;
	case STEP_WORKERS:
		text_add_string(text, "behind others that are ");
		add_request_part_name(text, &step->part);
		break;
	case STEP_PART:
		add_request_part_name(text, &step->part);
		break;
	case STEP_NETWORK:
		text_add_string(text, delays[step->delay]);
		break;
	case STEP_HOLDER:
		add_holder_name(text, step, names);
		break;
	case STEP_STACK:
		break;
	}
}

void add_holder_label(struct text *text, const struct chain_link *link, const struct profile *names)
{
	if (link->awaits_client) {
		text_add_string(text, "waiting for its client");
	} else if (link->reason == REASON_RUNNING) {
		text_add_string(text, "running");
	} else {
		text_add_string(text, "waiting ");
		add_awaited(text, awaited_by_holder(names, link));
	}
}

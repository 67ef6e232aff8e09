/*
 * With followed processes, and in a comparison, the tree comes from another analysis than the
 * findings do. A call site is then found again by the key of one of its stacks.
 */
#include "core/analysis/account/requests_view.h"

#include "core/analysis/account/runs.h"
#include "core/analysis/account/site.h"

/* Of the requests' time. A finding with less is too thin to be seen among them. */
static const double least_seen_share = 0.01;

struct numbering {
	const struct findings *findings;
	bool is_comparison;
	struct hashmap place_of_stack;
	struct hashmap place_of_likeness;
};

static bool has_findings_of_tasks(const struct findings *findings)
{
	list_for_each(finding, &findings->stalls)
		if (finding->is_of_tasks)
			return true;
	return false;
}

static const struct account *front_of(const struct findings *findings, const struct waits *waits,
				      enum side_index side)
{
	if (!waits->profile->is_comparison)
		return findings_have_answer(waits) ? &findings->requests : NULL;
	if (!findings->compared.has_accounts || !findings->whole[side])
		return NULL;
	return findings_account(&findings->whole[side]->findings,
				comparison_front(&findings->compared, side)->service_id);
}

const struct account *drawn_account(const struct findings *findings, const struct waits *waits,
				    enum side_index side)
{
	for (enum side_index each = 0; each < profile_side_count(waits->profile); each++) {
		const struct account *front = front_of(findings, waits, each);

		if (!front || front->whole_ns <= 0)
			return NULL;
		/* A job's tasks wait side by side, and so are no parts of its time. */
		if (front->service.is_job && has_findings_of_tasks(findings))
			return NULL;
		if (waits->profile->is_comparison && !front->service.is_job &&
		    !requests_flow(front))
			return NULL;
	}
	return front_of(findings, waits, side);
}

/* A task's finding may have been given a better reason than its waits have. */
static uint64_t identity_of(uint64_t stack_key, enum wait_kind kind, enum reason reason,
			    uint32_t service, bool is_of_task)
{
	return hash_mix(hash_mix(stack_key, key_pair(kind, service)), is_of_task ? 0 : reason + 1);
}

static void index_stacks(struct numbering *numbering, const struct waits *waits,
			 const uint64_t *sites, enum side_index side)
{
	AUTO_FREE uint64_t *keys = profile_stack_keys(waits->profile);

	list_for_each(wait, &waits->list) {
		if (wait->side != side || wait_panel(wait) != PANEL_STALLS)
			continue;

		size_t place =
			findings_place_of_site(numbering->findings, sites[wait - waits->list.at]);

		if (place)
			hashmap_set(&numbering->place_of_stack,
				    identity_of(keys[wait->node], wait->kind, wait->reason,
						wait_service(waits, wait), waits->are_tasks),
				    place);
	}
}

static bool is_without_stack(const struct finding *site)
{
	return site->upstream || !site->stack_key;
}

/* What finds a finding that has no stack: its peer, which may be NULL, or else its kind. */
static uint64_t likeness_of(const struct finding *finding, const char *peer)
{
	uint64_t key = hash_mix(hash_mix(FNV_START, key_pair(finding->service, finding->reason)),
				finding->is_held_answer);

	return peer ? hash_string(hash_mix(key, 2), peer) : hash_mix(key, finding->is_in_bursts);
}

/* From the last, so that the first of several alike stays. */
static void index_likenesses(struct numbering *numbering)
{
	const struct finding_list *stalls = &numbering->findings->stalls;

	for (size_t place = stalls->count; place; place--) {
		const struct finding *finding = &stalls->at[place - 1];

		if (finding->is_queue)
			continue;
		hashmap_set(&numbering->place_of_likeness, likeness_of(finding, NULL), place);
		hashmap_set(&numbering->place_of_likeness,
			    likeness_of(finding, finding_peer(finding)), place);
	}
}

static size_t place_of_share(const struct numbering *numbering, const struct time_share *share)
{
	const struct finding *site = &share->site;

	/* A comparison lists the queue by itself. */
	if (share->is_queue && numbering->is_comparison)
		return 0;
	if (!is_without_stack(site))
		return hashmap_get(&numbering->place_of_stack,
				   identity_of(site->stack_key, site->kind, site->reason,
					       site->service, site->is_of_tasks));
	return hashmap_get(&numbering->place_of_likeness, likeness_of(site, site->upstream));
}

static size_t place_of_part(const struct findings *findings, const struct step *step)
{
	if (!request_part_is_queue(&step->part) && step->part.kind != PART_UNEXPLAINED)
		return 0;
	list_for_each(finding, &findings->stalls) {
		bool is_its_queue = finding->is_queue && request_part_is_queue(&step->part);
		bool is_its_rest = finding->is_parked && step->part.kind == PART_UNEXPLAINED;

		if (account_covers(step->account, finding->service) &&
		    (is_its_queue || is_its_rest))
			return finding - findings->stalls.at + 1;
	}
	return 0;
}

static void number_steps(struct requests_view *view, const struct findings *findings,
			 const struct waits *waits, enum side_index side)
{
	struct numbering numbering = { findings, waits->profile->is_comparison };
	AUTO_WAITS struct waits tasks = {};

	index_stacks(&numbering, waits, findings->sites.of_waits, side);
	if (waits_classify_tasks(&tasks, waits))
		index_stacks(&numbering, &tasks, findings->sites.of_tasks, side);
	index_likenesses(&numbering);
	view->places = allocate(view->tree.count, sizeof(*view->places));
	list_for_each(step, &view->tree) {
		uint32_t *place = &view->places[step - view->tree.at];

		if (step->kind == STEP_STACK && step->share)
			*place = place_of_share(&numbering, step->share);
		else if (step->kind == STEP_PART)
			*place = place_of_part(findings, step);
	}
	hashmap_free(&numbering.place_of_stack);
	hashmap_free(&numbering.place_of_likeness);
}

void requests_view_make(struct requests_view *view_ret, const struct findings *findings,
			const struct waits *waits, enum side_index side, double least_share)
{
	const struct account *front = drawn_account(findings, waits, side);
	const struct site *site = findings->whole[side];

	*view_ret = (struct requests_view){ .factor = 1 };
	if (!front)
		return;
	if (requests_flow(front))
		view_ret->factor /= (double)front->served.lengths.count;
	else if (waits->profile->is_comparison)
		view_ret->factor /= (double)count_runs(&waits->profile->sides[side].details);
	request_tree_build(&view_ret->tree, site ? &site->findings : findings,
			   site ? &site->waits : waits, front->service_id, least_share);
	number_steps(view_ret, findings, waits, side);
}

void requests_view_free(struct requests_view *view)
{
	free(view->tree.at);
	free(view->places);
}

static bool is_reached(const struct accounts *accounts, const struct account *from,
		       uint32_t service, unsigned hops)
{
	if (account_covers(from, service))
		return true;
	list_for_each(part, &from->parts) {
		const struct account *callee =
			part->callee && hops ? accounts_find(accounts, part->callee) : NULL;

		if (callee && callee != from && is_reached(accounts, callee, service, hops - 1))
			return true;
	}
	return false;
}

bool requests_view_has(const struct findings *findings, const struct waits *waits,
		       const struct finding *finding)
{
	const struct account *front = drawn_account(findings, waits, finding->described);
	const struct site *site = findings->whole[finding->described];
	bool is_part = finding->is_queue || finding->is_parked || finding_is_computing(finding);

	if (!front || !is_reached(site ? &site->findings.accounts : &findings->accounts, front,
				  finding->service, MAX_HOPS / 2))
		return false;
	if (waits->profile->is_comparison && front->service.is_job)
		return true;
	return is_part || finding->sides[finding->described].accounted_ns + finding->queue_ns >
				  front->whole_ns * least_seen_share;
}

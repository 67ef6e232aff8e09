#include "core/analysis/account/site.h"

#include "core/analysis/account/answer.h"
#include "core/profile/followed.h"

void site_free(struct site *site)
{
	if (!site)
		return;
	findings_free(&site->findings);
	waits_free(&site->waits);
	profile_free(site->profile);
	free(site);
}

static const char *text_of(const struct profile *profile, uint32_t name)
{
	return name ? profile_true_name(profile, name) : "";
}

static bool is_same(const struct finding *finding, const struct profile *profile,
		    const struct finding *other, const struct profile *others)
{
	if (finding->service != other->service || finding->reason != other->reason ||
	    finding->kind != other->kind)
		return false;
	if (finding_peer(finding) || finding_peer(other))
		return !strcmp(finding_peer(finding) ?: "", finding_peer(other) ?: "");
	return !strcmp(text_of(profile, finding->function), text_of(others, other->function)) &&
	       !strcmp(text_of(profile, finding->callee), text_of(others, other->callee));
}

static const struct finding *find_in_site(const struct site *site, const struct finding *finding,
					  const struct profile *profile)
{
	const struct finding_list *lists[] = { &site->findings.stalls, &site->findings.minor };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		list_for_each(other, lists[i])
			if (is_same(finding, profile, other, site->profile))
				return other;
	return NULL;
}

static uint64_t identity_of(const struct waits *waits, const struct classified_stack *wait,
			    const uint64_t *keys)
{
	uint64_t key = hash_mix(keys[wait->node], key_pair(wait->reason, wait->kind == KIND_WOKEN));

	return hash_mix(key, key_pair(wait_evidence(waits, wait), wait_service(waits, wait)));
}

/* The targets' waits were judged before any was followed or compared, and those verdicts stand. */
static void keep_verdicts(struct waits *site, const struct waits *waits, enum side_index side)
{
	AUTO_FREE uint64_t *keys = profile_stack_keys(waits->profile);
	AUTO_FREE uint64_t *site_keys = profile_stack_keys(site->profile);
	AUTO_HASHMAP struct hashmap place_of = {};

	list_for_each(wait, &waits->list)
		if (wait->side == side)
			hashmap_set(&place_of, identity_of(waits, wait, keys),
				    wait - waits->list.at + 1);
	list_for_each(wait, &site->list) {
		uint32_t place = hashmap_get(&place_of, identity_of(site, wait, site_keys));
		const struct classified_stack *judged = place ? &waits->list.at[place - 1] : wait;

		wait->kind = judged->kind;
		wait->grounds = judged->grounds;
		wait->demand = judged->demand;
		wait->is_guess = judged->is_guess;
	}
}

static struct site *make_site(const struct waits *waits, enum side_index side)
{
	/* A comparison has moved some waits to the stacks that they were matched with. */
	AUTO_FREE uint64_t *weights = allocate(waits->profile->tree.nodes.count, sizeof(*weights));

	list_for_each(wait, &waits->list)
		weights[wait->node] += wait->side == side ? wait->weight : 0;

	struct profile *profile = profile_with_followed(waits->profile, side, weights);

	if (!profile)
		return NULL;

	struct site *site = allocate(1, sizeof(*site));

	site->profile = profile;
	site->has_followed = profile_has_followed(waits->profile, side);
	waits_classify(&site->waits, profile, waits->options);
	keep_verdicts(&site->waits, waits, side);

	struct scale scale = scale_for(&site->waits, &(struct scale_options){});

	findings_gather(&site->findings, &site->waits, &scale);
	return site;
}

void add_sites(struct findings *findings, const struct waits *waits)
{
	const struct profile *profile = waits->profile;

	if (!waits->off_cpu || waits->is_narrowed || !waits->options ||
	    details_sum(&profile->sides[AFTER].details, filters.slower_than_ns))
		return;
	for (enum side_index side = 0; side < profile_side_count(profile); side++)
		if (findings->compared.has_accounts ||
		    (side == AFTER && profile_has_followed(profile, side)))
			findings->whole[side] = make_site(waits, side);

	const struct site *site = findings->whole[AFTER];

	list_for_each(finding, &findings->stalls)
		if (site && site->has_followed && finding->described == AFTER)
			finding->in_site = find_in_site(site, finding, profile);
}

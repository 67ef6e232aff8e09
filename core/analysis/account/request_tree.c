#include "core/analysis/account/request_tree.h"

#include "core/analysis/account/computing.h"
#include "core/profile/metrics.h"

/* A wait's whole time, or its time for one peer. */
struct site_entry {
	const struct classified_stack *wait;
	double ns;
	uint32_t earlier;
};

/* The waits of threads or of tasks, chained by call site, and by that and a peer. */
struct site_index {
	const struct waits *waits;
	struct hashmap last_of_key; /* counting from 1 */
	LIST(struct site_entry) entries;
};

struct builder {
	struct request_tree *tree;
	const struct findings *findings;
	struct site_index threads, tasks;
	struct weighted_stacks *stacks_of_share; /* made when they are first needed */
	struct hashmap first_share_of_key;	 /* counting from 1 */
	uint32_t *next_share;
	double least_ns;
};

static void add_entry(struct site_index *index, uint64_t key, const struct classified_stack *wait,
		      double ns)
{
	uint32_t last = hashmap_get(&index->last_of_key, key);

	if (last && index->entries.at[last - 1].wait == wait) {
		index->entries.at[last - 1].ns += ns;
		return;
	}
	list_add(&index->entries, (struct site_entry){ wait, ns, last });
	hashmap_set(&index->last_of_key, key, index->entries.count);
}

static void index_wait(struct site_index *index, uint64_t site, const struct classified_stack *wait)
{
	const struct waits *waits = index->waits;

	add_entry(index, hash_string(site, NULL), wait, (double)wait->weight * waits->unit.ns);
	for (size_t i = 0; i < wait->detail_count; i++)
		list_for_each(cause, &wait_details(waits, wait)[i].stats.causes)
			if (cause->kind == CAUSE_PEER)
				add_entry(index, hash_string(site, cause->name), wait,
					  (double)cause->amount);
}

static void index_sites(struct site_index *index, const struct waits *waits, const uint64_t *sites)
{
	*index = (struct site_index){ waits };
	for (size_t i = 0; sites && i < waits->list.count; i++)
		index_wait(index, sites[i], &waits->list.at[i]);
}

/* All shares of the queue have one key. */
static uint64_t share_key(bool is_queue, const struct request_part *part)
{
	return is_queue ? 0 : request_part_key(part);
}

static void index_shares(struct builder *builder)
{
	const struct time_shares *shares = builder->findings->shares;

	builder->next_share = allocate(shares->count, sizeof(*builder->next_share));
	for (size_t i = shares->count; i-- > 0;) {
		uint64_t key = share_key(shares->at[i].is_queue, &shares->at[i].part);

		builder->next_share[i] = hashmap_get(&builder->first_share_of_key, key);
		hashmap_set(&builder->first_share_of_key, key, i + 1);
	}
}

static void builder_free(struct builder *builder)
{
	for (size_t i = 0; i < builder->findings->shares->count; i++)
		free(builder->stacks_of_share[i].at);
	free(builder->stacks_of_share);
	hashmap_free(&builder->threads.last_of_key);
	hashmap_free(&builder->tasks.last_of_key);
	free(builder->threads.entries.at);
	free(builder->tasks.entries.at);
	hashmap_free(&builder->first_share_of_key);
	free(builder->next_share);
}

/* With a peer, only the waits for that one count. */
static void list_waits(struct weighted_stacks *stacks, const struct site_index *index,
		       const struct time_share *share, const char *peer, bool only_of_requests)
{
	const struct waits *waits = index->waits;

	stacks->profile = waits->profile;
	for (uint32_t number = hashmap_get(&index->last_of_key, hash_string(share->site.id, peer));
	     number; number = index->entries.at[number - 1].earlier) {
		const struct site_entry *entry = &index->entries.at[number - 1];

		if (entry->ns > 0 &&
		    (!only_of_requests || wait_delays_its_request(waits, entry->wait)))
			list_add(stacks, (struct weighted_stack){ entry->wait->node, entry->ns });
	}
}

static const struct weighted_stacks *stacks_of(struct builder *builder, const struct step *step)
{
	const struct time_share *share = step->share;
	const struct site_index *index =
		share->site.is_of_tasks ? &builder->tasks : &builder->threads;
	struct weighted_stacks *stacks =
		&builder->stacks_of_share[share - builder->findings->shares->at];
	bool only_of_requests = !share->is_queue && !step->account->service.is_job;

	/* An event loop's poll is not where its calls were made. */
	if (stacks->profile || share->site.demand == DEMAND_CALLS)
		return stacks;
	if (finding_is_computing(&share->site) && share->site.grounds == GROUNDS_SAMPLES) {
		list_samples(stacks, &share->site, builder->threads.waits);
		return stacks;
	}
	list_waits(stacks, index, share, share->part.peer, only_of_requests);
	if (!stacks->count)
		list_waits(stacks, index, share, NULL, only_of_requests);
	return stacks;
}

/* It has all that its parent has, but for the kind and the time. Returns its place. */
static uint32_t add_step(struct builder *builder, uint32_t parent, enum step_kind kind, double ns)
{
	struct step step = builder->tree->at[parent];

	step.kind = kind;
	step.parent = parent;
	step.ns = step.self_ns = MIN(ns, builder->tree->at[parent].self_ns);
	step.node = 0;
	step.is_thin = false;
	builder->tree->at[parent].self_ns -= step.ns;
	list_add(builder->tree, step);
	return builder->tree->count - 1;
}

static void add_stacks(struct builder *builder, uint32_t parent, const struct time_share *share,
		       double ns)
{
	struct step like = { .account = builder->tree->at[parent].account, .share = share };
	const struct weighted_stacks *stacks = stacks_of(builder, &like);
	double all_ns = 0, thin_ns = 0;
	size_t first = builder->tree->count;

	list_for_each(stack, stacks)
		all_ns += stack->ns;
	list_for_each(stack, stacks) {
		double stack_ns = ns * stack->ns / all_ns;

		if (stack_ns < builder->least_ns) {
			thin_ns += stack_ns;
			continue;
		}
		add_step(builder, parent, STEP_STACK, stack_ns);
		list_last(builder->tree)->node = stack->node;
	}
	if (!stacks->count || thin_ns > 0) {
		add_step(builder, parent, STEP_STACK, stacks->count ? thin_ns : ns);
		list_last(builder->tree)->is_thin = stacks->count;
	}
	for (size_t i = first; i < builder->tree->count; i++) {
		builder->tree->at[i].share = share;
		builder->tree->at[i].profile = stacks->profile;
	}
}

static void expand_service(struct builder *builder, uint32_t place)
{
	const struct step service = builder->tree->at[place];

	list_for_each(part, &service.account->parts) {
		add_step(builder, place, STEP_PART,
			 service.ns * part->ns / service.account->whole_ns);
		list_last(builder->tree)->part = *part;
	}
}

static bool has_findings(const struct findings *findings, const struct account *account)
{
	list_for_each(finding, &findings->stalls)
		if (account_covers(account, finding->service))
			return true;
	return false;
}

static void expand_part(struct builder *builder, uint32_t place)
{
	const struct step step = builder->tree->at[place];
	bool is_queue = request_part_is_queue(&step.part);
	double whole_ns = is_queue ? requests_queue_ns(step.account) : step.part.ns;

	/* Where nothing stalls, the queue is only the time that a free worker takes to wake. */
	if (is_queue && !has_findings(builder->findings, step.account))
		return;
	for (uint32_t number =
		     hashmap_get(&builder->first_share_of_key, share_key(is_queue, &step.part));
	     number; number = builder->next_share[number - 1]) {
		const struct time_share *share = &builder->findings->shares->at[number - 1];
		double ns = step.ns * share->part.ns / whole_ns;
		uint32_t parent = place;

		if (!account_covers(step.account, share->site.service))
			continue;
		if (is_queue) {
			parent = add_step(builder, place, STEP_WORKERS, ns);
			list_last(builder->tree)->part = share->part;
		}
		add_stacks(builder, parent, share, ns);
	}
	/* Calls that no stack is known for still lead to their callee. */
	if (step.part.peer && builder->tree->at[place].self_ns >= builder->least_ns) {
		add_step(builder, place, STEP_STACK, step.ns);
		list_last(builder->tree)->share = NULL;
	}
}

static bool is_below(const struct request_tree *tree, uint32_t place, const struct account *account)
{
	for (; place; place = tree->at[place].parent)
		if (tree->at[place].account == account)
			return true;
	return false;
}

/* Returns whether the callee is traced. */
static bool add_callee(struct builder *builder, uint32_t place)
{
	const struct step stack = builder->tree->at[place];
	struct passage passage = passage_of(builder->findings,
					    &builder->threads.waits->profile->sides[AFTER].details,
					    stack.account->service_id, stack.part.peer);
	bool has_callee = passage.callee && stack.depth < MAX_HOPS &&
			  !is_below(builder->tree, place, passage.callee);

	if (has_callee) {
		add_step(builder, place, STEP_SERVICE, stack.ns * passage.in_callee);
		list_last(builder->tree)->account = passage.callee;
		list_last(builder->tree)->depth++;
	}
	for (enum network_delay delay = DELAY_CONNECTING; delay < DELAY_COUNT; delay++) {
		double ns = stack.ns * passage.link.ns_by_delay[delay] / MAX(passage.whole_ns, 1);

		if (ns < builder->least_ns)
			continue;
		add_step(builder, place, STEP_NETWORK, ns);
		list_last(builder->tree)->delay = delay;
	}
	return has_callee;
}

static void add_holder(struct builder *builder, uint32_t place, size_t link)
{
	const struct step waiter = builder->tree->at[place];

	if (!waiter.share || link >= waiter.share->site.chain.count)
		return;

	const struct finding *site = &waiter.share->site;

	if (!link_is_worth_naming(site, &site->chain.links[link]))
		return;
	add_step(builder, place, STEP_HOLDER, waiter.ns * site->chain.links[link].share);

	struct step *holder = list_last(builder->tree);

	holder->link = link;
	holder->profile = (site->is_of_tasks ? builder->tasks : builder->threads).waits->profile;
	holder->node = site->chain.links[link].is_explained ? site->chain.links[link].node : 0;
}

static void expand(struct builder *builder, uint32_t place)
{
	const struct step *step = &builder->tree->at[place];

	if (step->kind == STEP_SERVICE) {
		expand_service(builder, place);
	} else if (step->kind == STEP_PART) {
		expand_part(builder, place);
	} else if (step->kind == STEP_HOLDER) {
		add_holder(builder, place, step->link + 1);
	} else if (step->kind == STEP_STACK && !step->is_thin) {
		if (!step->part.peer || !add_callee(builder, place))
			add_holder(builder, place, 0);
	}
}

void request_tree_build(struct request_tree *tree_ret, const struct findings *findings,
			const struct waits *waits, uint32_t service, double least_share)
{
	const struct account *account = findings_account(findings, service);

	*tree_ret = (struct request_tree){};
	if (!account || account->whole_ns <= 0)
		return;

	AUTO_WAITS struct waits tasks = {};
	CLEANUP(builder_free)
	struct builder builder = {
		tree_ret,
		findings,
		.stacks_of_share =
			allocate(findings->shares->count, sizeof(struct weighted_stacks)),
		.least_ns = account->whole_ns * least_share,
	};

	waits_classify_tasks(&tasks, waits);
	index_sites(&builder.threads, waits, findings->sites.of_waits);
	index_sites(&builder.tasks, &tasks, findings->sites.of_tasks);
	index_shares(&builder);
	list_add(tree_ret, (struct step){ STEP_SERVICE, .ns = account->whole_ns,
					  .self_ns = account->whole_ns, .account = account });
	for (uint32_t place = 0; place < tree_ret->count; place++) {
		const struct step *step = &tree_ret->at[place];
		/* However thin the front's own parts are, each finding has all of its time. */
		bool is_own_part = step->kind == STEP_PART && !step->depth;

		if (step->ns >= builder.least_ns || is_own_part)
			expand(&builder, place);
	}
}

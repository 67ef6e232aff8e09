/*
 * Without evidence, a wait for a reply looks just like a wait for work, so the shape of the tree
 * decides: among the threads with one entry function, one place is where they rest, and waits
 * elsewhere are stalls. That fails for a saturated service, whose threads never rest, so all that
 * it decides is unsure.
 */
#include "core/analysis/judge/idle.h"

#include "core/analysis/judge/limits.h"
#include "core/profile/frame.h"

/* A place in the program's own code where the threads of one group wait for one reason. */
struct site {
	uint64_t group, place;
	uint32_t depth; /* in the program's own frames */
	enum reason reason;
	bool event_loop; /* or else known to be an idle wait */
	uint32_t threads;
	uint64_t visits; /* 0 if unknown */
	double weight;
	bool is_idle;
};

struct survey {
	LIST(struct site) sites;
	struct hashmap site_of, seen_threads;
};

static void survey_free(struct survey *survey)
{
	free(survey->sites.at);
	hashmap_free(&survey->site_of);
	hashmap_free(&survey->seen_threads);
}

/* Lower is more likely to be an idle wait; 0 for a reason that is never idle. */
static int restfulness(enum reason reason)
{
	static const int ranks[REASON_COUNT] = {
		[REASON_POLL] = 1,  [REASON_CONDITION] = 2, [REASON_PIPE] = 3, [REASON_NETWORK] = 4,
		[REASON_SLEEP] = 5, [REASON_CHILD] = 6,	    [REASON_OTHER] = 7
	};

	return ranks[reason];
}

/* Counts the wait at its site. Returns the site's index. */
static uint32_t survey_add(struct survey *survey, struct site site, const struct guessed_wait *wait,
			   uint32_t root)
{
	uint64_t id = hash_mix(hash_mix(site.group, site.place), site.reason * 2 + site.event_loop);
	uint32_t number = hashmap_get(&survey->site_of, id);

	if (!number) {
		list_add(&survey->sites, site);
		number = survey->sites.count;
		hashmap_set(&survey->site_of, id, number);
	}

	/* Without thread ids, each thread name counts as one thread. */
	size_t seen = survey->seen_threads.count;

	if (!wait->detail_count)
		hashmap_set(&survey->seen_threads, key_pair(number, ~root), 1);
	for (size_t i = 0; i < wait->detail_count; i++) {
		const struct wait_stats *stats = &wait->details[i].stats;

		survey->sites.at[number - 1].visits += stats->count;
		list_for_each(tid, &stats->tids)
			hashmap_set(&survey->seen_threads, key_pair(number, *tid), 1);
	}
	survey->sites.at[number - 1].threads += survey->seen_threads.count - seen;
	survey->sites.at[number - 1].weight += (double)wait->weight;
	return number - 1;
}

static int more_restful(const struct site *a, const struct site *b)
{
	return COMPARE(b->depth, a->depth)				      ?:
		       COMPARE(restfulness(b->reason), restfulness(a->reason)) ?:
		       COMPARE(a->threads, b->threads)			      ?:
		       COMPARE(a->weight, b->weight)			      ?:
										COMPARE(a->place, b->place);
}

/* Such as a barrier at start-up: passed once, and quickly. */
static bool is_one_off(const struct site *site, double heaviest)
{
	return site->visits && site->visits <= site->threads &&
	       site->weight < heaviest * limits.least_share;
}

static const struct site *find_idle_wait(struct site *const *sites, size_t count)
{
	const struct site *best = NULL;
	bool has_event_loop = false;
	double heaviest = 0;
	uint32_t crowd = 0;

	for (size_t i = 0; i < count; i++) {
		has_event_loop |= sites[i]->event_loop;
		heaviest = MAX(heaviest, sites[i]->weight);
	}
	for (size_t i = 0; i < count; i++)
		if (sites[i]->reason != REASON_CHILD && !is_one_off(sites[i], heaviest))
			crowd = MAX(crowd, sites[i]->threads);
	for (size_t i = 0; i < count; i++) {
		const struct site *site = sites[i];
		bool eligible = has_event_loop ? site->event_loop
					       : site->reason != REASON_CHILD &&
							 !is_one_off(site, heaviest) &&
							 site->threads > crowd * limits.rare_share;

		if (eligible && (!best || more_restful(site, best) > 0))
			best = site;
	}
	return best;
}

static bool is_rest(const struct site *site, const struct site *resting)
{
	if (!resting || site == resting || site->event_loop)
		return true;
	/* Setting up, or winding down, in the function that also holds the loop or calls it. */
	if (is_one_off(site, resting->weight) && site->depth <= resting->depth)
		return true;
	/* A thread that mostly waits for others to finish has nothing else to do. */
	if (site->reason == REASON_CHILD)
		return site->depth <= resting->depth || site->weight > resting->weight;
	if (!resting->event_loop)
		return false;
	/* A supervisor outside the loop, or a runtime's spare workers parked beside it. */
	return site->reason != REASON_SLEEP &&
	       (site->depth < resting->depth ||
		(site->reason == REASON_CONDITION && site->place == resting->place));
}

static int by_group(const void *a, const void *b)
{
	return COMPARE((*(struct site *const *)a)->group, (*(struct site *const *)b)->group);
}

static void survey_decide(struct survey *survey)
{
	AUTO_FREE LIST(struct site *) sorted = {};

	list_for_each(site, &survey->sites)
		list_add(&sorted, site);
	list_sort(&sorted, by_group);
	for (size_t first = 0, end = 0; first < sorted.count; first = end) {
		while (end < sorted.count && sorted.at[end]->group == sorted.at[first]->group)
			end++;

		const struct site *resting = find_idle_wait(sorted.at + first, end - first);

		for (size_t i = first; i < end; i++) {
			struct site *site = sorted.at[i];

			site->is_idle = is_rest(site, resting);
		}
	}
}

static uint64_t hash_name(uint64_t hash, struct slice name)
{
	return hash_mix(hash_fnv(hash, name.at, name.length), 0);
}

/* The site's group is its entry function. Hashes are of text: numbers depend on input order. */
static struct site locate(struct classifier *classifier, const struct path *path,
			  struct stack_shape shape, enum reason reason)
{
	struct site site = { .reason = reason, .event_loop = shape.event_loop };

	for (size_t i = 1; i < shape.kernel_start; i++) {
		struct traits traits = classifier_traits(classifier, path->at[i]);
		struct slice name = names_slice(&classifier->profile->names, path->at[i]);

		if (traits.library || (shape.has_interpreted && !traits.interpreted))
			continue;
		/* That two stacks were both cut does not show that they have one entry function. */
		if (slice_is(name, FRAME_TRUNCATED))
			continue;
		site.place = hash_name(site.place, frame_function(name));
		if (!site.depth++)
			site.group = site.place;
	}
	return site;
}

struct candidate {
	struct guessed_wait *wait;
	uint32_t among_all, among_namesakes;
};

void idle_guess(struct guessed_wait *waits, size_t count, struct classifier *classifier)
{
	CLEANUP(survey_free) struct survey all = {};
	CLEANUP(survey_free) struct survey namesakes = {};
	AUTO_FREE LIST(struct candidate) candidates = {};
	AUTO_FREE struct path path = {};
	AUTO_HASHMAP struct hashmap resting_groups = {};

	for (struct guessed_wait *wait = waits; wait < waits + count; wait++) {
		tree_get_path(&classifier->profile->tree, wait->node, &path);

		struct stack_shape shape = classify_stack(classifier, &path);

		/* A task passes through this after any wait, so it is not where tasks rest. */
		if (shape.is_ready) {
			wait->is_idle = true;
			continue;
		}

		struct site site = locate(classifier, &path, shape, wait->reason);

		site.event_loop |= wait->is_idle;

		struct site named = site;

		named.group =
			hash_name(site.group, thread_without_number(names_slice(
						      &classifier->profile->names, path.at[0])));
		/* With no entry function in sight, only the name groups threads. */
		if (!site.depth)
			site = named;
		list_add(&candidates,
			 (struct candidate){ wait, survey_add(&all, site, wait, path.at[0]),
					     survey_add(&namesakes, named, wait, path.at[0]) });
	}
	survey_decide(&all);
	survey_decide(&namesakes);

	/* Threads of another name that never visit the group's idle wait have their own. */
	list_for_each(candidate, &candidates)
		if (all.sites.at[candidate->among_all].is_idle)
			hashmap_set(&resting_groups,
				    namesakes.sites.at[candidate->among_namesakes].group, 1);
	list_for_each(candidate, &candidates) {
		const struct site *named = &namesakes.sites.at[candidate->among_namesakes];

		candidate->wait->is_idle |= hashmap_get(&resting_groups, named->group)
						    ? all.sites.at[candidate->among_all].is_idle
						    : named->is_idle;
	}
}

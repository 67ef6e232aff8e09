/*
 * The function nearest a wait is often a wrapper that all callers share. So this goes outwards from
 * it, and keeps the last caller at which other work split off:
 *
 *     run_query ← select ┬ lock_page ← save      3 waits of 7 s
 *                        └ load_user, ...        400 waits of 2 ms
 */
#include "core/analysis/account/callers.h"

#include "core/analysis/judge/call_site.h"
#include "core/analysis/judge/limits.h"

enum {
	MAX_FINDINGS = 20, /* the largest; more are not read */
};

/* The program's own callers of one stack, from the nearest. */
struct callers {
	struct path names;
	double ns, count;
	uint32_t handler;
};

struct caller_list {
	struct callers *at;
	size_t count, capacity;
};

static void caller_list_free(struct caller_list *list)
{
	list_for_each(callers, list)
		free(callers->names.at);
	free(list->at);
}

static struct callers callers_of(const struct waits *waits, const struct classified_stack *wait,
				 struct classifier *classifier)
{
	AUTO_FREE struct path path = {};
	struct callers callers = { .ns = (double)wait->weight };

	tree_get_path(&waits->profile->tree, wait->node, &path);

	struct call_site site = call_site_of(waits->profile, classifier, &path);

	size_t handler = handler_of(&site, classifier, &path);

	callers.handler = handler ? path.at[handler] : 0;
	for (size_t i = site.function; i-- > 1;)
		if (is_own_frame(&site, classifier_traits(classifier, path.at[i])))
			list_add(&callers.names, path.at[i]);
	for (size_t i = 0; i < wait->detail_count; i++)
		callers.count += (double)wait_details(waits, wait)[i].stats.count;
	return callers;
}

static uint32_t name_at(const struct callers *callers, size_t depth)
{
	return depth < callers->names.count ? callers->names.at[depth] : 0;
}

/* The weighted majority, if there is one, and else any. */
static uint32_t likeliest_caller(const struct caller_list *list, size_t depth)
{
	uint32_t name = 0;
	double lead_ns = 0;

	list_for_each(callers, list) {
		lead_ns += name_at(callers, depth) == name ? callers->ns : -callers->ns;
		if (lead_ns < 0) {
			name = name_at(callers, depth);
			lead_ns = -lead_ns;
		}
	}
	return name;
}

/* Empties the stacks that it leaves behind. */
static uint32_t find_telling_caller(struct caller_list *list)
{
	double all_ns = 0;
	uint32_t telling = 0;

	list_for_each(callers, list)
		all_ns += callers->ns;
	for (size_t depth = 0;; depth++) {
		uint32_t name = likeliest_caller(list, depth);
		struct callers kept = {}, others = {};

		list_for_each(callers, list) {
			struct callers *sum = name_at(callers, depth) == name ? &kept : &others;

			sum->ns += callers->ns;
			sum->count += callers->count;
			if (sum == &others)
				callers->ns = callers->count = 0;
		}

		bool others_are_quicker = others.ns * kept.count * 2 < kept.ns * others.count;
		bool loses_little = others.ns < kept.ns * limits.rare_share;

		if (!name || kept.ns * 2 <= all_ns ||
		    (telling && !loses_little && !others_are_quicker))
			return telling;
		if (others.ns > 0)
			telling = name;
	}
}

static uint32_t shared_handler(const struct caller_list *list)
{
	const struct callers *heaviest = list->at;
	double all_ns = 0, same_ns = 0;

	list_for_each(callers, list)
		heaviest = callers->ns > heaviest->ns ? callers : heaviest;
	list_for_each(callers, list) {
		all_ns += callers->ns;
		same_ns += callers->handler == heaviest->handler ? callers->ns : 0;
	}
	return same_ns > all_ns * (1 - limits.least_share) ? heaviest->handler : 0;
}

void find_telling_callers(struct finding_list *stalls, const struct waits *waits,
			  enum side_index side, const uint64_t *ids)
{
	CLEANUP(classifier_free) struct classifier classifier = { .profile = waits->profile };

	for (size_t i = 0; i < MIN(stalls->count, MAX_FINDINGS); i++) {
		struct finding *finding = &stalls->at[i];
		CLEANUP(caller_list_free) struct caller_list list = {};

		if (!finding->function || reason_is_cpu_wait(finding->reason))
			continue;
		list_for_each(wait, &waits->list)
			if (wait->weight && wait->side == side &&
			    ids[wait - waits->list.at] == finding->id)
				list_add(&list, callers_of(waits, wait, &classifier));
		finding->handler = shared_handler(&list);
		finding->telling_caller = find_telling_caller(&list);
	}
}

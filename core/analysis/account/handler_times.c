#include "core/analysis/account/handler_times.h"

#include <math.h>

#include "core/analysis/judge/call_site.h"

/* Thinner stacks count as time outside any handler. */
static const double least_stack_share = 1e-5;

/* The requests of one range of latency that waited in one stack, or in one handler. */
struct met {
	uint32_t handler;
	uint64_t latency_ns;
	double requests, total_ns;
};

struct met_list {
	struct met *at;
	size_t count, capacity;
	struct hashmap place_of;
};

static void met_list_free(struct met_list *list)
{
	free(list->at);
	hashmap_free(&list->place_of);
}

static struct met *met_like(struct met_list *list, uint64_t identity, struct met like)
{
	uint64_t key = hash_mix(hash_mix(identity, like.handler), like.latency_ns);

	if (!hashmap_get(&list->place_of, key)) {
		list_add(list, (struct met){ like.handler, like.latency_ns });
		hashmap_set(&list->place_of, key, list->count);
	}
	return &list->at[hashmap_get(&list->place_of, key) - 1];
}

void handler_times_free(struct handler_times *times)
{
	list_for_each(time, times)
		free(time->parts.at);
	free(times->at);
	names_free(&times->names);
}

/* Its name among the list's, or 0. The path is the node's. */
static uint32_t name_handler(struct handler_times *times, struct profile *profile,
			     struct classifier *classifier, const struct path *path)
{
	struct call_site site = call_site_of(profile, classifier, path);
	uint32_t handler = handler_of(&site, classifier, path);

	return handler ? names_add(&times->names, slice_of(profile_true_name(profile, handler)))
		       : 0;
}

static void add_part(struct handler_time *time, struct request_part part)
{
	struct request_part *known = NULL;

	list_for_each(each, &time->parts)
		known = request_parts_match(each, &part) ? each : known;
	if (known)
		known->ns += part.ns;
	else
		list_add(&time->parts, part);
	known = known ?: list_last(&time->parts);
	if (known->ns > time->largest_part.ns)
		time->largest_part = *known;
}

static void add_time(struct handler_times *times, uint32_t name, enum side_index side,
		     struct request_part part)
{
	while (times->count <= name)
		list_add(times, (struct handler_time){ times->count });
	times->at[name].ns[side] += part.ns;
	if (side == AFTER)
		add_part(&times->at[name], part);
}

static void add_side(struct handler_times *times, const struct requests_view *view,
		     enum side_index side)
{
	CLEANUP(classifier_free) struct classifier classifier = {};
	AUTO_FREE struct path path = {};

	times->whole_ns[side] = view->tree.at[0].ns * view->factor;
	list_for_each(step, &view->tree) {
		bool is_in_queue = view->tree.at[step->parent].kind == STEP_WORKERS;
		struct request_part part = step->part;
		uint32_t name = 0;

		if (step->depth || is_in_queue ||
		    (step->kind != STEP_PART && step->kind != STEP_STACK))
			continue;
		if (step->kind == STEP_PART)
			part.ns = request_part_is_queue(&part) ? step->ns : step->self_ns;
		else
			part.ns = step->ns;
		if (step->node) {
			if (classifier.profile != step->profile) {
				classifier_free(&classifier);
				classifier = (struct classifier){ step->profile };
			}
			tree_get_path(&step->profile->tree, step->node, &path);
			name = name_handler(times, step->profile, &classifier, &path);
		}
		part.ns *= view->factor;
		add_time(times, name, side, part);
	}
}

/* A request waits in many stacks of its handler, so the one that most meet counts. */
static void count_requests(struct handler_times *times, const struct waits *waits,
			   const struct account *front)
{
	CLEANUP(classifier_free) struct classifier classifier = { .profile = waits->profile };
	CLEANUP(met_list_free) struct met_list in_stacks = {}, in_handlers = {};
	AUTO_HASHMAP struct hashmap sampled = {};
	AUTO_FREE struct path path = {};

	list_for_each(detail, &waits->profile->sides[AFTER].details.stacks) {
		uint64_t stack = 0;

		if (!account_covers(front, detail->service) || !detail->stats.by_latency.count ||
		    reason_is_cpu_wait(detail->reason) || detail->reason == REASON_GIL)
			continue;
		tree_get_path(&waits->profile->tree, detail->node, &path);

		uint32_t name = name_handler(times, waits->profile, &classifier, &path);

		for (size_t i = 1; i < path.count; i++)
			stack = hash_mix(stack, path.at[i]);
		if (detail->stats.estimated)
			hashmap_set(&sampled, name, true);
		list_for_each(part, &detail->stats.by_latency) {
			struct met *met =
				met_like(&in_stacks, stack, (struct met){ name, part->latency_ns });

			met->requests += (double)part->requests;
			met->total_ns += (double)part->total_latency_ns;
		}
	}
	list_for_each(met, &in_stacks) {
		struct met *most = met_like(&in_handlers, 0, *met);

		if ((COMPARE(met->requests, most->requests)
			     ?: COMPARE(met->total_ns, most->total_ns)) > 0)
			*most = *met;
	}
	list_for_each(met, &in_handlers) {
		if (!met->handler || met->handler >= times->count || met->total_ns <= 0 ||
		    hashmap_get(&sampled, met->handler))
			continue;
		times->at[met->handler].requests += met->requests;
		times->at[met->handler].mean_ns += met->total_ns;
	}
	list_for_each(time, times)
		time->mean_ns /= MAX(time->requests, 1);
}

static int largest_first(const void *left, const void *right, void *names)
{
	const struct handler_time *a = left, *b = right;

	if (!a->name || !b->name)
		return COMPARE(!a->name, !b->name);
	return COMPARE(fabs(b->ns[AFTER] - b->ns[BEFORE]), fabs(a->ns[AFTER] - a->ns[BEFORE]))
		       ?: strcmp(names_text(names, a->name), names_text(names, b->name));
}

void handler_times_gather(struct handler_times *times_ret, const struct findings *findings,
			  const struct waits *waits)
{
	const struct account *front = drawn_account(findings, waits, AFTER);

	*times_ret = (struct handler_times){};
	for (enum side_index side = 0; front && side < profile_side_count(waits->profile); side++) {
		CLEANUP(requests_view_free) struct requests_view view;

		requests_view_make(&view, findings, waits, side, least_stack_share);
		add_side(times_ret, &view, side);
	}
	if (times_ret->count < 2) {
		handler_times_free(times_ret);
		*times_ret = (struct handler_times){};
		return;
	}
	if (!waits->profile->is_comparison)
		count_requests(times_ret, waits, front);
	qsort_r(times_ret->at, times_ret->count, sizeof(*times_ret->at), largest_first,
		&times_ret->names);
}

#include "core/analysis/select/filter.h"

#include "core/profile/frame.h"

void filter_free(struct filter *filter)
{
	patterns_free(&filter->include);
	patterns_free(&filter->exclude);
	patterns_free(&filter->threads);
	free(filter->bases.at);
}

bool filter_add_thread(struct filter *filter, const char *expression, struct error *error)
{
	CLEANUP(patterns_free) struct patterns as_typed = {};
	AUTO_FREE char *whole =
		format_string("^(?:%s)(?:(?<!\\d)\\d+)?(?:[-_ /:#]\\d+)*$|-(?=\\d+$)(?:%s)$",
			      expression, expression);

	return patterns_add(&as_typed, expression, error) &&
	       patterns_add(&filter->threads, whole, error);
}

bool filter_is_empty(const struct filter *filter)
{
	return !filter->include.codes.count && !filter->exclude.codes.count &&
	       !filter->threads.codes.count && !filter->bases.count && !filter->reasons &&
	       !filter->collapse_recursion && !filter->hide_idle;
}

struct sieve {
	const struct filter *filter;
	const struct profile *from;
	struct profile *to;
	bool *included, *excluded, *threads, *bases;
	uint32_t *new_node;
	struct path path;
};

static void sieve_free(struct sieve *sieve)
{
	free(sieve->included);
	free(sieve->excluded);
	free(sieve->threads);
	free(sieve->bases);
	free(sieve->new_node);
	free(sieve->path.at);
}

static bool *match_bases(const struct filter *filter, const struct profile *profile)
{
	bool *matched = allocate(names_limit(&profile->names), sizeof(*matched));

	list_for_each(base, &filter->bases) {
		for (size_t name = 1; name < names_limit(&profile->names); name++) {
			struct slice text = slice_of(profile_true_name(profile, name));

			matched[name] |=
				slice_is(text, *base) || slice_is(frame_function(text), *base);
		}
	}
	return matched;
}

/* Returns the stack's node in the new profile, or 0 if it is left out. */
static uint32_t sift(struct sieve *sieve, const struct classified_stack *wait)
{
	const struct filter *filter = sieve->filter;
	const struct path *path = &sieve->path;
	uint32_t node = 0;
	size_t first = 0;

	tree_get_path(&sieve->from->tree, wait->node, &sieve->path);
	if ((filter->reasons && !(filter->reasons >> wait->reason & 1)) ||
	    (filter->hide_idle && wait_panel(wait) == PANEL_IDLE) ||
	    (filter->threads.codes.count && !sieve->threads[path->at[0]]) ||
	    (filter->include.codes.count && !path_has_any(path, sieve->included)) ||
	    path_has_any(path, sieve->excluded))
		return 0;
	while (filter->bases.count && first < path->count && !sieve->bases[path->at[first]])
		first++;
	for (size_t i = first; i < path->count; i++)
		if (!filter->collapse_recursion || i == first || path->at[i] != path->at[i - 1])
			node = profile_child(sieve->to, node,
					     slice_of(profile_true_name(sieve->from, path->at[i])));
	return node;
}

/* A woken part shares the details of the idle wait that it came from, which do not describe it. */
static void move_details(struct sieve *sieve, const struct waits *waits,
			 struct classified_stack *wait)
{
	const struct details *from = &sieve->from->sides[wait->side].details;
	struct details *to = &sieve->to->sides[wait->side].details;
	const struct stack_detail *details = wait_details(waits, wait);

	if (wait->kind == KIND_WOKEN) {
		wait->unfiltered_detail_count = wait->detail_count;
		wait->detail_count = 0;
		return;
	}
	wait->first_detail = to->stacks.count;
	for (size_t i = 0; i < wait->detail_count; i++) {
		struct stack_detail copy = stack_detail_copy(&details[i]);

		copy.node = wait->node;
		details_add_stack(to, names_text(&from->ids, copy.recording), copy);
	}
}

struct profile *filter_apply(const struct filter *filter, struct waits *waits)
{
	const struct profile *from = waits->profile;
	struct profile *to = profile_new();
	struct error cannot_overflow;
	size_t kept = 0;
	CLEANUP(sieve_free)
	struct sieve sieve = {
		.filter = filter,
		.from = from,
		.to = to,
		.included = patterns_match_names(&filter->include, from),
		.excluded = patterns_match_names(&filter->exclude, from),
		.threads = patterns_match_names(&filter->threads, from),
		.bases = match_bases(filter, from),
		.new_node = allocate(from->tree.nodes.count, sizeof(uint32_t)),
	};

	waits->unfiltered = from;
	waits->is_narrowed |= filter->include.codes.count || filter->exclude.codes.count ||
			      filter->threads.codes.count || filter->bases.count || filter->reasons;
	to->decimals = from->decimals;
	to->is_comparison = from->is_comparison;
	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		details_copy_objects(&to->sides[side].details, &from->sides[side].details);
		to->sides[side].cut_off = from->sides[side].cut_off;
	}
	list_for_each(old, &waits->list) {
		struct classified_stack wait = *old;

		wait.node = sift(&sieve, old);
		if (!wait.node)
			continue;
		sieve.new_node[old->node] = wait.node;
		profile_add(to, wait.side, wait.node, (struct decimal){ wait.weight, to->decimals },
			    &cannot_overflow);
		move_details(&sieve, waits, &wait);
		waits->list.at[kept++] = wait;
	}
	list_for_each(occurrence, &from->order)
		if (sieve.new_node[occurrence->node])
			list_add(&to->order, (struct occurrence){ sieve.new_node[occurrence->node],
								  occurrence->weight });
	to->keeps_order = from->keeps_order;
	waits->list.count = kept;
	waits->profile = to;
	profile_refresh_keys(to);
	return to;
}

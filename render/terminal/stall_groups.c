#include "render/terminal/stall_groups.h"

#include <inttypes.h>

#include "render/wording/wording.h"

enum {
	MAX_RECENT_STALLS = 200,
};

struct grouper {
	const struct stall_log *log;
	struct classifier classifier;
	struct names calls;
	struct hashmap call_of_node;
	struct text name;
};

void stall_groups_free(struct stall_groups *stall_groups)
{
	list_for_each(stall_group, stall_groups) {
		free(stall_group->name);
		free(stall_group->label);
	}
	free(stall_groups->at);
	*stall_groups = (struct stall_groups){};
}

static const char *call_of(struct grouper *grouper, const struct stall *stall)
{
	if (!hashmap_get(&grouper->call_of_node, stall->node)) {
		struct text marked = {};
		uint32_t callee, function = stall_function(grouper->log, &grouper->classifier,
							   stall, &callee);
		add_call(&marked, grouper->log->stacks, function, callee);
		AUTO_FREE char *call = take_unmarked(&marked);
		hashmap_set(&grouper->call_of_node, stall->node,
			    names_add(&grouper->calls, slice_of(call)));
	}
	return names_text(&grouper->calls, hashmap_get(&grouper->call_of_node, stall->node));
}

static const char *thread_of(const struct stall_log *log, uint32_t node)
{
	while (tree_parent(&log->stacks->tree, node))
		node = tree_parent(&log->stacks->tree, node);
	return profile_true_name(log->stacks, tree_name(&log->stacks->tree, node));
}

/* Valid until the next call. */
static const char *name_under(struct grouper *grouper, const struct stall *stall,
			      enum grouping grouping)
{
	text_cut(&grouper->name, 0);
	switch (grouping) {
	case GROUP_BY_FUNCTION:
		return call_of(grouper, stall);
	case GROUP_BY_FILE:
		return stall->file ? profile_true_name(grouper->log->stacks, stall->file)
				   : "[no code of the program's own]";
	case GROUP_BY_REASON:
		return stall_kind_name(stall->reason);
	case GROUP_BY_THREAD:
		text_printf(&grouper->name, "%u", stall->tid);
		break;
	case GROUP_BY_STALL:
		text_printf(&grouper->name, "%u at %" PRIu64, stall->tid,
			    stall->end_ns - stall->longest_ns);
		break;
	case GROUP_BY_STACK:
		text_printf(&grouper->name, "%u %u", stall->node, stall->reason);
		break;
	}
	return grouper->name.at;
}

static struct stall_group *stall_group_named(struct stall_groups *stall_groups, struct names *known,
					     const char *name)
{
	uint32_t number = names_add(known, slice_of(name));
	if (number > stall_groups->count)
		list_add(stall_groups, (struct stall_group){ copy_string(name) });
	return &stall_groups->at[number - 1];
}

static int heaviest_first(const void *left, const void *right)
{
	const struct stall_group *a = left, *b = right;
	return COMPARE(b->ns, a->ns) ?: strverscmp(a->name, b->name);
}

static int newest_first(const void *left, const void *right)
{
	const struct stall_group *a = left, *b = right;
	return COMPARE(b->is_open, a->is_open) ?: COMPARE(b->end_ns, a->end_ns) ?: strcmp(a->name, b->name);
}

static void label_stall_group(struct grouper *grouper, struct stall_group *stall_group,
			      enum grouping grouping)
{
	const struct stall *stall = &stall_group->longest;

	if (grouping == GROUP_BY_THREAD && !stall_group->label)
		stall_group->label =
			format_string("%s %u", thread_of(grouper->log, stall->node), stall->tid);
	else if (grouping == GROUP_BY_STALL)
		stall_group->label =
			format_string("%s, in %s %u", call_of(grouper, stall),
				      thread_of(grouper->log, stall->node), stall->tid);
	else if (!stall_group->label)
		stall_group->label = copy_string(
			grouping == GROUP_BY_STACK ? call_of(grouper, stall) : stall_group->name);
}

void stall_groups_gather(struct stall_groups *stall_groups, const struct stall_log *log,
			 enum grouping grouping, enum grouping within, const char *name)
{
	struct grouper grouper = { log, { log->stacks } };
	CLEANUP(names_free) struct names known = {};
	size_t first = grouping == GROUP_BY_STALL
			       ? log->stalls.count - MIN(log->stalls.count, MAX_RECENT_STALLS)
			       : 0;

	stall_groups_free(stall_groups);
	for (size_t i = 0; grouping == GROUP_BY_THREAD && i < log->workers.count; i++) {
		const struct worker *worker = &log->workers.at[i];
		struct stall_group *stall_group = stall_group_named(
			stall_groups, &known,
			name_under(&grouper, &(struct stall){ .tid = worker->tid }, grouping));
		stall_group->label =
			stall_group->label ?: format_string("%s %u", worker->name, worker->tid);
	}
	for (size_t i = first; i < log->stalls.count; i++) {
		const struct stall *stall = &log->stalls.at[i];
		if (name && strcmp(name_under(&grouper, stall, within), name) != 0)
			continue;
		struct stall_group *stall_group = stall_group_named(
			stall_groups, &known, name_under(&grouper, stall, grouping));
		stall_group->ns += stall->ns;
		stall_group->count += stall->count;
		stall_group->end_ns = MAX(stall_group->end_ns, stall->end_ns);
		stall_group->is_open |= stall->is_open;
		if (stall->longest_ns >= stall_group->longest.longest_ns)
			stall_group->longest = *stall;
	}
	list_for_each(stall_group, stall_groups)
		label_stall_group(&grouper, stall_group, grouping);
	list_sort(stall_groups, grouping == GROUP_BY_STALL ? newest_first : heaviest_first);

	classifier_free(&grouper.classifier);
	names_free(&grouper.calls);
	hashmap_free(&grouper.call_of_node);
	text_free(&grouper.name);
}

double share_of_workers(const struct stall_log *log, uint64_t ns)
{
	double whole = (double)(log->now_ns - log->from_ns) * (double)MAX(log->workers.count, 1);
	return whole > 0 ? MIN((double)ns / whole, 1) : 0;
}

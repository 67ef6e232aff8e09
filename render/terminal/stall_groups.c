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
	struct table call_of_node;
	struct text name;
};

void spots_free(struct spots *spots)
{
	list_for_each(spot, spots) {
		free(spot->name);
		free(spot->label);
	}
	free(spots->at);
	*spots = (struct spots){};
}

static const char *call_of(struct grouper *grouper, const struct stall *stall)
{
	if (!table_get(&grouper->call_of_node, stall->node)) {
		struct text marked = {};
		uint32_t callee, function = stall_function(grouper->log, &grouper->classifier,
							   stall, &callee);
		add_call(&marked, grouper->log->stacks, function, callee);
		AUTO_FREE char *call = take_unmarked(&marked);
		table_set(&grouper->call_of_node, stall->node,
			  names_add(&grouper->calls, slice_of(call)));
	}
	return names_text(&grouper->calls, table_get(&grouper->call_of_node, stall->node));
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

static struct spot *spot_named(struct spots *spots, struct names *known, const char *name)
{
	uint32_t number = names_add(known, slice_of(name));
	if (number > spots->count)
		list_add(spots, (struct spot){ copy_string(name) });
	return &spots->at[number - 1];
}

static int heaviest_first(const void *left, const void *right)
{
	const struct spot *a = left, *b = right;
	return COMPARE(b->ns, a->ns) ?: strverscmp(a->name, b->name);
}

static int newest_first(const void *left, const void *right)
{
	const struct spot *a = left, *b = right;
	return COMPARE(b->is_open, a->is_open) ?: COMPARE(b->end_ns, a->end_ns) ?: strcmp(a->name, b->name);
}

static void label_spot(struct grouper *grouper, struct spot *spot, enum grouping grouping)
{
	const struct stall *stall = &spot->longest;

	if (grouping == GROUP_BY_THREAD && !spot->label)
		spot->label =
			format_string("%s %u", thread_of(grouper->log, stall->node), stall->tid);
	else if (grouping == GROUP_BY_STALL)
		spot->label = format_string("%s, in %s %u", call_of(grouper, stall),
					    thread_of(grouper->log, stall->node), stall->tid);
	else if (!spot->label)
		spot->label = copy_string(grouping == GROUP_BY_STACK ? call_of(grouper, stall)
								     : spot->name);
}

void spots_gather(struct spots *spots, const struct stall_log *log, enum grouping grouping,
		  enum grouping within, const char *name)
{
	struct grouper grouper = { log, { &log->stacks->names } };
	CLEANUP(names_free) struct names known = {};
	size_t first = grouping == GROUP_BY_STALL
			       ? log->stalls.count - MIN(log->stalls.count, MAX_RECENT_STALLS)
			       : 0;

	spots_free(spots);
	for (size_t i = 0; grouping == GROUP_BY_THREAD && i < log->workers.count; i++) {
		const struct worker *worker = &log->workers.at[i];
		struct spot *spot = spot_named(
			spots, &known,
			name_under(&grouper, &(struct stall){ .tid = worker->tid }, grouping));
		spot->label = spot->label ?: format_string("%s %u", worker->name, worker->tid);
	}
	for (size_t i = first; i < log->stalls.count; i++) {
		const struct stall *stall = &log->stalls.at[i];
		if (name && strcmp(name_under(&grouper, stall, within), name) != 0)
			continue;
		struct spot *spot =
			spot_named(spots, &known, name_under(&grouper, stall, grouping));
		spot->ns += stall->ns;
		spot->count += stall->count;
		spot->end_ns = MAX(spot->end_ns, stall->end_ns);
		spot->is_open |= stall->is_open;
		if (stall->longest_ns >= spot->longest.longest_ns)
			spot->longest = *stall;
	}
	list_for_each(spot, spots)
		label_spot(&grouper, spot, grouping);
	list_sort(spots, grouping == GROUP_BY_STALL ? newest_first : heaviest_first);

	classifier_free(&grouper.classifier);
	names_free(&grouper.calls);
	table_free(&grouper.call_of_node);
	text_free(&grouper.name);
}

double share_of_workers(const struct stall_log *log, uint64_t ns)
{
	double whole = (double)(log->now_ns - log->from_ns) * (double)MAX(log->workers.count, 1);
	return whole > 0 ? MIN((double)ns / whole, 1) : 0;
}

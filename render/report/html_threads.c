/* The report's table of threads, in which a pool opens into its members. */
#include "render/report/html_parts.h"

enum {
	MAX_ROWS = 30,
	MAX_MEMBERS = 64,
};

/* The threads that have one name. */
struct member {
	uint32_t name, group;
	uint64_t weights[PANEL_COUNT];
	struct wait_stats threads; /* only its tids */
};

struct members {
	struct member *at;
	size_t count, capacity;
};

static void members_free(struct members *members)
{
	list_for_each(member, members)
		stats_free(&member->threads);
	free(members->at);
}

static int most_stalled_first(const void *left, const void *right, void *names)
{
	const struct member *a = left, *b = right;

	return COMPARE(b->weights[PANEL_STALLS], a->weights[PANEL_STALLS])
		       ?: strcmp(names_text(names, a->name), names_text(names, b->name));
}

static void gather_members(struct members *members, const struct analysis *analysis)
{
	struct profile *profile = analysis->waits->profile;
	AUTO_FREE uint32_t *groups = thread_group_names(profile);
	AUTO_HASHMAP struct hashmap member_of = {};

	list_for_each(wait, &analysis->waits->list) {
		uint32_t name = thread_of_node(&profile->tree, wait->node);

		if (!hashmap_get(&member_of, name)) {
			list_add(members, (struct member){ name, analysis->options->separate_threads
									 ? name
									 : groups[name] });
			hashmap_set(&member_of, name, members->count);
		}

		struct member *member = &members->at[hashmap_get(&member_of, name) - 1];

		member->weights[wait_panel(wait)] += wait->weight;
		for (size_t i = 0; i < wait->detail_count; i++)
			list_for_each(tid, &wait_details(analysis->waits, wait)[i].stats.tids)
				stats_add_thread(&member->threads, *tid);
	}
	if (members->count)
		qsort_r(members->at, members->count, sizeof(*members->at), most_stalled_first,
			&profile->names);
}

static void add_member(struct text *text, const struct analysis *analysis,
		       const struct member *member)
{
	size_t count = member->threads.tids.count;

	add_quoted(text, profile_true_name(analysis->waits->profile, member->name));
	if (count && analysis->waits->are_tasks)
		text_printf(text, ", %s", waiter_noun(analysis));
	else if (count)
		text_add_string(text, count > 1 ? ", tids" : ", tid");
	for (size_t i = 0; i < MIN(count, MAX_MEMBERS); i++)
		text_printf(text, "%s%u", i ? ", " : " ", member->threads.tids.at[i]);
	text_printf(text, "%s: stalled for %s, idle for %s.\n", count > MAX_MEMBERS ? ", …" : "",
		    format_scaled(&analysis->scale, AFTER, member->weights[PANEL_STALLS]).text,
		    format_scaled(&analysis->scale, AFTER, member->weights[PANEL_IDLE]).text);
}

static void open_pool(struct table_row *row, const struct analysis *analysis,
		      const struct members *members)
{
	AUTO_TEXT struct text group = {};
	AUTO_TEXT struct text more = {};
	char *name = row->cells.at[0].text;
	size_t threads = 0, names = 0;

	list_for_each(member, members) {
		text_cut(&group, 0);
		add_quoted(&group, profile_true_name(analysis->waits->profile, member->group));
		if (strcmp(group.at, name) != 0)
			continue;
		threads += MAX(member->threads.tids.count, 1);
		if (++names <= MAX_MEMBERS)
			add_member(&more, analysis, member);
	}
	if (threads < 2)
		return;
	if (names > MAX_MEMBERS)
		text_printf(&more, "%s more stalled less.", format_count(names - MAX_MEMBERS).text);
	free(row->more);
	row->more = text_take(&more);
	row->cells.at[0].text =
		format_string("%s (%s)", name, format_counted(threads, waiter_noun(analysis)).text);
	free(name);
}

void html_write_threads(struct report *report)
{
	const struct analysis *analysis = report->analysis;
	struct table table = table_of_threads(analysis, MAX_ROWS);
	CLEANUP(members_free) struct members members = {};

	/* A comparison has merged each pool already, because its numbers differ from run to run. */
	if (analysis->waits->off_cpu && !analysis_is_comparison(analysis))
		gather_members(&members, analysis);
	list_for_each(row, &table.rows)
		open_pool(row, analysis, &members);
	html_titled_table(report, table, "");
}

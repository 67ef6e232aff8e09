#include "render/report/reference_tables.h"

#include "core/profile/metrics.h"
#include "render/report/judgement_tables.h"
#include "render/report/thread_table.h"

void tables_free(struct tables *tables)
{
	list_for_each(table, tables)
		table_free(table);
	free(tables->at);
}

static void add_table(struct tables *tables, struct table table)
{
	if (table.rows.count)
		list_add(tables, table);
	else
		table_free(&table);
}

static struct table retitled(struct table table, const char *waiters)
{
	list_add(&table.strings, format_string("%s, in %ss", table.title, waiters));
	table.title = *list_last(&table.strings);
	return table;
}

/* A suspended task's waits are in no thread's, so they have tables of their own. */
static void add_tables_of_tasks(struct tables *tables, const struct analysis *analysis,
				size_t limit)
{
	AUTO_WAITS struct waits tasks = {};

	if (analysis->waits->is_narrowed || !waits_classify_tasks(&tasks, analysis->waits))
		return;

	struct analysis of_tasks = { &tasks,
				     analysis->scale,
				     { .totals = waits_totals(&tasks) },
				     .options = analysis->options };
	const char *noun = task_noun(analysis->waits->profile);

	if (!of_tasks.findings.totals.by_panel[AFTER][PANEL_STALLS] &&
	    !of_tasks.findings.totals.by_panel[BEFORE][PANEL_STALLS])
		return;
	add_table(tables, retitled(table_of_reasons(&of_tasks), noun));
	add_table(tables, retitled(table_of_functions(&of_tasks, limit), noun));
}

void list_reference_tables(struct tables *tables_ret, const struct analysis *analysis,
			   struct table_limits limits)
{
	*tables_ret = (struct tables){};
	add_table(tables_ret, table_of_slow_requests(analysis, limits.rows));
	add_table(tables_ret, table_of_endpoints(analysis, limits.rows));
	add_table(tables_ret, table_of_minor_stalls(analysis, limits.rows));
	add_tables_of_tasks(tables_ret, analysis, limits.functions);
	add_table(tables_ret, table_of_reasons(analysis));
	add_table(tables_ret, table_of_pools(analysis, limits.rows));
	add_table(tables_ret, table_of_labels(analysis, limits.rows));
	add_table(tables_ret, table_of_running(analysis, limits.rows));
	add_table(tables_ret, table_of_functions(analysis, limits.functions));
	add_table(tables_ret, table_of_idle(analysis, limits.rows));
}

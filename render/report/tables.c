#include "render/report/tables.h"

#include <math.h>

#include "core/analysis/account/functions.h"
#include "core/profile/merge.h"
#include "render/report/thread_table.h"

void table_free(struct table *table)
{
	list_for_each(row, &table->rows) {
		list_for_each(cell, &row->cells)
			free(cell->text);
		free(row->cells.at);
		free(row->more);
	}
	free(table->rows.at);
	free(table->columns.at);
	lines_free(&table->strings);
}

void table_add_columns(struct table *table, const char *const *names)
{
	for (; *names; names++)
		list_add(&table->columns, *names);
}

struct table_row *table_begin_row(struct table *table, struct text *name, int color)
{
	list_add(&table->rows, (struct table_row){ .color = color });
	list_add(&list_last(&table->rows)->cells, (struct cell){ text_take(name) });
	return list_last(&table->rows);
}

void table_add_cell(struct table_row *row, struct phrase phrase, double value)
{
	list_add(&row->cells, (struct cell){ copy_string(phrase.text), value });
}

void table_add_time(struct table_row *row, double ns)
{
	table_add_cell(row, format_time(ns), ns);
}

void table_add_times(struct table_row *row, double before_ns, double after_ns)
{
	struct scale in_ns = { BASIS_RAW, unit_named("ns", 0) };

	table_add_time(row, before_ns);
	table_add_time(row, after_ns);
	table_add_cell(row, format_difference(&in_ns, before_ns, after_ns), after_ns - before_ns);
}

static void add_figure(struct table_row *row, const struct analysis *analysis, double figure)
{
	table_add_cell(
		row, figure > 0 ? format_figure(&analysis->scale, figure) : (struct phrase){ "0" },
		figure);
}

static void add_difference(struct table_row *row, const struct analysis *analysis,
			   const double *figures)
{
	table_add_cell(
		row,
		figures[AFTER] != figures[BEFORE]
			? format_difference(&analysis->scale, figures[BEFORE], figures[AFTER])
			: (struct phrase){ "0" },
		figures[AFTER] - figures[BEFORE]);
}

static void add_before_and_after(struct table_row *row, const struct analysis *analysis,
				 const double *figures)
{
	add_figure(row, analysis, figures[BEFORE]);
	add_figure(row, analysis, figures[AFTER]);
	add_difference(row, analysis, figures);
}

/* Time by side and by panel, for one reason or one thread. */
struct split_time {
	uint32_t name;
	double stalls[SIDE_COUNT], idle[SIDE_COUNT], running[SIDE_COUNT];
};

static bool has_running(const struct analysis *analysis)
{
	return analysis->findings.running.count;
}

static void add_split_columns(struct table *table, const struct analysis *analysis,
			      const char *first)
{
	if (analysis_is_comparison(analysis))
		ADD_COLUMNS(table, first, analysis->waits->off_cpu ? "Stalls before" : "Before",
			    analysis->waits->off_cpu ? "Stalls after" : "After", "Change");
	else
		ADD_COLUMNS(table, first, analysis->waits->off_cpu ? "Stalls" : "Total", "Share");
	if (analysis->waits->off_cpu)
		ADD_COLUMNS(table, analysis_is_comparison(analysis) ? "Change in idle" : "Idle");
	if (has_running(analysis))
		ADD_COLUMNS(table, analysis_is_comparison(analysis) ? "Change on CPU" : "On CPU");
}

static void add_split_cells(struct table_row *row, const struct analysis *analysis,
			    const struct split_time *time)
{
	double all_stalls = scaled(&analysis->scale, AFTER,
				   analysis->findings.totals.by_panel[AFTER][PANEL_STALLS]);
	double share = all_stalls > 0 ? time->stalls[AFTER] / all_stalls : 0;

	if (analysis_is_comparison(analysis)) {
		add_before_and_after(row, analysis, time->stalls);
		if (analysis->waits->off_cpu)
			add_difference(row, analysis, time->idle);
		if (has_running(analysis))
			add_difference(row, analysis, time->running);
		return;
	}
	add_figure(row, analysis, time->stalls[AFTER]);
	table_add_cell(row, format_rough_percent(share), share);
	if (analysis->waits->off_cpu)
		add_figure(row, analysis, time->idle[AFTER]);
	if (has_running(analysis))
		add_figure(row, analysis, time->running[AFTER]);
}

static int most_important_first(const void *left, const void *right)
{
	const struct split_time *a = left, *b = right;

	return COMPARE(fabs(b->stalls[AFTER] - b->stalls[BEFORE]), fabs(a->stalls[AFTER] - a->stalls[BEFORE])) ?:
		       COMPARE(b->idle[AFTER], a->idle[AFTER]) ?: COMPARE(a->name, b->name);
}

static struct split_time scale_split(const struct analysis *analysis, uint32_t name,
				     uint64_t weights[SIDE_COUNT][PANEL_COUNT])
{
	struct split_time time = { name };

	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		time.stalls[side] = scaled(&analysis->scale, side, weights[side][PANEL_STALLS]);
		time.idle[side] = scaled(&analysis->scale, side, weights[side][PANEL_IDLE]);
		time.running[side] = scaled(&analysis->scale, side, weights[side][PANEL_RUNNING]);
	}
	return time;
}

static bool has_any(const struct split_time *time)
{
	return time->stalls[AFTER] + time->stalls[BEFORE] + time->idle[AFTER] + time->idle[BEFORE] +
		       time->running[AFTER] + time->running[BEFORE] >
	       0;
}

struct table table_of_reasons(const struct analysis *analysis)
{
	struct table table = { "Time by reason" };
	struct split_time times[REASON_COUNT];

	for (enum reason reason = 0; reason < REASON_COUNT; reason++) {
		uint64_t weights[SIDE_COUNT][PANEL_COUNT];

		for (enum side_index side = 0; side < SIDE_COUNT; side++)
			for (enum panel panel = 0; panel < PANEL_COUNT; panel++)
				weights[side][panel] =
					analysis->findings.totals.by_reason[side][panel][reason];
		times[reason] = scale_split(analysis, reason, weights);
	}
	sort_items(times, REASON_COUNT, sizeof(*times), most_important_first);
	add_split_columns(&table, analysis, "Reason");
	for (size_t i = 0; i < REASON_COUNT && analysis->waits->off_cpu; i++) {
		struct text name = {};

		if (!has_any(&times[i]))
			continue;
		text_add_string(&name, reason_name(times[i].name));
		add_split_cells(
			table_begin_row(&table, &name,
					analysis_is_comparison(analysis)
						? -1
						: (int)color_of_reason(times[i].name, false)),
			analysis, &times[i]);
	}
	return table;
}

/* So does the headline, which these tables must add up to. */
static bool sets_cpu_waits_apart(const struct analysis *analysis)
{
	const double *figures = analysis->findings.compared.cpu_figures;

	return figures[BEFORE] + figures[AFTER] > 0;
}

struct table table_of_threads(const struct analysis *analysis, size_t limit)
{
	struct profile *profile = analysis->waits->profile;
	/* A task's stack begins with its program. */
	bool of_tasks = analysis->waits->are_tasks;
	struct table table = { of_tasks			  ? "Time by program"
			       : analysis->waits->off_cpu ? "Time by thread"
							  : "Totals by root frame" };
	AUTO_FREE uint32_t *thread_groups = thread_group_names(profile);
	size_t names = names_limit(&profile->names);
	AUTO_FREE uint32_t *ranks = names_rank(&profile->names);
	AUTO_FREE uint32_t *name_at_rank = allocate(names, sizeof(*name_at_rank));
	AUTO_FREE uint64_t(*weights)[SIDE_COUNT][PANEL_COUNT] = allocate(names, sizeof(*weights));
	AUTO_FREE LIST(struct split_time) times = {};

	list_for_each(wait, &analysis->waits->list) {
		uint32_t name = thread_of_node(&profile->tree, wait->node);

		if (sets_cpu_waits_apart(analysis) && reason_is_runner_noise(wait->reason))
			continue;
		weights[analysis->options->separate_threads ? name : thread_groups[name]]
		       [wait->side][wait_panel(wait)] += wait->weight;
	}
	for (size_t name = 1; name < names; name++) {
		struct split_time time = scale_split(analysis, ranks[name], weights[name]);

		name_at_rank[ranks[name]] = name;
		if (has_any(&time))
			list_add(&times, time);
	}
	list_sort(&times, most_important_first);
	add_split_columns(&table, analysis,
			  of_tasks		     ? "Program"
			  : analysis->waits->off_cpu ? "Thread"
						     : "Root");
	for (size_t i = 0; i < MIN(times.count, limit); i++) {
		struct text name = {};

		add_quoted(&name, profile_true_name(profile, name_at_rank[times.at[i].name]));
		add_split_cells(table_begin_row(&table, &name, -1), analysis, &times.at[i]);
	}
	return table;
}

struct table table_of_labels(const struct analysis *analysis, size_t limit)
{
	const struct waits *waits = analysis->waits;
	struct table table = { "Time by label" };
	CLEANUP(names_free) struct names labels = {};
	AUTO_HASHMAP struct hashmap label_of_id = {};
	AUTO_FREE LIST(struct split_time) times = {};

	list_for_each(wait, &waits->list) {
		const struct details *details = analysis_details(analysis, wait->side);
		double described = 0;
		for (size_t i = 0; i < wait->detail_count; i++)
			described += (double)wait_details(waits, wait)[i].weight;
		for (size_t i = 0; described > 0 && i < wait->detail_count; i++) {
			const struct stack_detail *detail = &wait_details(waits, wait)[i];
			uint64_t id = key_pair(wait->side, detail->recording);
			if (!hashmap_get(&label_of_id, id))
				hashmap_set(
					&label_of_id, id,
					names_add(&labels,
						  slice_of(label_of_recording(
								   details,
								   names_text(&details->ids,
									      detail->recording))
								   ?: "[no label]")));
			if (hashmap_get(&label_of_id, id) > times.count)
				list_add(&times,
					 (struct split_time){ hashmap_get(&label_of_id, id) });
			struct split_time *time = &times.at[hashmap_get(&label_of_id, id) - 1];
			double *const sums[PANEL_COUNT] = { time->stalls, time->idle,
							    time->running };
			sums[wait_panel(wait)][wait->side] +=
				scaled(&analysis->scale, wait->side, wait->weight) *
				(double)detail->weight / described;
		}
	}
	list_sort(&times, most_important_first);
	add_split_columns(&table, analysis, "Label");
	for (size_t i = 0; times.count > 1 && i < MIN(times.count, limit); i++) {
		struct text name = {};
		add_quoted(&name, names_text(&labels, times.at[i].name));
		add_split_cells(table_begin_row(&table, &name, -1), analysis, &times.at[i]);
	}
	return table;
}

static void add_neighbours(struct text *text, const struct analysis *analysis, const char *lead,
			   const struct neighbour *neighbours)
{
	for (size_t i = 0; i < MAX_NEIGHBOURS && neighbours[i].name; i++) {
		text_add_string(text, i ? ", " : lead);
		add_name(text, analysis->waits->profile, neighbours[i].name);
		text_printf(text, " (%s)",
			    format_figure(&analysis->scale, neighbours[i].figure).text);
	}
	if (neighbours[0].name)
		text_add_string(text, ". ");
}

struct table table_of_functions(const struct analysis *analysis, size_t limit)
{
	struct table table = { "Functions" };
	AUTO_FREE struct functions functions = {};
	bool comparison = analysis_is_comparison(analysis), off_cpu = analysis->waits->off_cpu;

	functions_gather(
		&functions, analysis->waits, &analysis->scale,
		(struct function_choice){ limit, off_cpu, sets_cpu_waits_apart(analysis) });
	table.aside =
		off_cpu ? "The program's own. A stall is direct where no other of them lies between the function and the wait."
			: "Self counts the stacks in which it is the innermost function.";
	if (comparison)
		ADD_COLUMNS(&table, "Function", off_cpu ? "Stalls before" : "Before",
			    off_cpu ? "Stalls after" : "After", "Inclusive change",
			    off_cpu ? "Direct change" : "Self change");
	else
		ADD_COLUMNS(&table, "Function", off_cpu ? "Stalls" : "Total",
			    off_cpu ? "Direct" : "Self", off_cpu ? "Idle" : NULL);
	list_for_each(function, &functions) {
		struct text text = {};

		add_name(&text, analysis->waits->profile, function->name);

		struct table_row *row = table_begin_row(&table, &text, -1);

		if (comparison) {
			add_before_and_after(row, analysis, function->total);
			add_difference(row, analysis, function->self);
		} else {
			add_figure(row, analysis, function->total[AFTER]);
			add_figure(row, analysis, function->self[AFTER]);
			if (off_cpu)
				add_figure(row, analysis, function->idle);
		}
		add_neighbours(&text, analysis, "Callers: ", function->callers);
		add_neighbours(&text, analysis, "Callees: ", function->callees);
		row->more = text.length ? text_take(&text) : NULL;
	}
	return table;
}

static struct table table_of_places(const struct analysis *analysis,
				    const struct finding_list *places,
				    const char *const headings[3], size_t limit)
{
	struct table table = { headings[0] };

	if (analysis_is_comparison(analysis))
		ADD_COLUMNS(&table, headings[1], "Before", "After", "Change");
	else
		ADD_COLUMNS(&table, headings[1], headings[2]);
	for (size_t i = 0; i < MIN(places->count, limit); i++) {
		const struct finding *finding = &places->at[i];
		struct text text = {};

		add_name(&text, analysis->waits->profile, finding->thread);
		text_add_string(&text, finding->function || finding->callee ? " in " : "");
		add_call_site(&text, analysis, finding);
		if (finding->callers[0] && finding->kind != KIND_RUNNING) {
			text_add_string(&text, ", from ");
			add_name(&text, analysis->waits->profile, finding->callers[0]);
		}
		text_add_string(&text, finding->kind == KIND_IDLE_GUESSED ? " (unsure)" : "");

		struct table_row *row =
			table_begin_row(&table, &text,
					analysis_is_comparison(analysis)
						? -1
						: (int)color_of_reason(finding->reason, false));

		if (analysis_is_comparison(analysis))
			add_before_and_after(row, analysis, finding->figures);
		else
			add_figure(row, analysis, finding->figures[AFTER]);
	}
	return table;
}

struct table table_of_idle(const struct analysis *analysis, size_t limit)
{
	struct table table = table_of_places(
		analysis, &analysis->findings.idle,
		(const char *[]){ "Idle and unsure waits", "Where", "Idle" }, limit);

	table.aside = analysis_has_idle_guess(analysis) ? IDLE_GUESS_NOTE : NULL;
	return table;
}

struct table table_of_running(const struct analysis *analysis, size_t limit)
{
	return table_of_places(analysis, &analysis->findings.running,
			       (const char *[]){ "On the CPU", "Place", "Time" }, limit);
}

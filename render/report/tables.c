#include "render/report/tables.h"

#include <math.h>

#include "core/analysis/functions.h"
#include "core/profile/merge.h"

void sheet_free(struct sheet *sheet)
{
	list_for_each(row, &sheet->rows) {
		list_for_each(cell, &row->cells)
			free(cell->text);
		free(row->cells.at);
		free(row->more);
	}
	free(sheet->rows.at);
	free(sheet->columns.at);
	lines_free(&sheet->strings);
}

static void add_columns(struct sheet *sheet, const char *const *names)
{
	for (; *names; names++)
		list_add(&sheet->columns, *names);
}

#define ADD_COLUMNS(sheet, ...) add_columns(sheet, (const char *const[]){ __VA_ARGS__, NULL })

struct sheet_row *sheet_begin_row(struct sheet *sheet, struct text *name, int color)
{
	list_add(&sheet->rows, (struct sheet_row){ .color = color });
	list_add(&list_last(&sheet->rows)->cells, (struct cell){ text_take(name) });
	return list_last(&sheet->rows);
}

void sheet_add_cell(struct sheet_row *row, struct phrase phrase, double value)
{
	list_add(&row->cells, (struct cell){ copy_string(phrase.text), value });
}

static void add_figure(struct sheet_row *row, const struct subject *subject, double figure)
{
	sheet_add_cell(row,
		       figure > 0 ? format_figure(&subject->scale, figure) : (struct phrase){ "0" },
		       figure);
}

static void add_difference(struct sheet_row *row, const struct subject *subject,
			   const double *figures)
{
	sheet_add_cell(row,
		       figures[AFTER] != figures[BEFORE]
			       ? format_difference(&subject->scale, figures[BEFORE], figures[AFTER])
			       : (struct phrase){ "0" },
		       figures[AFTER] - figures[BEFORE]);
}

static void add_before_and_after(struct sheet_row *row, const struct subject *subject,
				 const double *figures)
{
	add_figure(row, subject, figures[BEFORE]);
	add_figure(row, subject, figures[AFTER]);
	add_difference(row, subject, figures);
}

/* Time by side and by panel, for one reason or one thread. */
struct split_time {
	uint32_t name;
	double stalls[SIDE_COUNT], idle[SIDE_COUNT], running[SIDE_COUNT];
};

static bool has_running(const struct subject *subject)
{
	return subject->findings.running.count;
}

static void add_split_columns(struct sheet *sheet, const struct subject *subject, const char *first)
{
	if (subject_is_comparison(subject))
		ADD_COLUMNS(sheet, first, subject->waits->off_cpu ? "Stalls before" : "Before",
			    subject->waits->off_cpu ? "Stalls after" : "After", "Change");
	else
		ADD_COLUMNS(sheet, first, subject->waits->off_cpu ? "Stalls" : "Total", "Share");
	if (subject->waits->off_cpu)
		ADD_COLUMNS(sheet, subject_is_comparison(subject) ? "Change in idle" : "Idle");
	if (has_running(subject))
		ADD_COLUMNS(sheet, subject_is_comparison(subject) ? "Change on CPU" : "On CPU");
}

static void add_split_cells(struct sheet_row *row, const struct subject *subject,
			    const struct split_time *time)
{
	double all_stalls = scaled(&subject->scale, AFTER,
				   subject->findings.totals.by_panel[AFTER][PANEL_STALLS]);
	double share = all_stalls > 0 ? time->stalls[AFTER] / all_stalls : 0;

	if (subject_is_comparison(subject)) {
		add_before_and_after(row, subject, time->stalls);
		if (subject->waits->off_cpu)
			add_difference(row, subject, time->idle);
		if (has_running(subject))
			add_difference(row, subject, time->running);
		return;
	}
	add_figure(row, subject, time->stalls[AFTER]);
	sheet_add_cell(row, format_rough_percent(share), share);
	if (subject->waits->off_cpu)
		add_figure(row, subject, time->idle[AFTER]);
	if (has_running(subject))
		add_figure(row, subject, time->running[AFTER]);
}

static int most_important_first(const void *left, const void *right)
{
	const struct split_time *a = left, *b = right;

	return COMPARE(fabs(b->stalls[AFTER] - b->stalls[BEFORE]), fabs(a->stalls[AFTER] - a->stalls[BEFORE])) ?:
		       COMPARE(b->idle[AFTER], a->idle[AFTER]) ?: COMPARE(a->name, b->name);
}

static struct split_time scale_split(const struct subject *subject, uint32_t name,
				     uint64_t weights[SIDE_COUNT][PANEL_COUNT])
{
	struct split_time time = { name };

	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		time.stalls[side] = scaled(&subject->scale, side, weights[side][PANEL_STALLS]);
		time.idle[side] = scaled(&subject->scale, side, weights[side][PANEL_IDLE]);
		time.running[side] = scaled(&subject->scale, side, weights[side][PANEL_RUNNING]);
	}
	return time;
}

static bool has_any(const struct split_time *time)
{
	return time->stalls[AFTER] + time->stalls[BEFORE] + time->idle[AFTER] + time->idle[BEFORE] +
		       time->running[AFTER] + time->running[BEFORE] >
	       0;
}

struct sheet sheet_of_reasons(const struct subject *subject)
{
	struct sheet sheet = { "Time by reason" };
	struct split_time times[REASON_COUNT];

	for (enum reason reason = 0; reason < REASON_COUNT; reason++) {
		uint64_t weights[SIDE_COUNT][PANEL_COUNT];

		for (enum side_index side = 0; side < SIDE_COUNT; side++)
			for (enum panel panel = 0; panel < PANEL_COUNT; panel++)
				weights[side][panel] =
					subject->findings.totals.by_reason[side][panel][reason];
		times[reason] = scale_split(subject, reason, weights);
	}
	sort_items(times, REASON_COUNT, sizeof(*times), most_important_first);
	add_split_columns(&sheet, subject, "Reason");
	for (size_t i = 0; i < REASON_COUNT && subject->waits->off_cpu; i++) {
		struct text name = {};

		if (!has_any(&times[i]))
			continue;
		text_add_string(&name, reason_name(times[i].name));
		add_split_cells(
			sheet_begin_row(&sheet, &name,
					subject_is_comparison(subject)
						? -1
						: (int)color_of_reason(times[i].name, false)),
			subject, &times[i]);
	}
	return sheet;
}

struct sheet sheet_of_threads(const struct subject *subject, size_t limit)
{
	struct profile *profile = subject->waits->profile;
	struct sheet sheet = { subject->waits->off_cpu ? "Time by thread"
						       : "Totals by root frame" };
	AUTO_FREE uint32_t *towers = tower_names(profile);
	size_t names = names_limit(&profile->names);
	AUTO_FREE uint32_t *ranks = names_rank(&profile->names);
	AUTO_FREE uint32_t *name_at_rank = allocate(names, sizeof(*name_at_rank));
	AUTO_FREE uint64_t(*weights)[SIDE_COUNT][PANEL_COUNT] = allocate(names, sizeof(*weights));
	AUTO_FREE LIST(struct split_time) times = {};

	list_for_each(wait, &subject->waits->list) {
		uint32_t root = wait->node;

		while (tree_parent(&profile->tree, root))
			root = tree_parent(&profile->tree, root);

		uint32_t name = tree_name(&profile->tree, root);

		weights[subject->options->separate_threads ? name : towers[name]][wait->side]
		       [wait_panel(wait)] += wait->weight;
	}
	for (size_t name = 1; name < names; name++) {
		struct split_time time = scale_split(subject, ranks[name], weights[name]);

		name_at_rank[ranks[name]] = name;
		if (has_any(&time))
			list_add(&times, time);
	}
	list_sort(&times, most_important_first);
	add_split_columns(&sheet, subject, subject->waits->off_cpu ? "Thread" : "Root");
	for (size_t i = 0; i < MIN(times.count, limit); i++) {
		struct text name = {};

		add_quoted(&name, profile_true_name(profile, name_at_rank[times.at[i].name]));
		add_split_cells(sheet_begin_row(&sheet, &name, -1), subject, &times.at[i]);
	}
	return sheet;
}

struct sheet sheet_of_labels(const struct subject *subject, size_t limit)
{
	const struct waits *waits = subject->waits;
	struct sheet sheet = { "Time by label" };
	CLEANUP(names_free) struct names labels = {};
	AUTO_TABLE struct table label_of_id = {};
	AUTO_FREE LIST(struct split_time) times = {};

	list_for_each(wait, &waits->list) {
		const struct details *details = subject_details(subject, wait->side);
		double described = 0;
		for (size_t i = 0; i < wait->detail_count; i++)
			described += (double)wait_details(waits, wait)[i].weight;
		for (size_t i = 0; described > 0 && i < wait->detail_count; i++) {
			const struct stack_detail *detail = &wait_details(waits, wait)[i];
			uint64_t id = key_pair(wait->side, detail->recording);
			if (!table_get(&label_of_id, id))
				table_set(&label_of_id, id,
					  names_add(&labels,
						    slice_of(label_of_recording(
								     details,
								     names_text(&details->ids,
										detail->recording))
								     ?: "[no label]")));
			if (table_get(&label_of_id, id) > times.count)
				list_add(&times,
					 (struct split_time){ table_get(&label_of_id, id) });
			struct split_time *time = &times.at[table_get(&label_of_id, id) - 1];
			double *const sums[PANEL_COUNT] = { time->stalls, time->idle,
							    time->running };
			sums[wait_panel(wait)][wait->side] +=
				scaled(&subject->scale, wait->side, wait->weight) *
				(double)detail->weight / described;
		}
	}
	list_sort(&times, most_important_first);
	add_split_columns(&sheet, subject, "Label");
	for (size_t i = 0; times.count > 1 && i < MIN(times.count, limit); i++) {
		struct text name = {};
		add_quoted(&name, names_text(&labels, times.at[i].name));
		add_split_cells(sheet_begin_row(&sheet, &name, -1), subject, &times.at[i]);
	}
	return sheet;
}

static void add_neighbours(struct text *text, const struct subject *subject, const char *lead,
			   const struct neighbour *neighbours)
{
	for (size_t i = 0; i < MAX_NEIGHBOURS && neighbours[i].name; i++) {
		text_add_string(text, i ? ", " : lead);
		add_name(text, subject->waits->profile, neighbours[i].name);
		text_printf(text, " (%s)",
			    format_figure(&subject->scale, neighbours[i].figure).text);
	}
	if (neighbours[0].name)
		text_add_string(text, ". ");
}

struct sheet sheet_of_functions(const struct subject *subject, size_t limit)
{
	struct sheet sheet = { "Functions" };
	AUTO_FREE struct functions functions = {};
	bool comparison = subject_is_comparison(subject), off_cpu = subject->waits->off_cpu;

	functions_gather(&functions, subject->waits, &subject->scale, limit);
	if (comparison)
		ADD_COLUMNS(&sheet, "Function", off_cpu ? "Stalls before" : "Before",
			    off_cpu ? "Stalls after" : "After", "Inclusive change", "Self change");
	else
		ADD_COLUMNS(&sheet, "Function", off_cpu ? "Stalls" : "Total", "Self",
			    off_cpu ? "Idle" : NULL);
	list_for_each(function, &functions) {
		struct text text = {};

		add_name(&text, subject->waits->profile, function->name);

		struct sheet_row *row = sheet_begin_row(&sheet, &text, -1);

		if (comparison) {
			add_before_and_after(row, subject, function->total);
			add_difference(row, subject, function->self);
		} else {
			add_figure(row, subject, function->total[AFTER]);
			add_figure(row, subject, function->self[AFTER]);
			if (off_cpu)
				add_figure(row, subject, function->idle);
		}
		add_neighbours(&text, subject, "Callers: ", function->callers);
		add_neighbours(&text, subject, "Callees: ", function->callees);
		row->more = text.length ? text_take(&text) : NULL;
	}
	return sheet;
}

static struct sheet sheet_of_places(const struct subject *subject,
				    const struct finding_list *places,
				    const char *const headings[3], size_t limit)
{
	struct sheet sheet = { headings[0] };

	if (subject_is_comparison(subject))
		ADD_COLUMNS(&sheet, headings[1], "Before", "After", "Change");
	else
		ADD_COLUMNS(&sheet, headings[1], headings[2]);
	for (size_t i = 0; i < MIN(places->count, limit); i++) {
		const struct finding *finding = &places->at[i];
		struct text text = {};

		add_name(&text, subject->waits->profile, finding->thread);
		text_add_string(&text, finding->function || finding->callee ? " in " : "");
		add_place(&text, subject, finding);
		text_add_string(&text, finding->kind == KIND_IDLE_GUESSED ? " (a guess)" : "");

		struct sheet_row *row =
			sheet_begin_row(&sheet, &text,
					subject_is_comparison(subject)
						? -1
						: (int)color_of_reason(finding->reason, false));

		if (subject_is_comparison(subject))
			add_before_and_after(row, subject, finding->figures);
		else
			add_figure(row, subject, finding->figures[AFTER]);
	}
	return sheet;
}

struct sheet sheet_of_idle(const struct subject *subject, size_t limit)
{
	return sheet_of_places(subject, &subject->findings.idle,
			       (const char *[]){ "Taken as idle", "Resting place", "Idle" }, limit);
}

struct sheet sheet_of_running(const struct subject *subject, size_t limit)
{
	return sheet_of_places(subject, &subject->findings.running,
			       (const char *[]){ "On the CPU", "Place", "Time" }, limit);
}

/* Drawing the live view. It fits 80 by 24, and uses any room beyond that. */
#include <math.h>

#include "core/profile/frame.h"
#include "core/util/time_of_day.h"
#include "render/flamegraph/label.h"
#include "render/flamegraph/layout.h"
#include "render/flamegraph/palette.h"
#include "render/terminal/screen.h"
#include "render/terminal/top_view.h"

enum {
	HEADER_ROWS = 3,
	NAME_COLUMN = 46,
	MAX_OPENED_STACKS = 20,
	LEAST_RECENT_ROWS = 4,
};

static const double warm_share = 0.2, hot_share = 0.4;

static const char *const help[] = {
	"A stall is a worker kept from its idle wait for longer than the threshold.",
	"Workers are the threads that run an event loop or serve clients. Tab 2 lists them.",
	"Share is of all the workers' time in the window. + marks a stall that goes on.",
	"",
	"  1 2 3 4, Tab   hot spots, threads, recent stalls, icicle",
	"  Up, Down       select or scroll; also k, j, Page Up and Page Down",
	"  Enter          open the stacks; Esc or q closes them",
	"  g              group hot spots by function, file or reason",
	"  /              filter by part of a frame, a file or a kind; c clears it",
	"  + -            raise or lower the threshold",
	"  p, Space       pause the view; tracing goes on",
	"  s, r           save the view as an SVG, or as a report",
	"  q              quit",
	"",
	"Any key closes this help.",
};

static int body_rows(void)
{
	return MAX(screen_rows() - HEADER_ROWS - 1, 0);
}

static void put_line(int row, enum style style, const char *text)
{
	screen_put(row, 0, screen_columns(), style, text);
}

static void draw_header(const struct top_view *view)
{
	static const char *const tabs[TAB_COUNT] = { " 1 Hot spots ", " 2 Threads ", " 3 Recent ",
						     " 4 Icicle " };
	const struct stall_log *log = &view->shown;
	const char *state = view->has_ended ? " ended " : view->is_paused ? " paused " : "";
	AUTO_TEXT struct text line = {};
	uint64_t ns = 0, count = 0;
	int column = 0;

	list_for_each(stall, &log->stalls) {
		ns += stall->ns;
		count += stall->count;
	}
	text_printf(&line, "%s · %s", log->target,
		    format_counted(log->workers.count, log->loop ? "worker" : "thread").text);
	text_printf(&line, log->loop ? " (%s)" : " (no event loop)", loop_names[log->loop]);
	put_line(0, STYLE_BOLD, line.at);
	screen_put(0, MAX(screen_columns() - (int)strlen(state), 0), (int)strlen(state),
		   STYLE_INVERTED, state);

	text_cut(&line, 0);
	text_printf(&line, "%s ≥ %s in %s%s · stalled %s of the time",
		    format_counted(count, "stall").text,
		    format_time((double)view->threshold_ns).text,
		    view->window_ns ? "the last " : "",
		    format_time((double)(log->now_ns - log->from_ns)).text,
		    format_rough_percent(share_of_workers(log, ns)).text);
	if (log->lost)
		text_printf(&line, " · %s lost", format_count(log->lost).text);
	put_line(1, STYLE_PLAIN, line.at);

	for (enum tab tab = 0; tab < TAB_COUNT; column += (int)strlen(tabs[tab++]))
		screen_put(2, column, (int)strlen(tabs[tab]),
			   tab == view->tab ? STYLE_INVERTED : STYLE_FAINT, tabs[tab]);
	AUTO_FREE char *filter = format_string("  filter: %s", text_string(&view->filter));
	if (view->filter.length)
		screen_put(2, column, screen_columns(), STYLE_BOLD, filter);
}

static void put_stall_group(int row, enum style style, const char *figures, const char *label)
{
	AUTO_TEXT struct text line = {};

	text_add_string(&line, figures);
	add_label(&line, slice_of(label), MAX(screen_columns() - NAME_COLUMN, 1));
	put_line(row, style, line.at);
}

static void add_column(struct text *text, size_t cells, const char *figure)
{
	text_printf(text, "%*s%s", (int)(cells - MIN(cells, cell_count(slice_of(figure)))), "",
		    figure);
}

static void draw_stall_group(int row, const struct top_view *view,
			     const struct stall_group *stall_group, bool is_single,
			     bool is_selected)
{
	const struct stall_log *log = &view->shown;
	double share = share_of_workers(log, stall_group->ns) *
		       (view->tab == TAB_THREADS ? (double)MAX(log->workers.count, 1) : 1);
	AUTO_TEXT struct text figures = {};

	if (is_single) {
		uint64_t began_ns = stall_unix_start_ns(log, &stall_group->longest);

		add_column(&figures, 13, format_clock_ms(began_ns, false).text);
		add_column(&figures, 10,
			   stall_group->is_open
				   ? "now"
				   : format_time((double)(log->now_ns -
							  MIN(log->now_ns, stall_group->end_ns)))
					     .text);
	} else {
		add_column(&figures, 6, format_rough_percent(MIN(share, 1)).text);
		add_column(&figures, 9,
			   stall_group->ns ? format_time((double)stall_group->ns).text : "0");
		add_column(&figures, 8, format_count(stall_group->count).text);
	}
	add_column(&figures, 9,
		   stall_group->count ? format_time((double)stall_group->longest.longest_ns).text
				      : "");
	text_printf(&figures, "%c %-11.11s ", stall_group->is_open ? '+' : ' ',
		    stall_group->count ? stall_kind_name(stall_group->longest.reason) : "");
	put_stall_group(row,
			is_selected			   ? STYLE_INVERTED
			: is_single || share <= warm_share ? STYLE_PLAIN
			: share <= hot_share		   ? STYLE_WARM
							   : STYLE_HOT,
			figures.at, stall_group->label);
}

/* `selection` may lie past the end, for none. */
static void draw_list(const struct top_view *view, const struct stall_groups *stall_groups,
		      enum grouping grouping, int top, int rows, size_t selection)
{
	static const char *const titles[] = { "Function", "File", "Reason", "Thread",
					      "Recent stall" };
	size_t room = MAX(rows - 1, 1), first = selection < stall_groups->count && selection >= room
							? selection + 1 - room
							: 0;

	put_stall_group(top, STYLE_BOLD,
			grouping == GROUP_BY_STALL
				? "  Began (UTC)       Ago   Length  Kind        "
				: " Share     Time   Count  Longest  Kind        ",
			titles[grouping]);
	for (size_t i = first; i < MIN(stall_groups->count, first + room); i++)
		draw_stall_group(top + 1 + (int)(i - first), view, &stall_groups->at[i],
				 grouping == GROUP_BY_STALL, i == selection);
	if (!stall_groups->count)
		put_line(top + 1, STYLE_FAINT,
			 view->filter.length ? " No stall matches the filter."
					     : " No stall has passed the threshold.");
}

static void draw_tab(const struct top_view *view)
{
	CLEANUP(stall_groups_free) struct stall_groups recent = {};
	int rows = body_rows(), spare = rows - (int)view->stall_groups.count - 2;

	draw_list(view, &view->stall_groups, top_view_grouping(view), HEADER_ROWS, rows,
		  top_view_selection(view));
	if (view->tab != TAB_HOT_SPOTS || !view->stall_groups.count || spare < LEAST_RECENT_ROWS)
		return;
	stall_groups_gather(&recent, &view->shown, GROUP_BY_STALL, 0, NULL);
	draw_list(view, &recent, GROUP_BY_STALL, HEADER_ROWS + rows - spare, spare, SIZE_MAX);
}

struct styled_line {
	enum style style;
	char *text;
};

struct styled_lines {
	struct styled_line *at;
	size_t count, capacity;
};

/* From the leaf. The kernel's many frames say the same as the kind, so one stands for them. */
static void list_stack(struct styled_lines *lines, const struct stall_log *log,
		       const struct stall_group *stall_group)
{
	CLEANUP(classifier_free) struct classifier classifier = { .profile = log->stacks };
	const struct stall *stall = &stall_group->longest;
	AUTO_FREE struct path path = {};

	list_add(lines, (struct styled_line){
				STYLE_INVERTED,
				format_string(" %s: %s in %s, longest %s%s",
					      stall_kind_name(stall->reason),
					      format_time((double)stall_group->ns).text,
					      format_counted(stall_group->count, "stall").text,
					      format_time((double)stall->longest_ns).text,
					      stall_group->is_open ? ", not ended yet" : "") });
	if (stall->line)
		list_add(lines, (struct styled_line){
					STYLE_PLAIN,
					format_string(" at %s:%u",
						      profile_true_name(log->stacks, stall->file),
						      stall->line) });
	tree_get_path(&log->stacks->tree, stall->node, &path);

	struct stack_shape shape = classify_stack(&classifier, &path);
	if (shape.kernel_start < shape.end && stall->reason != REASON_RUNNING)
		list_add(lines, (struct styled_line){
					STYLE_FAINT,
					format_string("   %s in the kernel",
						      format_counted(shape.end - shape.kernel_start,
								     "frame")
							      .text) });
	for (size_t i = shape.kernel_start; i-- > 0;) {
		AUTO_TEXT struct text label = {};
		add_label(&label, slice_of(profile_true_name(log->stacks, path.at[i])),
			  MAX(screen_columns() - 3, 1));
		list_add(lines, (struct styled_line){
					!i || classifier_traits(&classifier, path.at[i]).library
						? STYLE_FAINT
						: STYLE_BOLD,
					format_string("   %s%s", i ? "" : "thread ",
						      text_string(&label)) });
	}
}

static void draw_stacks(struct top_view *view)
{
	CLEANUP(stall_groups_free) struct stall_groups stacks = {};
	AUTO_FREE struct styled_lines lines = {};
	size_t rows = body_rows();

	stall_groups_gather(&stacks, &view->shown, GROUP_BY_STACK, top_view_grouping(view),
			    view->opened);
	for (size_t i = 0; i < MIN(stacks.count, MAX_OPENED_STACKS); i++)
		list_stack(&lines, &view->shown, &stacks.at[i]);
	view->scroll = MIN(view->scroll, lines.count - MIN(lines.count, rows));
	for (size_t i = 0; i < lines.count; i++) {
		if (i >= view->scroll && i < view->scroll + rows)
			put_line(HEADER_ROWS + (int)(i - view->scroll), lines.at[i].style,
				 lines.at[i].text);
		free(lines.at[i].text);
	}
	if (!lines.count)
		put_line(HEADER_ROWS, STYLE_FAINT,
			 " It has no stall in the window. Esc goes back.");
}

static void draw_icicle(struct top_view *view)
{
	AUTO_PROFILE struct profile *profile = stall_log_profile(&view->shown, false);
	double columns = screen_columns();
	AUTO_WAITS struct waits waits;
	CLEANUP(layout_free) struct layout layout = {};

	waits_classify(&waits, profile, &(struct wait_options){});
	if (!waits.list.count) {
		put_line(HEADER_ROWS, STYLE_FAINT, " No stall has passed the threshold.");
		return;
	}
	struct graph graph = { waits, .scale = scale_for(&waits, &(struct scale_options){}) };

	layout_graph(&layout, &graph,
		     &(struct layout_options){
			     .min_width = 1 / columns, .max_boxes = 10000, .max_rows = 1000 });
	view->scroll = MIN(view->scroll, layout.rows - MIN(layout.rows, (size_t)body_rows()));
	list_for_each(box, &layout.boxes) {
		int left = (int)lround(box->start * columns),
		    cells = (int)lround((box->start + box->width) * columns) - left;
		AUTO_TEXT struct text label = {};
		if (box->depth < view->scroll || box->depth >= view->scroll + body_rows() || !cells)
			continue;
		/* The bar sets neighbours apart, with colours or without. */
		text_add_char(&label, '|');
		add_label(&label,
			  box->name ? frame_without_suffix(
					      slice_of(profile_true_name(profile, box->name)))
				    : slice_of("all stalls"),
			  cells - 1);
		screen_put(HEADER_ROWS + (int)(box->depth - view->scroll), left, cells,
			   STYLE_OF_REASON + box->reason, label.at);
	}
}

static void draw_footer(const struct top_view *view)
{
	AUTO_FREE char *prompt = format_string("/%s_", text_string(&view->filter));

	put_line(
		screen_rows() - 1,
		view->is_typing || view->message.length ? STYLE_BOLD : STYLE_FAINT,
		view->is_typing	       ? prompt
		: view->message.length ? view->message.at
		: view->opened
			? "Esc back  Up/Down scroll  p pause  ? help"
			: "Enter stacks  / filter  g group  +- threshold  p pause  s save  ? help  q quit");
}

void top_view_draw(struct top_view *view)
{
	screen_clear();
	draw_header(view);
	for (size_t i = 0; view->shows_help && i < ARRAY_SIZE(help); i++)
		put_line(HEADER_ROWS + 1 + (int)i, STYLE_PLAIN, help[i]);
	if (!view->shows_help && view->opened)
		draw_stacks(view);
	else if (!view->shows_help && view->tab == TAB_ICICLE)
		draw_icicle(view);
	else if (!view->shows_help)
		draw_tab(view);
	draw_footer(view);
	screen_show();
}

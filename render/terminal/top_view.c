#include "render/terminal/top_view.h"

#include <ctype.h>
#include <limits.h>
#include <wchar.h>

#include "render/terminal/screen.h"

enum {
	MAX_FILTER_BYTES = 200,
};

static const uint64_t thresholds_ms[] = { 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 5000 };

void top_view_free(struct top_view *view)
{
	stall_log_free(&view->held);
	stall_log_free(&view->shown);
	stall_groups_free(&view->stall_groups);
	free(view->selected);
	free(view->opened);
	text_free(&view->filter);
	text_free(&view->message);
}

enum grouping top_view_grouping(const struct top_view *view)
{
	return view->tab == TAB_THREADS	 ? GROUP_BY_THREAD
	       : view->tab == TAB_RECENT ? GROUP_BY_STALL
					 : view->grouping;
}

size_t top_view_selection(const struct top_view *view)
{
	for (size_t i = 0; view->selected && i < view->stall_groups.count; i++)
		if (!strcmp(view->stall_groups.at[i].name, view->selected))
			return i;
	return 0;
}

static void sift(struct top_view *view)
{
	stall_log_copy(&view->shown, &view->held, view->threshold_ns, text_string(&view->filter));
	stall_groups_gather(&view->stall_groups, &view->shown, top_view_grouping(view), 0, NULL);
}

void top_view_take(struct top_view *view, const struct stall_log *log)
{
	if (view->is_paused)
		return;
	stall_log_copy(&view->held, log, 0, "");
	sift(view);
}

static void set_name(char **name, const char *value)
{
	free(*name);
	*name = value ? copy_string(value) : NULL;
}

static void move_by(struct top_view *view, long rows)
{
	if (view->opened || view->tab == TAB_ICICLE) {
		view->scroll = MAX((long)view->scroll + rows, 0);
	} else if (view->stall_groups.count) {
		long place = MIN(MAX((long)top_view_selection(view) + rows, 0),
				 (long)view->stall_groups.count - 1);
		set_name(&view->selected, view->stall_groups.at[place].name);
	}
}

static void step_threshold(struct top_view *view, bool up)
{
	for (size_t i = 0; i < ARRAY_SIZE(thresholds_ms); i++) {
		uint64_t ns = thresholds_ms[up ? i : ARRAY_SIZE(thresholds_ms) - 1 - i] * NS_PER_MS;
		if (up ? ns > view->threshold_ns : ns < view->threshold_ns) {
			view->threshold_ns = ns;
			return;
		}
	}
}

static void type_filter(struct top_view *view, int key)
{
	struct text *filter = &view->filter;
	char bytes[MB_LEN_MAX];

	if (key == PRESSED_ENTER || key == PRESSED_ESCAPE)
		view->is_typing = false;
	if (key == PRESSED_ESCAPE)
		text_cut(filter, 0);
	for (bool erased = key != PRESSED_ERASE; !erased && filter->length;
	     text_cut(filter, filter->length - 1))
		erased = (filter->at[filter->length - 1] & 0xc0) != 0x80;

	size_t size = key >= ' ' && key < PRESSED_UP ? wcrtomb(bytes, key, &(mbstate_t){}) : 0;
	if (size && size <= sizeof(bytes) && filter->length < MAX_FILTER_BYTES)
		text_add(filter, bytes, size);
}

static void show_tab(struct top_view *view, enum tab tab)
{
	view->tab = tab;
	view->scroll = 0;
	set_name(&view->opened, NULL);
	set_name(&view->selected, NULL);
}

static void open_selection(struct top_view *view)
{
	if (view->tab != TAB_ICICLE && view->stall_groups.count && !view->opened)
		set_name(&view->opened, view->stall_groups.at[top_view_selection(view)].name);
	view->scroll = 0;
}

static enum top_request obey(struct top_view *view, int key)
{
	switch (key) {
	case 'q':
	case PRESSED_ESCAPE:
		if (!view->opened)
			return key == 'q' ? TOP_QUIT : TOP_GO_ON;
		set_name(&view->opened, NULL);
		break;
	case 's':
		return TOP_SAVE_PICTURE;
	case 'r':
		return TOP_SAVE_REPORT;
	case PRESSED_UP:
	case 'k':
		move_by(view, -1);
		break;
	case PRESSED_DOWN:
	case 'j':
		move_by(view, 1);
		break;
	case PRESSED_PAGE_UP:
	case PRESSED_PAGE_DOWN:
		move_by(view, (key == PRESSED_PAGE_UP ? -1 : 1) * screen_rows() / 2);
		break;
	case PRESSED_ENTER:
		open_selection(view);
		break;
	case '1' ... '0' + TAB_COUNT:
		show_tab(view, key - '1');
		break;
	case '\t':
		show_tab(view, (view->tab + 1) % TAB_COUNT);
		break;
	case 'g':
		view->grouping =
			(view->grouping + (view->tab == TAB_HOT_SPOTS)) % (GROUP_BY_REASON + 1);
		show_tab(view, TAB_HOT_SPOTS);
		break;
	case '/':
	case 'c':
		view->is_typing = key == '/';
		text_cut(&view->filter, 0);
		break;
	case '+':
	case '=':
	case '-':
		step_threshold(view, key != '-');
		break;
	case ' ':
	case 'p':
		view->is_paused = !view->is_paused;
		break;
	case '?':
		view->shows_help = true;
		break;
	default:
		break;
	}
	return TOP_GO_ON;
}

enum top_request top_view_press(struct top_view *view, int key)
{
	enum top_request request = TOP_GO_ON;

	if (key == PRESSED_OTHER)
		return request;
	text_cut(&view->message, 0);
	if (view->shows_help)
		view->shows_help = false;
	else if (view->is_typing)
		type_filter(view, key);
	else
		request = obey(view, key <= CHAR_MAX ? tolower(key) : key);
	sift(view);
	return request;
}

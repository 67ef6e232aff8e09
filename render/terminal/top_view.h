/* The live view: what it shows, and what keys do to it. */
#pragma once

#include "render/terminal/stall_groups.h"

enum tab {
	TAB_HOT_SPOTS,
	TAB_THREADS,
	TAB_RECENT,
	TAB_ICICLE,
	TAB_COUNT,
};

struct top_view {
	uint64_t threshold_ns, window_ns;
	struct stall_log held;	/* as it was at the last refresh, or when it was paused */
	struct stall_log shown; /* what the threshold and the filter leave of that */

	enum tab tab;
	enum grouping grouping; /* of the hot spots */
	struct stall_groups stall_groups;
	char *selected; /* a spot's name */
	char *opened;	/* the same, while its stacks are shown */
	size_t scroll;

	struct text filter;
	bool is_typing, is_paused, shows_help, has_ended;
	struct text message; /* until the next key */
};

enum top_request {
	TOP_GO_ON,
	TOP_QUIT,
	TOP_SAVE_PICTURE,
	TOP_SAVE_REPORT,
};

void top_view_free(struct top_view *view);

/* Does nothing while it is paused. */
void top_view_take(struct top_view *view, const struct stall_log *log);
enum top_request top_view_press(struct top_view *view, int key);
void top_view_draw(struct top_view *view);

/* That of the tab's list. */
enum grouping top_view_grouping(const struct top_view *view);
size_t top_view_selection(const struct top_view *view);

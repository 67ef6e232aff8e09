#include "core/formats/read/drawn_frames.h"

#include <math.h>

enum {
	SHARE_DECIMALS = 4,
	MAX_ROUNDED_TOTAL = 1000, /* above this, rounding moves no frame by a thousandth */
};

struct placed_frame {
	double distance; /* from the root's row */
	double left, right;
	struct slice name;
	struct decimal total;
	uint64_t self;
	uint32_t node;
};

struct placed_frames {
	struct placed_frame *at;
	size_t count, capacity;
};

/* name (1,234 samples, 5.67%) */
static bool parse_tooltip(const char *tooltip, struct placed_frame *frame, struct slice *unit_ret)
{
	const char *opening = strrchr(tooltip, '(');
	char digits[64];
	size_t length = 0;

	if (!opening)
		return false;

	struct slice rest = slice_of(opening + 1), count = slice_take_word(&rest);

	for (size_t i = 0; i < count.length && length < sizeof(digits); i++)
		if (count.at[i] != ',')
			digits[length++] = count.at[i];
	frame->name = slice_trim(slice_between(tooltip, opening));
	*unit_ret = slice_trim(slice_between(rest.at, slice_find(rest, ",") ?: rest.at));
	return decimal_parse((struct slice){ digits, length }, &frame->total) == DECIMAL_OK;
}

static int by_row_then_position(const void *left, const void *right)
{
	const struct placed_frame *a = left, *b = right;

	return COMPARE(a->distance, b->distance) ?: COMPARE(a->left, b->left) ?: COMPARE(a->right, b->right);
}

/* Rows run up or down from the frame called `all`, which is on the lowest or the highest. */
static void order_from_root(struct placed_frames *placed)
{
	list_sort(placed, by_row_then_position);

	const struct placed_frame *top = placed->at, *bottom = list_last(placed);
	bool bottom_is_root =
		(slice_is(bottom->name, "all") || slice_is(bottom->name, "all samples")) &&
		(placed->count == 1 || bottom[-1].distance != bottom->distance);
	double root_y = bottom_is_root ? bottom->distance : top->distance;

	list_for_each(frame, placed)
		frame->distance = fabs(frame->distance - root_y);
	list_sort(placed, by_row_then_position);
}

static double width_of(const struct placed_frame *frame)
{
	return frame->right - frame->left;
}

static double share_of_root(const struct placed_frames *placed, const struct placed_frame *frame)
{
	return fmin(fmax(width_of(frame) / width_of(placed->at), 0), 1);
}

/* Tooltips round counts to whole numbers, which loses weights such as 0.4 seconds. */
static bool counts_fit_shares(const struct placed_frames *placed)
{
	double total = (double)placed->at[0].self;
	double tolerance = 0.001 + 0.2 / width_of(placed->at); /* edges are rounded to 0.1 */

	if (total > MAX_ROUNDED_TOTAL || !slice_starts(placed->at[0].name, "all"))
		return true;
	list_for_each(frame, placed)
		if (fabs((double)frame->self - share_of_root(placed, frame) * total) >
		    total * tolerance)
			return false;
	return total > 0;
}

static void weigh_by_shares(struct placed_frames *placed)
{
	double total = (double)(MAX(placed->at[0].self, 1) * power_of_ten(SHARE_DECIMALS));

	list_for_each(frame, placed)
		frame->self = (uint64_t)(share_of_root(placed, frame) * total + 0.5);
}

/* Each frame's caller is the one under its middle, in the row before. */
static bool link_rows(struct reader *reader, struct placed_frames *placed)
{
	size_t caller = 0, row = 0, depth = 0;

	for (size_t i = 1; i < placed->count; i++) {
		struct placed_frame *frame = &placed->at[i];
		double middle = (frame->left + frame->right) / 2;

		if (frame->distance != frame[-1].distance) {
			caller = row;
			row = i;
			if (!reader_check_depth(reader, ++depth))
				return false;
		}
		while (caller + 1 < row && placed->at[caller].right < middle + 1e-9 &&
		       (placed->at[caller + 1].left <= middle + 1e-9))
			caller++;
		frame->node = profile_child(reader->profile, placed->at[caller].node, frame->name);
		placed->at[caller].self -= MIN(placed->at[caller].self, frame->self);
	}
	return true;
}

bool read_drawn_frames(struct reader *reader, struct drawn_frames *frames)
{
	AUTO_FREE struct placed_frames placed = {};
	const char *name = source_name(reader->source);
	struct slice unit = {};
	unsigned decimals = 0;

	list_for_each(drawn, frames) {
		struct placed_frame frame = { drawn->y, drawn->x, drawn->x + drawn->width };

		if (!isfinite(frame.distance + frame.right) || !ends_with(drawn->tooltip, "%)"))
			continue;
		if (!parse_tooltip(drawn->tooltip, &frame, &unit))
			return fail(
				reader->error,
				"%s: the tooltip '%.80s' has no count that we can read; give the file that the picture was drawn from",
				name, drawn->tooltip);
		if (strstr(strrchr(drawn->tooltip, '('), "%; "))
			reader_warn(
				reader,
				"the picture is a diff, and only its later side is read; to compare, give the file that it was drawn from");
		decimals = MAX(decimals, frame.total.decimals);
		list_add(&placed, frame);
	}
	if (!placed.count)
		return fail(
			reader->error,
			"%s: this SVG holds no flame graph of offcpu-flame, flamegraph.pl or inferno",
			name);
	list_for_each(frame, &placed)
		frame->self = scale_rounded(frame->total.digits,
					    power_of_ten(decimals - frame->total.decimals), 1);
	order_from_root(&placed);
	if (!decimals && !counts_fit_shares(&placed)) {
		weigh_by_shares(&placed);
		decimals = SHARE_DECIMALS;
		reader_warn(
			reader,
			"the picture's counts are rounded, so weights come from its widths, and the total is rough");
	}
	if (!link_rows(reader, &placed))
		return false;
	list_for_each(frame, &placed)
		if (!reader_add(reader, AFTER, frame->node,
				(struct decimal){ frame->self, decimals }))
			return false;
	note(reader->options->listener, NOTE_INFO,
	     "%s: another tool drew this, so frames that were too thin for it count under their callers",
	     name);

	/* `samples` is those tools' default, and says nothing. */
	AUTO_FREE char *unit_name = format_string("%.*s", SLICE_ARGUMENT(unit));

	if (unit.length && !slice_is(unit, "samples"))
		reader_describe(reader, describe_import("svg", NULL, unit_name, NULL));
	return true;
}

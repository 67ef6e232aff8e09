#include "core/formats/write_bcc.h"

#include <inttypes.h>

#include "core/profile/frame.h"

struct record {
	uint64_t weight;
	char *text;
};

struct halves {
	struct slice name, tid;
	LIST(struct slice) user, kernel; /* from the outermost */
};

static void halves_free(struct halves *halves)
{
	free(halves->user.at);
	free(halves->kernel.at);
}

static void split_stack(const struct profile *profile, uint32_t node, const struct bcc_style *style,
			struct halves *halves)
{
	AUTO_FREE struct path path = {};

	tree_get_path(&profile->tree, node, &path);

	struct slice root = names_slice(&profile->names, path.at[0]);
	const char *dash = memrchr(root.at, '-', root.length);

	halves->name = dash ? slice_between(root.at, dash) : root;
	halves->tid = dash ? slice_between(dash + 1, slice_end(root)) : slice_of("0");
	for (size_t i = 1; i < path.count; i++) {
		struct slice frame = names_slice(&profile->names, path.at[i]);

		if (slice_is(frame, FRAME_STACK_LOST)) {
			if (!style->kernel_only)
				list_add(&halves->user, slice_of("[Missed User Stack]"));
			if (!style->user_only)
				list_add(&halves->kernel, slice_of("[Missed Kernel Stack]"));
		} else if (frame_suffix(frame) == 'k') {
			list_add(&halves->kernel, frame_without_suffix(frame));
		} else if (!slice_is(frame, FRAME_PREEMPTED)) {
			list_add(&halves->user, frame);
		}
	}
}

static void add_frame(struct text *text, const char *before, struct slice frame, const char *after)
{
	text_printf(text, "%s%.*s%s", before, (int)frame.length, frame.at, after);
}

static char *spell_stack(const struct profile *profile, uint32_t node,
			 const struct bcc_style *style)
{
	CLEANUP(halves_free) struct halves halves = {};
	struct text text = {};

	split_stack(profile, node, style, &halves);

	bool delimited = style->delimited && halves.user.count && halves.kernel.count;

	if (style->folded) {
		add_frame(&text, "", halves.name, "");
		list_for_each(frame, &halves.user)
			add_frame(&text, ";", *frame, "");
		text_add_string(&text, delimited ? ";-" : "");
		list_for_each(frame, &halves.kernel)
			add_frame(&text, ";", *frame, "");
		return text_take(&text);
	}
	while (halves.kernel.count)
		add_frame(&text, "    ", halves.kernel.at[--halves.kernel.count], "\n");
	text_add_string(&text, delimited ? "    --\n" : "");
	while (halves.user.count)
		add_frame(&text, "    ", halves.user.at[--halves.user.count], "\n");
	text_printf(&text, "    %-16s ", "-");
	add_frame(&text, "", halves.name, " ");
	add_frame(&text, "(", halves.tid, ")");
	return text_take(&text);
}

static int lightest_first(const void *left, const void *right)
{
	const struct record *a = left, *b = right;

	return COMPARE(a->weight, b->weight) ?: strcmp(a->text, b->text);
}

uint64_t write_bcc(const struct profile *profile, const struct bcc_style *style, FILE *out)
{
	AUTO_FREE LIST(struct record) records = {};
	uint32_t lost_name = names_find(&profile->names, slice_of(FRAME_STACK_LOST));
	uint64_t lost = 0;

	for (size_t node = 1; node < profile->tree.nodes.count; node++)
		if (profile_weight(profile, AFTER, node))
			list_add(&records, (struct record){ profile_weight(profile, AFTER, node),
							    spell_stack(profile, node, style) });
	list_sort(&records, lightest_first);
	list_for_each(record, &records) {
		fprintf(out, style->folded ? "%s %" PRIu64 "\n" : "%s\n        %" PRIu64 "\n\n",
			record->text, record->weight);
		free(record->text);
	}
	list_for_each(detail, &profile->sides[AFTER].details.stacks)
		for (uint32_t node = detail->node; node; node = tree_parent(&profile->tree, node))
			lost += tree_name(&profile->tree, node) == lost_name
					? MAX(detail->stats.count, 1)
					: 0;
	return lost;
}

#include "core/analysis/select/embed.h"

#include "core/formats/details.h"
#include "core/formats/wait_events.h"

void embedded_free(struct embedded *embedded)
{
	text_free(&embedded->json);
	free(embedded->names.at);
}

static void add_token(struct text *text, char mark, uint64_t number, unsigned base)
{
	char digits[24], *first = digits + sizeof(digits);

	do
		*--first = "0123456789abcdefghijklmnopqrstuvwxyz"[number % base];
	while (number /= base);
	if (mark)
		*--first = mark;
	if (mark != ':')
		*--first = ' ';
	text_add(text, first, digits + sizeof(digits) - first);
}

static unsigned wait_class(const struct classified_stack *wait)
{
	return class_pack(
		(struct weight_class){ wait->reason, wait->kind, wait->side, wait->merged });
}

static void add_tree(const struct waits *waits, struct embedded *embedded)
{
	const struct profile *profile = waits->profile;
	AUTO_FREE uint32_t *index_of = allocate(names_limit(&profile->names), sizeof(*index_of));
	CLEANUP(tree_cursor_free) struct tree_cursor cursor = {};

	list_for_each(wait, &waits->list) {
		waits_prefetch_ahead(waits, wait);
		if (!wait->weight)
			continue;

		size_t depth = cursor.names.count,
		       shared = tree_cursor_move(&cursor, &profile->tree, wait->node);

		if (depth > shared)
			add_token(&embedded->json, '-', depth - shared, 10);
		for (size_t i = shared; i < cursor.names.count; i++) {
			uint32_t name = cursor.names.at[i];

			if (!index_of[name]) {
				list_add(&embedded->names, name);
				index_of[name] = embedded->names.count;
			}
			add_token(&embedded->json, 0, index_of[name] - 1, EMBED_INDEX_BASE);
		}
		add_token(&embedded->json, '=', wait->weight, 10);
		if (wait_class(wait) != EMBED_DEFAULT_CLASS)
			add_token(&embedded->json, ':', wait_class(wait), 10);
	}
}

static void add_names(const struct profile *profile, struct embedded *embedded)
{
	text_add_char(&embedded->json, '[');
	list_for_each(name, &embedded->names) {
		text_add_string(&embedded->json, name > embedded->names.at ? "," : "");
		text_add_json_string(&embedded->json, profile_true_name(profile, *name));
	}
	text_add_char(&embedded->json, ']');
}

static void add_details(const struct waits *waits, enum side_index side,
			const struct embed_options *options, struct embedded *embedded)
{
	struct text *json = &embedded->json;
	const struct side *from = &waits->profile->sides[side];
	AUTO_FREE bool *wanted = allocate(from->details.stacks.count, sizeof(*wanted));
	CLEANUP(lines_free) struct lines lines = {};
	const char *separator = "";

	/* A merged wait's class says all that its details would. */
	list_for_each(wait, &waits->list)
		for (size_t i = 0; wait->side == side && !wait->merged && i < wait->detail_count;
		     i++)
			wanted[wait->first_detail + i] = true;
	if (side == AFTER)
		embedded->timeline_floor_ns =
			wait_events_floor(&from->details, wanted, options->timeline_room);
	list_details(waits->profile, side,
		     &(struct detail_choice){ wanted, &embedded->names,
					      MAX(options->cut_off, from->cut_off),
					      options->metric_room, options->timeline_room,
					      options->without_threads, options->calls_room },
		     &lines);
	text_add_char(json, '[');
	list_for_each(line, &lines) {
		text_printf(json, "%s%s", separator, *line);
		separator = ",\n";
	}
	text_add_char(json, ']');
}

void embed_waits(const struct waits *waits, const struct embed_options *options,
		 struct embedded *embedded_ret)
{
	const struct profile *profile = waits->profile;
	struct text *json = &embedded_ret->json;

	text_printf(json, "{\"offcpu-flame\":%d,\"decimals\":%u,\n\"tree\":\"", EMBED_VERSION,
		    profile->decimals);
	add_tree(waits, embedded_ret);
	text_add_string(json, "\",\n\"names\":");
	add_names(profile, embedded_ret);
	text_add_string(json, ",\n\"details\":[");
	for (enum side_index side = 0; side < profile_side_count(profile); side++) {
		text_add_string(json, side ? ",\n" : "");
		add_details(waits, side, options, embedded_ret);
	}
	text_add_string(json, "]}");
}

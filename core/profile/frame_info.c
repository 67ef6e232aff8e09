#include "core/profile/frame_info.h"

enum {
	MAX_STRING_BYTES = 4096,
};

void frame_infos_free(struct frame_infos *infos)
{
	free(infos->list.at);
	hashmap_free(&infos->by_key);
	names_free(&infos->strings);
	*infos = (struct frame_infos){};
}

uint64_t frame_key(struct slice name)
{
	AUTO_TEXT struct text plain = {};

	text_add_printable(&plain, name.at, name.length);
	for (size_t i = 0; i < plain.length; i++)
		if (plain.at[i] == ';')
			plain.at[i] = ':';
	return hash_mix(hash_fnv(FNV_START, plain.at, plain.length), 0) >> (64 - FRAME_KEY_BITS);
}

static uint32_t add_string(struct frame_infos *infos, const char *string)
{
	AUTO_TEXT struct text printable = {};

	if (!string || !*string || strlen(string) > MAX_STRING_BYTES)
		return 0;
	text_add_printable(&printable, string, strlen(string));
	return names_add(&infos->strings, slice_of(printable.at));
}

static struct frame_info unpack(const struct frame_infos *infos,
				const struct stored_frame_info *stored)
{
	return (struct frame_info){
		stored->kind, stored->module ? names_text(&infos->strings, stored->module) : NULL,
		stored->file ? names_text(&infos->strings, stored->file) : NULL, stored->line
	};
}

static int compare_known_first(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) : COMPARE(!a, !b);
}

int frame_info_compare(const struct frame_info *a, const struct frame_info *b)
{
	return COMPARE(a->kind, b->kind) ?: compare_known_first(a->module, b->module) ?:
	       compare_known_first(a->file, b->file) ?: COMPARE(a->line - 1, b->line - 1);
}

void frame_infos_set(struct frame_infos *infos, uint64_t key, struct frame_info info)
{
	if (info.kind == FRAME_KIND_UNKNOWN)
		return;

	struct stored_frame_info stored = { key, add_string(infos, info.module),
					    add_string(infos, info.file), info.line, info.kind };
	uint32_t number = hashmap_get(&infos->by_key, key);

	if (!number) {
		list_add(&infos->list, stored);
		hashmap_set(&infos->by_key, key, infos->list.count);
		return;
	}

	struct frame_info fresh = unpack(infos, &stored), known = frame_infos_get(infos, key);

	if (frame_info_compare(&fresh, &known) < 0)
		infos->list.at[number - 1] = stored;
}

struct frame_info frame_infos_get(const struct frame_infos *infos, uint64_t key)
{
	uint32_t number = hashmap_get(&infos->by_key, key);

	return number ? unpack(infos, &infos->list.at[number - 1]) : (struct frame_info){};
}

void frame_infos_merge(struct frame_infos *into, const struct frame_infos *from)
{
	list_for_each(stored, &from->list)
		frame_infos_set(into, stored->key, unpack(from, stored));
}

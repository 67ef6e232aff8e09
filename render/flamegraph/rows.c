#include "render/flamegraph/rows.h"

#include "render/flamegraph/palette.h"

void rows_free(struct rows *rows)
{
	free(rows->at);
	hashmap_free(&rows->place_of_name);
}

uint32_t rows_add(struct rows *rows, struct profile *profile, uint32_t parent, const char *label,
		  struct row row)
{
	AUTO_FREE char *name = format_string(row.is_process ? "{%s}" : "[%s]", label);

	row.name = profile_name(profile, slice_of(name));
	if (!rows_find(rows, row.name)) {
		list_add(rows, row);
		hashmap_set(&rows->place_of_name, row.name, rows->count);
	}
	return tree_child(&profile->tree, parent, row.name);
}

const struct row *rows_find(const struct rows *rows, uint32_t name)
{
	uint32_t place = rows && rows->count ? hashmap_get(&rows->place_of_name, name) : 0;

	return place ? &rows->at[place - 1] : NULL;
}

uint32_t color_of_row(const struct row *row)
{
	if (row->is_process)
		return PROCESS_COLOR;
	return row->is_queue ? QUEUED_COLOR : color_of_reason(row->reason, false);
}

#include "collect/symbols/source_map.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>

#include "collect/symbols/debug_file.h"

enum {
	MAX_SCOPE_DEPTH = 128,
	MAX_UNIT_RANGES = 1 << 24,
};

struct unit_range {
	uint64_t start, end;
	Dwarf_Off unit;
};

struct source_map {
	Dwarf *dwarf, *shared;
	Elf *shared_elf;
	LIST(struct unit_range) ranges;
};

void source_map_free(struct source_map *map)
{
	if (!map)
		return;
	dwarf_end(map->dwarf);
	dwarf_end(map->shared);
	elf_end(map->shared_elf);
	free(map->ranges.at);
	free(map);
}

/* Left to itself, libdw would open whatever path the file names, be it a FIFO. */
static bool attach_shared_file(struct source_map *map, const struct module *module,
			       struct downloads *downloads)
{
	const char *path;
	const void *id;
	ssize_t length = dwelf_dwarf_gnu_debugaltlink(map->dwarf, &path, &id);

	if (length <= 0)
		return !length;

	struct slice build_id = { id, length };
	AUTO_CLOSE int fd = debug_file_open_shared(module, path, build_id);

	if (fd < 0)
		fd = download_debug_file(downloads, build_id, file_name_of(path));
	map->shared_elf = elf_open_checked(fd);
	map->shared = map->shared_elf ? dwarf_begin_elf(map->shared_elf, DWARF_C_READ, NULL) : NULL;
	elf_cntl(map->shared_elf, ELF_C_FDDONE); /* libdw has read its sections */
	if (!map->shared || dwelf_dwarf_gnu_debugaltlink(map->shared, &path, &id))
		return false;
	dwarf_setalt(map->dwarf, map->shared);
	return true;
}

static int by_start(const void *a, const void *b)
{
	return COMPARE(((const struct unit_range *)a)->start,
		       ((const struct unit_range *)b)->start);
}

/* Not .debug_aranges, which clang leaves out. */
static void list_units(struct source_map *map)
{
	size_t header_size;
	Dwarf_Die unit;

	for (Dwarf_Off offset = 0, next;
	     !dwarf_nextcu(map->dwarf, offset, &next, &header_size, NULL, NULL, NULL);
	     offset = next) {
		Dwarf_Addr base, start, end;

		if (!dwarf_offdie(map->dwarf, offset + header_size, &unit))
			continue;
		for (ptrdiff_t at = 0; map->ranges.count < MAX_UNIT_RANGES &&
				       (at = dwarf_ranges(&unit, at, &base, &start, &end)) > 0;)
			if (start && start < end)
				list_add(&map->ranges,
					 (struct unit_range){ start, end, offset + header_size });
	}
	list_sort(&map->ranges, by_start);
}

struct source_map *source_map_open(const struct module *module, Elf *elf,
				   struct downloads *downloads)
{
	if (!elf || !elf_section_named(elf, ".debug_info"))
		return NULL;

	struct source_map *map = allocate(1, sizeof(*map));

	map->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	if (!map->dwarf || !attach_shared_file(map, module, downloads)) {
		source_map_free(map);
		return NULL;
	}
	list_units(map);
	return map;
}

static bool find_unit(struct source_map *map, uint64_t address, Dwarf_Die *unit_ret)
{
	size_t low = 0, high = map->ranges.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (map->ranges.at[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address < map->ranges.at[low - 1].end &&
	       dwarf_offdie(map->dwarf, map->ranges.at[low - 1].unit, unit_ret);
}

static const char *string_of(Dwarf_Die *entry, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static Dwarf_Word number_of(Dwarf_Die *entry, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(entry, name, &attribute), &number) ? 0 : number;
}

/* The innermost inlined call is added first. Returns whether the address lies under this entry. */
static bool add_inlined_calls(Dwarf_Die *unit, Dwarf_Die *parent, uint64_t address, unsigned depth,
			      struct source_frames *frames)
{
	Dwarf_Die entry;

	for (int done = depth < MAX_SCOPE_DEPTH ? dwarf_child(parent, &entry) : 1; !done;
	     done = dwarf_siblingof(&entry, &entry)) {
		int tag = dwarf_tag(&entry);
		bool holds = dwarf_haspc(&entry, address) > 0;
		bool may_hold = tag == DW_TAG_namespace || tag == DW_TAG_structure_type ||
				tag == DW_TAG_class_type;

		if (!(holds || may_hold) ||
		    !(add_inlined_calls(unit, &entry, address, depth + 1, frames) || holds))
			continue;

		const char *function = tag == DW_TAG_inlined_subroutine
					       ? string_of(&entry, DW_AT_linkage_name)
							 ?: string_of(&entry, DW_AT_name)
					       : NULL;
		Dwarf_Files *files = NULL;

		if (function && *function) {
			dwarf_getsrcfiles(unit, &files, NULL);
			list_last(frames)->function = function;
			list_add(frames,
				 (struct source_frame){
					 NULL,
					 dwarf_filesrc(files, number_of(&entry, DW_AT_call_file),
						       NULL, NULL),
					 number_of(&entry, DW_AT_call_line) });
		}
		return true;
	}
	return false;
}

void source_map_find(struct source_map *map, uint64_t address, struct source_frames *frames_ret)
{
	Dwarf_Die unit;
	int number = 0;

	frames_ret->count = 0;
	if (!map || !find_unit(map, address, &unit))
		return;

	Dwarf_Line *line = dwarf_getsrc_die(&unit, address);

	dwarf_lineno(line, &number);
	list_add(frames_ret,
		 (struct source_frame){ NULL, dwarf_linesrc(line, NULL, NULL), MAX(number, 0) });
	add_inlined_calls(&unit, &unit, address, 0, frames_ret);
}

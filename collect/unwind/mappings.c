#include "collect/unwind/mappings.h"

#include "collect/os/clock.h"
#include "collect/runtimes/jit.h"
#include "collect/unwind/mapped_files.h"

enum {
	AREAS_FRESH_NS = 50000000,
	MOVED_CODE_SAMPLE_BYTES = 256,
	MAX_IMAGE_BYTES = INT32_MAX, /* from a file's code to its variables */
};

struct mappings {
	struct mapping *at; /* in order of address */
	size_t count, capacity;
};

struct process {
	uint32_t pid;
	struct mappings mappings;
	struct areas areas;
	uint64_t areas_read_ns;
	struct jit_code *jit;
};

void process_free(struct process *process)
{
	if (!process)
		return;
	areas_free(&process->areas);
	free(process->mappings.at);
	free(process);
}

static struct process *process_for(struct code_map *map, uint32_t pid)
{
	uint32_t number = hashmap_get(&map->process_of, pid);

	if (number)
		return map->processes.at[number - 1];
	if (map->free_processes.count) {
		number = map->free_processes.at[--map->free_processes.count];
	} else {
		list_add(&map->processes, NULL);
		number = map->processes.count;
	}

	struct process *process = allocate(1, sizeof(*process));

	process->pid = pid;
	hashmap_set(&map->process_of, pid, number);
	return map->processes.at[number - 1] = process;
}

void code_map_forget_process(struct code_map *map, uint32_t pid)
{
	uint32_t number = hashmap_get(&map->process_of, pid);

	if (!number)
		return;
	process_free(map->processes.at[number - 1]);
	map->processes.at[number - 1] = NULL;
	list_add(&map->free_processes, number);
	hashmap_remove(&map->process_of, pid);
}

static bool overlap(const struct code_mapping *a, const struct code_mapping *b)
{
	return a->start < b->end && b->start < a->end;
}

static int compare_mappings(const void *a, const void *b)
{
	return COMPARE(((const struct mapping *)a)->kernel.start,
		       ((const struct mapping *)b)->kernel.start);
}

/* For a key and a mapping of a sorted list. */
static int compare_overlap(const void *a, const void *b)
{
	return overlap(&((const struct mapping *)a)->kernel, &((const struct mapping *)b)->kernel)
		       ? 0
		       : compare_mappings(a, b);
}

static struct mapping *find_overlap(struct mapping *sorted, size_t count, struct code_mapping range)
{
	return count ? bsearch(&(struct mapping){ range }, sorted, count, sizeof(*sorted),
			       compare_overlap)
		     : NULL;
}

/*
 * Whether to keep what was found out about a mapping that is listed again. Anonymous code was
 * checked against /proc/PID/maps, which takes milliseconds to read where there are many threads.
 */
static bool is_settled(const struct code_map *map, const struct mapping *mapping)
{
	if (!mapping->module)
		return false;
	if (mapping->module == map->anonymous)
		return true;
	return mapping->module->path[0] == '/' && !module_is_missing(mapping->module);
}

/* A record may hold only a part of the layout, so it replaces just what it overlaps. */
void code_map_set_layout(struct code_map *map, const struct layout_record *record)
{
	struct process *process = process_for(map, record->pid);
	struct mappings merged = {};
	size_t count = 0, unchanged = 0;

	for (size_t i = 0; i < record->count; i++)
		list_add(&merged, (struct mapping){ .kernel = record->mappings[i] });
	list_sort(&merged, compare_mappings);
	list_for_each(mapping, &merged)
		if (!count || !overlap(&mapping->kernel, &merged.at[count - 1].kernel))
			merged.at[count++] = *mapping;
	merged.count = count;
	list_for_each(known, &process->mappings) {
		struct mapping *fresh = find_overlap(merged.at, count, known->kernel);

		if (!fresh) {
			list_add(&merged, *known);
		} else if (!memcmp(&fresh->kernel, &known->kernel, sizeof(known->kernel))) {
			unchanged++;
			if (is_settled(map, known))
				*fresh = *known;
		}
	}
	list_sort(&merged, compare_mappings);
	free(process->mappings.at);
	process->mappings = merged;
	if (unchanged < count)
		process->areas_read_ns = 0;
}

/* A library can be unloaded at any time, and another take its place. One check lasts for a stack.
 */
static bool is_current(const struct code_map *map, uint32_t pid, struct area *area)
{
	if (area->file_id && area->checked_for != map->stacks_begun &&
	    !area_is_still_mapped(pid, area))
		return false;
	area->checked_for = map->stacks_begun;
	return true;
}

static const struct area *area_at(const struct code_map *map, struct process *process,
				  uint64_t address, bool must_exist)
{
	struct area *area = areas_find(&process->areas, address);
	uint64_t now = monotonic_ns();

	if (now - process->areas_read_ns <= AREAS_FRESH_NS &&
	    (area ? is_current(map, process->pid, area) : !must_exist))
		return area;
	areas_read(&process->areas, process->pid);
	process->areas_read_ns = now;
	list_for_each(each, &process->areas)
		each->checked_for = map->stacks_begun;
	return areas_find(&process->areas, address);
}

static uint64_t bias_of(struct module *module, const struct area *area)
{
	uint64_t address = 0;
	module_address_of_page(module, area->offset, &address);
	return area->start - address;
}

/* V8 maps a part of its code a second time, elsewhere. The largest area is the file's own place. */
void code_map_each_file(struct code_map *map, uint32_t pid, mapped_file_fn *visit, void *context)
{
	CLEANUP(areas_free) struct areas areas = {};
	AUTO_HASHMAP struct hashmap largest_of = {};

	areas_read(&areas, pid);
	list_for_each(area, &areas) {
		uint32_t number = hashmap_get(&largest_of, area->file_id);
		const struct area *known = number ? &areas.at[number - 1] : NULL;

		if (area->executable && area->file_id &&
		    (!known || area->end - area->start > known->end - known->start))
			hashmap_set(&largest_of, area->file_id, area - areas.at + 1);
	}
	list_for_each(area, &areas) {
		if (hashmap_get(&largest_of, area->file_id) == area - areas.at + 1) {
			struct module *module = module_of_area(map, pid, area);

			visit(context, module, bias_of(module, area));
		}
	}
}

struct jit_code *code_map_jit(struct code_map *map, uint32_t pid)
{
	struct process *process = process_for(map, pid);

	if (!process->jit) {
		process->jit = jit_code_new(pid, ORIGIN_ANONYMOUS | map->jits.count);
		list_add(&map->jits, process->jit);
		code_map_each_file(map, pid, jit_code_look_at_file, process->jit);
	}
	return process->jit;
}

static bool holds_same_bytes(const struct module *module, uint64_t offset, uint32_t pid,
			     uint64_t address)
{
	char in_file[MOVED_CODE_SAMPLE_BYTES], in_memory[sizeof(in_file)];

	return module_read(module, offset, in_file, sizeof(in_file)) == sizeof(in_file) &&
	       read_process_memory(pid, address, in_memory, sizeof(in_memory)) &&
	       !memcmp(in_file, in_memory, sizeof(in_file));
}

/*
 * Some programs copy their code to anonymous huge pages, at the same address. The file is still
 * mapped next to it, and the bytes tell whether it is that file's code.
 */
static void find_moved_code(struct code_map *map, struct process *process, struct mapping *mapping)
{
	uint64_t start = mapping->kernel.start;
	const uint64_t neighbours[] = { start - 1, mapping->kernel.end };

	for (size_t i = 0; i < ARRAY_SIZE(neighbours); i++) {
		const struct area *area = area_at(map, process, neighbours[i], false);
		struct module *module =
			area && area->file_id ? module_of_area(map, process->pid, area) : NULL;
		uint64_t offset = area ? area->offset + start - area->start : 0;

		if (module && module_elf(module) &&
		    holds_same_bytes(module, offset, process->pid, start)) {
			mapping->module = module;
			mapping->file_offset = offset;
			return;
		}
	}
}

/* Not a library that has gone: its successor at that address may well begin with the same bytes. */
static bool may_hold_moved_code(const struct code_map *map, struct module *module)
{
	return module == map->anonymous || starts_with(module->name, "anon_hugepage") ||
	       (!module_is_missing(module) && !module_elf(module) && module_unchanged(module));
}

static void resolve(struct code_map *map, struct process *process, struct mapping *mapping)
{
	uint64_t origin = mapping->kernel.origin;

	mapping->resolved = true;
	mapping->file_offset = mapping->kernel.offset;
	if (origin == ORIGIN_VDSO)
		mapping->module = vdso_module(map);
	else if (origin & ORIGIN_ANONYMOUS)
		mapping->module = anonymous_module(map);
	else if (origin)
		mapping->module = find_module(map, origin);
	if (!mapping->module)
		return;
	/* The process that first had this file may have gone before it could be opened. */
	if (module_is_missing(mapping->module)) {
		const struct area *area = area_at(map, process, mapping->kernel.start, false);
		int fd = area ? if_same_file(open_area_file(process->pid, area), mapping->module)
			      : -1;

		if (fd >= 0)
			open_files_attach(&map->files, mapping->module, fd,
					  open_files_root(&map->files, process->pid));
	}
	if (may_hold_moved_code(map, mapping->module))
		find_moved_code(map, process, mapping);
}

bool find_mapping(struct code_map *map, uint32_t pid, uint64_t address, bool must_exist,
		  struct mapping *mapping_ret)
{
	struct process *process = process_for(map, pid);
	struct mapping *mapping = find_overlap(process->mappings.at, process->mappings.count,
					       (struct code_mapping){ address, address + 1 });

	if (mapping && !mapping->resolved)
		resolve(map, process, mapping);
	if (mapping && mapping->module) {
		*mapping_ret = *mapping;
		return true;
	}

	const struct area *area = area_at(map, process, address, must_exist);

	if (!area || !area->executable)
		return false;
	*mapping_ret = (struct mapping){
		.kernel = { .start = area->start, .end = area->end },
		.module = module_of_area(map, process->pid, area),
		.file_offset =
			area->file_id || !strcmp(area->path, "[vdso]") ? area->offset : area->start,
	};
	return true;
}

struct module *code_map_find_data(struct code_map *map, uint32_t pid, uint64_t address,
				  uint64_t *address_ret)
{
	struct process *process = process_for(map, pid);

	list_for_each(mapping, &process->mappings) {
		uint64_t start;

		if (mapping->kernel.origin & ORIGIN_ANONYMOUS || mapping->kernel.start > address ||
		    address - mapping->kernel.start > MAX_IMAGE_BYTES)
			continue;
		if (!mapping->resolved)
			resolve(map, process, mapping);
		if (!mapping->module ||
		    !module_address_of_page(mapping->module, mapping->file_offset, &start))
			continue;
		*address_ret = address - mapping->kernel.start + start;
		list_for_each(segment, &mapping->module->segments)
			if (*address_ret - segment->p_vaddr < segment->p_memsz)
				return mapping->module;
	}
	return NULL;
}

#include "collect/unwind/code_map.h"

#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "collect/os/clock.h"
#include "collect/runtimes/jit.h"
#include "collect/unwind/cfi.h"
#include "collect/unwind/epilogue.h"
#include "collect/unwind/learn_rule.h"
#include "collect/unwind/proc_maps.h"

enum {
	AREAS_FRESH_NS = 50000000,
	MOVED_CODE_SAMPLE_BYTES = 256,
	MAX_IMAGE_BYTES = INT32_MAX, /* from a file's code to its variables */
};

struct mapping {
	struct code_mapping kernel;
	bool resolved;
	struct module *module;
	uint64_t file_offset; /* of the start */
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

static void process_free(struct process *process)
{
	if (!process)
		return;
	areas_free(&process->areas);
	free(process->mappings.at);
	free(process);
}

void code_map_free(struct code_map *map)
{
	list_for_each(module, &map->modules)
		module_free(*module);
	list_for_each(jit, &map->jits)
		jit_code_free(*jit);
	module_free(map->anonymous);
	list_for_each(process, &map->processes)
		process_free(*process);
	open_files_free(&map->files);
	free(map->modules.at);
	free(map->processes.at);
	free(map->free_processes.at);
	free(map->locations.at);
	free(map->jits.at);
	hashmap_free(&map->module_of);
	hashmap_free(&map->process_of);
	hashmap_free(&map->location_of);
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

static struct module *find_module(const struct code_map *map, uint64_t id)
{
	uint32_t number = hashmap_get(&map->module_of, id);

	return number ? map->modules.at[number - 1] : NULL;
}

static struct module *keep_module(struct code_map *map, uint64_t id, struct module *module)
{
	list_add(&map->modules, module);
	hashmap_set(&map->module_of, id, map->modules.count);
	return module;
}

static struct module *vdso_module(struct code_map *map)
{
	return find_module(map, ORIGIN_VDSO) ?: keep_module(map, ORIGIN_VDSO, module_new_vdso());
}

static struct module *anonymous_module(struct code_map *map)
{
	return map->anonymous = map->anonymous ?: module_new("[anon]");
}

char *recorded_path(const struct file_record *record)
{
	struct text path = {};

	for (const char *end = record->path + record->path_size; end > record->path;) {
		const char *part = end - 1;

		while (part > record->path && part[-1])
			part--;
		text_printf(&path, "/%s", part);
		end = part;
	}
	return text_take(&path);
}

static bool has_name(int fd, const char *name)
{
	AUTO_FREE char *link = format_string("/proc/self/fd/%d", fd);
	AUTO_FREE char *path = path_behind(link);

	return !strcmp(file_name_of(path), name);
}

/* Takes ownership. An overlay file system shows other inode numbers than the kernel holds. */
static int if_same_file(int fd, const struct module *module)
{
	const struct stat *wanted = &module->mapped;
	struct statfs file_system;
	struct stat status;

	if (fd >= 0 && !fstat(fd, &status) && status.st_size == wanted->st_size &&
	    status.st_mtim.tv_sec == wanted->st_mtim.tv_sec &&
	    status.st_mtim.tv_nsec == wanted->st_mtim.tv_nsec &&
	    (status.st_ino == wanted->st_ino ||
	     (!fstatfs(fd, &file_system) && file_system.f_type == OVERLAYFS_SUPER_MAGIC &&
	      has_name(fd, module->name))))
		return fd;
	close_indirect(&fd);
	return -1;
}

void code_map_add_file(struct code_map *map, const struct file_record *record)
{
	const uint32_t viewers[] = { record->pid, record->parent_pid, getpid() };
	AUTO_FREE char *path = recorded_path(record);
	struct module *module =
		find_module(map, record->mapping.origin)
			?: keep_module(map, record->mapping.origin, module_new(path));

	if (!module_is_missing(module))
		return;
	module->mapped =
		(struct stat){ .st_ino = record->inode,
			       .st_size = (off_t)record->size,
			       .st_mtim = { record->modified_s, (long)record->modified_ns } };

	int fd = if_same_file(
		open_mapped_file(record->pid, record->mapping.start, record->mapping.end), module);

	if (fd < 0)
		fd = if_same_file(open_executable(record->pid), module);
	for (size_t i = 0; i < ARRAY_SIZE(viewers); i++) {
		int root_fd = open_files_root(&map->files, viewers[i]);

		if (root_fd < 0)
			continue;
		if (fd < 0)
			fd = if_same_file(open_regular_in(root_fd, path), module);
		if (fd >= 0) {
			open_files_attach(&map->files, module, fd, root_fd);
			return;
		}
	}
	close_indirect(&fd);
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

/* A record may hold only a part of the layout, so it replaces just what it overlaps. */
void code_map_set_layout(struct code_map *map, const struct layout_record *record)
{
	struct process *process = process_for(map, record->pid);
	struct mappings merged = {};
	size_t count = 0;

	for (size_t i = 0; i < record->count; i++)
		list_add(&merged, (struct mapping){ .kernel = record->mappings[i] });
	list_sort(&merged, compare_mappings);
	list_for_each(mapping, &merged)
		if (!count || !overlap(&mapping->kernel, &merged.at[count - 1].kernel))
			merged.at[count++] = *mapping;
	merged.count = count;
	list_for_each(known, &process->mappings) {
		struct mapping *fresh = find_overlap(merged.at, count, known->kernel);

		if (!fresh)
			list_add(&merged, *known);
		else if (!memcmp(&fresh->kernel, &known->kernel, sizeof(known->kernel)) &&
			 known->module && known->module->path[0] == '/' &&
			 !module_is_missing(known->module))
			*fresh = *known;
	}
	list_sort(&merged, compare_mappings);
	free(process->mappings.at);
	process->mappings = merged;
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

static struct module *module_of_area(struct code_map *map, uint32_t pid, const struct area *area)
{
	if (!area->file_id)
		return strcmp(area->path, "[vdso]") != 0 ? anonymous_module(map) : vdso_module(map);

	struct module *module = find_module(map, area->file_id);

	if (module && module_is_file(module, module->fd))
		return module;

	int fd = open_area_file(pid, area);

	/* A copy does not hold its file, whose inode may be another file's by now. */
	if (module && module->image && module_is_file(module, fd)) {
		close_indirect(&fd);
		return module;
	}
	if (!module || !module_is_missing(module))
		module = keep_module(map, area->file_id, module_new(area->path));
	if (fd >= 0)
		open_files_attach(&map->files, module, fd, open_files_root(&map->files, pid));
	return module;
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

/* A jitdump file is mapped as code, just so that profilers can find it. */
static int open_jitdump(uint32_t pid)
{
	CLEANUP(areas_free) struct areas areas = {};

	areas_read(&areas, pid);
	list_for_each(area, &areas)
		if (area->executable && starts_with(file_name_of(area->path), "jit-") &&
		    ends_with(area->path, ".dump"))
			return open_area_file(pid, area);
	return -1;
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

static bool find_mapping(struct code_map *map, struct process *process, uint64_t address,
			 bool must_exist, struct mapping *mapping_ret)
{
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

void code_map_warn(const struct code_map *map, const struct listener *listener)
{
	list_for_each(location, &map->locations) {
		if (location->lacks_tables && epilogue_lacks_decoder()) {
			note(listener, NOTE_WARNING,
			     "%s has code without unwind tables, and this build has no Zydis to follow it, so its stacks may be cut short or lack callers; install libzydis-dev and build again",
			     location->module->name);
			return;
		}
	}
}

static struct location *find_location(struct code_map *map, uint64_t id)
{
	uint32_t number = hashmap_get(&map->location_of, id);

	return number ? &map->locations.at[number - 1] : NULL;
}

static struct location *add_location(struct code_map *map, uint64_t id, struct location location)
{
	location.rule.location = map->locations.count;
	list_add(&map->locations, location);
	hashmap_set(&map->location_of, id, map->locations.count);
	return list_last(&map->locations);
}

static const struct location *locate_in_file(struct code_map *map, struct module *module,
					     uint64_t offset, bool at_instruction)
{
	uint64_t id = hash_mix(hash_mix((uintptr_t)module + !!module_elf(module), 0), offset);
	struct location location = { module, offset, frame_pointer_rule() };

	if (find_location(map, id))
		return find_location(map, id);
	if (module_address_of_offset(module, offset, &location.address))
		learn_rule(&location, at_instruction);
	return add_location(map, id, location);
}

/* Its name can come only from a perf map. */
static const struct location *locate_by_address(struct code_map *map, struct jit_code *jit,
						uint64_t address)
{
	uint64_t id = hash_mix(hash_mix((uintptr_t)jit, 0), address);
	struct location location = { anonymous_module(map), address, frame_pointer_rule(), jit };

	if (!jit->needs_map)
		jit_map_open(&jit->map, &map->files, jit->pid, open_jitdump(jit->pid));
	jit->needs_map = true;
	if (!jit_code_has_frame_pointer(jit, address))
		location.rule.kind = RULE_STOP;
	return find_location(map, id) ?: add_location(map, id, location);
}

/* Frames that step alike and have the same names share a location, whatever their keys. */
static const struct location *locate_described(struct code_map *map, struct jit_code *jit,
					       const struct jit_description *description)
{
	const struct code_frames *frames = &description->frames;
	struct location location = { anonymous_module(map), 0,
				     description->rule,	    jit,
				     jit->frames.count,	    frames->count };
	uint64_t id = hash_fnv((uintptr_t)jit, (const char *)&location.rule, sizeof(location.rule));

	list_for_each(frame, frames)
		id = hash_mix(
			hash_mix(hash_mix(id, (uintptr_t)frame->name), (uintptr_t)frame->file),
			frame->line);
	if (find_location(map, id))
		return find_location(map, id);
	for (size_t i = frames->count; i-- > 0;)
		list_add(&jit->frames, frames->at[i]);
	return add_location(map, id, location);
}

/* NULL for a frame that runs none of the program's functions. The key is then left as it is. */
static const struct location *locate_jit_frame(struct code_map *map, struct jit_code *jit,
					       const struct cursor *cursor,
					       struct stack_memory *stack, struct code_key *key)
{
	struct jit_frame frame;
	enum jit_result result = jit_code_identify(jit, cursor, stack, &frame);

	if (result == JIT_NONE)
		return NULL;
	*key = jit_frame_key(&jit->layout, &frame);

	uint64_t id = hash_mix(hash_mix(0, key->origin), key->offset);

	if (result == JIT_FOUND && find_location(map, id))
		return find_location(map, id);

	struct jit_description description = {};

	if (result != JIT_FOUND || !jit_code_describe(jit, &frame, cursor, stack, &description))
		jit_code_describe_unknown(jit, cursor, &description);

	const struct location *location = locate_described(map, jit, &description);

	free(description.frames.at);
	if (description.is_one_off)
		key->origin = 0;
	else
		hashmap_set(&map->location_of, id, location->rule.location + 1);
	return location;
}

const struct location *code_map_locate(struct code_map *map, uint32_t pid,
				       const struct cursor *cursor, struct stack_memory *stack,
				       struct code_key *key_ret)
{
	uint64_t address = cursor_code_address(cursor);
	struct mapping mapping;

	if (!find_mapping(map, process_for(map, pid), address, cursor->at_instruction, &mapping))
		return NULL;

	uint64_t distance = address - mapping.kernel.start;

	*key_ret = (struct code_key){ mapping.kernel.origin, mapping.kernel.offset + distance };
	if (mapping.module == map->anonymous) {
		struct jit_code *jit = code_map_jit(map, pid);

		return locate_jit_frame(map, jit, cursor, stack, key_ret)
			       ?: locate_by_address(map, jit, address);
	}
	/* A guess about a file that may yet be opened must not outlive this stack. */
	if (module_is_missing(mapping.module))
		key_ret->origin = 0;
	return locate_in_file(map, mapping.module, mapping.file_offset + distance,
			      cursor->at_instruction);
}

const struct location *code_map_locate_in_runtime(struct code_map *map, uint32_t pid,
						  const struct cursor *cursor,
						  struct stack_memory *stack,
						  struct code_key *key_ret)
{
	return locate_jit_frame(map, code_map_jit(map, pid), cursor, stack, key_ret);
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

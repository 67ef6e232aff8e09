#include "collect/unwind/mapped_files.h"

#include <unistd.h>

struct module *find_module(const struct code_map *map, uint64_t id)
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

struct module *vdso_module(struct code_map *map)
{
	return find_module(map, ORIGIN_VDSO) ?: keep_module(map, ORIGIN_VDSO, module_new_vdso());
}

struct module *anonymous_module(struct code_map *map)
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

int if_same_file(int fd, const struct module *module)
{
	const struct stat *wanted = &module->mapped;
	struct stat status;

	if (fd >= 0 && !fstat(fd, &status) && status.st_size == wanted->st_size &&
	    status.st_mtim.tv_sec == wanted->st_mtim.tv_sec &&
	    status.st_mtim.tv_nsec == wanted->st_mtim.tv_nsec &&
	    has_inode(fd, wanted->st_ino, module->name))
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

struct module *module_of_area(struct code_map *map, uint32_t pid, const struct area *area)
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

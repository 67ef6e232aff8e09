#include "collect/symbols/open_files.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "collect/unwind/proc_maps.h"

enum {
	SPARE_DESCRIPTORS = 16,
	MAX_COPIED_FILE_BYTES = 4 << 20,
	MAX_COPIED_BYTES = 256 << 20,
};

void open_files_free(struct open_files *files)
{
	list_for_each(root, &files->roots)
		close(*root);
	free(files->roots.at);
	hashmap_free(&files->root_of);
}

/* A new descriptor is the lowest that is free, so its number tells how many are in use. */
static bool is_spare(int fd)
{
	return fd >= getdtablesize() - SPARE_DESCRIPTORS;
}

static bool is_scarce(int fd)
{
	return fd >= getdtablesize() / 2;
}

int open_files_root(struct open_files *files, uint32_t pid)
{
	AUTO_CLOSE int fd = open_process_root(pid);
	struct statx status;

	files->ran_out |= fd < 0 && (errno == EMFILE || errno == ENFILE);
	if (fd < 0 || statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &status))
		return -1;

	/* The descriptor that we hold keeps both numbers from being used again. */
	uint64_t id = hash_mix(hash_mix(1, status.stx_mnt_id), status.stx_ino);

	if (!hashmap_get(&files->root_of, id)) {
		if (is_spare(fd)) {
			files->ran_out = true;
			return -1;
		}
		list_add(&files->roots, fd);
		hashmap_set(&files->root_of, id, files->roots.count);
		fd = -1;
	}
	return files->roots.at[hashmap_get(&files->root_of, id) - 1];
}

void open_files_attach(struct open_files *files, struct module *module, int fd, int root_fd)
{
	module_attach(module, fd, root_fd);

	size_t size = module->opened.st_size;

	if (is_scarce(fd) && size <= MAX_COPIED_FILE_BYTES &&
	    files->copied_bytes + size <= MAX_COPIED_BYTES && module_copy_file(module)) {
		files->copied_bytes += size;
	} else if (is_spare(fd)) {
		close_indirect(&module->fd);
		files->ran_out = true;
	}
}

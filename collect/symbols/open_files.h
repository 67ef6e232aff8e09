/*
 * Keeps the files of traced processes readable within our limit on descriptors. A file is held from
 * the first stack that has it, since it may be gone by the end, and a build runs thousands.
 */
#pragma once

#include "collect/symbols/module.h"
#include "core/util/hashmap.h"

/* A zeroed one is empty. */
struct open_files {
	LIST(int) roots;
	struct hashmap root_of; /* by mount and inode */
	size_t copied_bytes;
	bool ran_out; /* something was left unopened for want of descriptors */
};

void open_files_free(struct open_files *files);

/* A process's root folder, or -1. Processes share the descriptor, which `files` owns. */
int open_files_root(struct open_files *files, uint32_t pid);

/*
 * Gives a module its file, and takes ownership of `fd`. Once descriptors are scarce, a small file
 * is copied to memory. The last ones are left for other uses, and the module then stays unopened.
 */
void open_files_attach(struct open_files *files, struct module *module, int fd, int root_fd);

/* /proc/PID/maps, for what the kernel programs cannot tell. */
#pragma once

#include "core/base.h"

struct area {
	uint64_t start, end, offset;
	uint64_t file_id; /* of the device and the inode; 0 without a file */
	bool executable;
	char *path;
};

struct areas {
	struct area *at;
	size_t count, capacity;
};

/* Leaves the list empty if the process has gone. */
void areas_read(struct areas *areas, uint32_t pid);
void areas_free(struct areas *areas);

const struct area *areas_find(const struct areas *areas, uint64_t address);

/* Both return -1 on failure. The first works for a deleted file, but needs CAP_SYS_ADMIN. */
int open_mapped_file(uint32_t pid, uint64_t start, uint64_t end);
int open_process_root(uint32_t pid);

bool read_process_memory(uint32_t pid, uint64_t address, void *bytes_ret, size_t size);

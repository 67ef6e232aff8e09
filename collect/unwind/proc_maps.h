/* A process as /proc shows it, for what the kernel programs cannot tell. */
#pragma once

#include "bpf/shared/records.h"
#include "core/util/base.h"

struct area {
	uint64_t start, end, offset, inode;
	uint64_t file_id; /* of the device and the inode; 0 without a file */
	bool executable;
	bool is_private_data;
	char *path;
	uint64_t checked_for; /* for its user */
};

struct areas {
	struct area *at;
	size_t count, capacity;
};

/* Leaves the list empty if the process has gone. */
void areas_read(struct areas *areas, uint32_t pid);
void areas_free(struct areas *areas);

struct area *areas_find(const struct areas *areas, uint64_t address);
/* For one that has a file. Much cheaper than reading them all again. */
bool area_is_still_mapped(uint32_t pid, const struct area *area);

/* Where a link in /proc leads, without " (deleted)". Empty on failure. */
char *path_behind(const char *link) NEVER_NULL;

/* Whether an open file is the one that the kernel knows by this inode and base name. */
bool has_inode(int fd, uint64_t inode, const char *name);

/* These return -1 on failure. The first works for a deleted file, but needs CAP_SYS_ADMIN. */
int open_mapped_file(uint32_t pid, uint64_t start, uint64_t end);
/* The same, or else by its path. */
int open_area_file(uint32_t pid, const struct area *area);
int open_executable(uint32_t pid);
int open_process_root(uint32_t pid);

bool read_process_memory(uint32_t pid, uint64_t address, void *bytes_ret, size_t size);

struct blocked_call {
	struct syscall call;
	uint64_t sp, pc;
};

/* From /proc/TID/syscall. They fail for a thread that is runnable. */
bool read_blocked_call(uint32_t tid, struct blocked_call *call_ret);
bool parse_blocked_call(const char *line, struct blocked_call *call_ret);

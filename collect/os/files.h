/* Reading /proc and /sys, and opening other programs' files safely. */
#pragma once

#include <sys/types.h>

#include "core/util/text.h"

/* Replaces the text. Fails for an empty file too. */
bool read_small_file(const char *path, struct text *text_ret);
bool read_number_file(const char *path, long *number_ret);

/* Opens a regular file for reading, without ever opening a FIFO or a device. -1 on failure. */
int open_regular(const char *path);
/* The same, with links and .. confined to a root folder. */
int open_regular_in(int root_fd, const char *path);

struct ids {
	pid_t *at;
	size_t count, capacity;
};

/* Adds the numbers that name entries of a folder, such as /proc. */
void list_numbered_entries(const char *folder, struct ids *ids);

/* Opens a folder that the user named, and makes it if it is missing. -1 on failure. */
int open_given_folder(const char *path, struct error *error);

/* Under sudo. Some file systems have no owners, and the file is no worse for that. */
bool give_to_invoking_user(int fd);

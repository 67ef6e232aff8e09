/* The small files and the folders of /proc and /sys. */
#pragma once

#include <sys/types.h>

#include "core/text.h"

/* Replaces the text. Fails for an empty file too. */
bool read_small_file(const char *path, struct text *text_ret);
bool read_number_file(const char *path, long *number_ret);

struct ids {
	pid_t *at;
	size_t count, capacity;
};

/* Adds the numbers that name entries of a folder, such as /proc. */
void list_numbered_entries(const char *folder, struct ids *ids);

/* Under sudo. Some file systems have no owners, and the file is no worse for that. */
bool give_to_invoking_user(int fd);

/*
 * Opening the paths that we are given, safely even as root.
 *
 * Whoever may write to a folder can put a link there, say from out.svg to /etc/passwd. So root
 * follows another user's link only to that user's own file or folder.
 */
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include "core/util/base.h"

/* Where a path leads. Work on it with the *at() calls, so that no link can be slipped in later. */
struct resolved_path {
	int folder; /* opened with O_PATH */
	char *name; /* in that folder */
	bool exists;
	bool is_in_proc; /* a link such as /proc/self/fd/3, which only the kernel can follow */
	struct stat status;
};

void resolved_path_free(struct resolved_path *resolved);

/*
 * Each of these fails with "cannot VERB PATH: CAUSE; FIX", and leaves errno set. The last part of
 * a path may be missing. Free the result even after a failure.
 */
bool resolve_path(struct resolved_path *resolved_ret, const char *path, const char *verb,
		  struct error *error);

/* Takes the flags of open(). Root does not wait at another user's FIFO. Returns -1 on failure. */
int open_resolved(const struct resolved_path *resolved, int flags);
int open_given_path(const char *path, int flags, struct error *error);

/* For a file that we find for ourselves: refuses a FIFO or a device. */
int open_found_file(const char *path, struct error *error);

/* What to do about an errno from opening a file, or `otherwise`. */
const char *fix_for_errno(int number, const char *otherwise);

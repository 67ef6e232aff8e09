/*
 * The path is walked a name at a time, each opened without following. A link's text takes the place
 * of its name, and its owner is remembered. For `out/a.svg`, where `out` is user 1000's link to
 * /etc, the walk ends in /etc, which that user does not own, and so it is refused.
 */
#include "core/util/paths.h"

#include <errno.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
	MAX_LINKS = 40,
};

struct walk {
	char *rest;
	unsigned links;
	uid_t link_owner; /* of the links of other users that were followed, or 0 */
	bool has_several_owners;
};

void resolved_path_free(struct resolved_path *resolved)
{
	close_indirect(&resolved->folder);
	free(resolved->name);
}

const char *fix_for_errno(int number, const char *otherwise)
{
	switch (number) {
	case EMFILE:
		return "raise the limit on open files, with `ulimit -n`";
	case ENOSPC:
	case EDQUOT:
		return "free some space, or write elsewhere";
	case EFBIG:
		return "raise the limit on the size of files, with `ulimit -f`";
	case EISDIR:
		return "name a file, not a folder";
	default:
		return otherwise;
	}
}

static bool cannot(const char *verb, const char *path, struct error *error)
{
	int number = errno;

	error_set(error, ERROR_FAILED, "cannot %s %s: %s; %s", verb, path, strerror(number),
		  fix_for_errno(number,
				"check its name, and its permissions and those of its folder"));
	errno = number;
	return false;
}

static bool enter(struct resolved_path *at, const char *name, int flags)
{
	AUTO_CLOSE int parent = at->folder;

	at->folder = openat(parent, name, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);
	return at->folder >= 0;
}

static void take_name(struct walk *walk, struct resolved_path *at)
{
	size_t start = strspn(walk->rest, "/"), length = strcspn(walk->rest + start, "/");
	const char *after = walk->rest + start + length;

	free(at->name);
	at->name = length ? must_have(strndup(walk->rest + start, length)) : copy_string(".");
	memmove(walk->rest, after, strlen(after) + 1);
}

static bool follow_link(struct walk *walk, struct resolved_path *at, int link)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(link, "", target, sizeof(target));
	uid_t owner = at->status.st_uid;

	if (length <= 0)
		return false;
	if (++walk->links > MAX_LINKS) {
		errno = ELOOP;
		return false;
	}
	if (owner) {
		walk->has_several_owners |= walk->link_owner && walk->link_owner != owner;
		walk->link_owner = owner;
	}

	AUTO_FREE char *after = walk->rest;

	walk->rest = format_string("%.*s%s", (int)length, target, after);
	return target[0] != '/' || enter(at, "/", 0);
}

static bool is_on_procfs(int fd)
{
	struct statfs system;

	return !fstatfs(fd, &system) && system.f_type == PROC_SUPER_MAGIC;
}

static bool walk_to_end(struct walk *walk, struct resolved_path *at)
{
	for (;;) {
		take_name(walk, at);

		AUTO_CLOSE int handle =
			openat(at->folder, at->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

		at->exists = handle >= 0 && !fstat(handle, &at->status);
		if (!at->exists)
			return errno == ENOENT && !*walk->rest;
		at->is_in_proc = S_ISLNK(at->status.st_mode) && is_on_procfs(handle);
		if (S_ISLNK(at->status.st_mode) && !at->is_in_proc) {
			if (!follow_link(walk, at, handle))
				return false;
		} else if (!*walk->rest) {
			return !at->is_in_proc || !fstatat(at->folder, at->name, &at->status, 0);
		} else if (!enter(at, at->name, at->is_in_proc ? 0 : O_NOFOLLOW)) {
			return false;
		}
	}
}

/* Whether the user could have done without us. */
static bool is_within_reach(const struct resolved_path *resolved, uid_t user)
{
	struct stat other;

	if (!resolved->is_in_proc && !fstat(resolved->folder, &other) &&
	    (other.st_uid == user || (!resolved->exists && other.st_mode & S_IWOTH)))
		return true;
	if (resolved->is_in_proc && !fstat(STDOUT_FILENO, &other) &&
	    other.st_dev == resolved->status.st_dev && other.st_ino == resolved->status.st_ino)
		return true;
	return resolved->exists && resolved->status.st_uid == user;
}

bool resolve_path(struct resolved_path *resolved_ret, const char *path, const char *verb,
		  struct error *error)
{
	AUTO_FREE struct walk walk = { copy_string(path) };
	struct stat status;

	*resolved_ret = (struct resolved_path){ open(*path == '/' ? "/" : ".",
						     O_PATH | O_DIRECTORY | O_CLOEXEC) };
	/* stat() obeys the kernel's own rules on links in shared folders, which the walk does not.
	 */
	if (resolved_ret->folder < 0 || (stat(path, &status) && (errno != ENOENT || !*path)) ||
	    !walk_to_end(&walk, resolved_ret))
		return cannot(verb, path, error);
	if (geteuid() || !walk.link_owner ||
	    (!walk.has_several_owners && is_within_reach(resolved_ret, walk.link_owner)))
		return true;
	error_set(
		error, ERROR_FAILED,
		"cannot %s %s: a link of user %u leads to a place that is not that user's, and root follows no such link; give the path that it leads to",
		verb, path, walk.link_owner);
	errno = EACCES;
	return false;
}

int open_resolved(const struct resolved_path *resolved, int flags)
{
	bool waits = S_ISFIFO(resolved->status.st_mode) && (geteuid() || !resolved->status.st_uid);
	int fd = openat(resolved->folder, resolved->name,
			flags | O_CLOEXEC | O_NOCTTY | (resolved->is_in_proc ? 0 : O_NOFOLLOW) |
				(waits ? 0 : O_NONBLOCK));

	if (fd >= 0)
		fcntl(fd, F_SETFL, 0);
	return fd;
}

static int open_checked(const char *path, int flags, bool only_regular, struct error *error)
{
	CLEANUP(resolved_path_free) struct resolved_path resolved;

	if (!resolve_path(&resolved, path, "open", error))
		return -1;
	if (only_regular && resolved.exists && !S_ISREG(resolved.status.st_mode)) {
		error_set(error, ERROR_FAILED,
			  "cannot open %s: it is no regular file; move it out of the way", path);
		errno = EINVAL;
		return -1;
	}

	int fd = open_resolved(&resolved, flags);

	if (fd < 0)
		cannot("open", path, error);
	return fd;
}

int open_given_path(const char *path, int flags, struct error *error)
{
	return open_checked(path, flags, false, error);
}

int open_found_file(const char *path, struct error *error)
{
	return open_checked(path, O_RDONLY, true, error);
}

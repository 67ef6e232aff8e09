#include "collect/os/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/util/paths.h"

bool read_small_file(const char *path, struct text *text_ret)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	char block[4096];

	text_cut(text_ret, 0);
	for (ssize_t size; fd >= 0 && (size = read(fd, block, sizeof(block))) > 0;)
		text_add(text_ret, block, size);
	return text_ret->length;
}

bool read_number_file(const char *path, long *number_ret)
{
	AUTO_TEXT struct text text = {};

	if (!read_small_file(path, &text))
		return false;
	*number_ret = strtol(text.at, NULL, 10);
	return true;
}

void list_numbered_entries(const char *folder, struct ids *ids)
{
	DIR *entries = opendir(folder);
	uint64_t id;

	if (!entries)
		return;
	for (const struct dirent *entry; (entry = readdir(entries));)
		if (slice_to_number(slice_of(entry->d_name), &id))
			list_add(ids, (pid_t)id);
	closedir(entries);
}

bool give_to_invoking_user(int fd)
{
	const char *user = getenv("SUDO_UID"), *group = getenv("SUDO_GID");

	return user && group && !geteuid() &&
	       !fchown(fd, strtoul(user, NULL, 10), strtoul(group, NULL, 10));
}

int open_given_folder(const char *path, struct error *error)
{
	CLEANUP(resolved_path_free) struct resolved_path place;
	AUTO_FREE char *trimmed = copy_string(path);

	for (size_t length = strlen(trimmed); length > 1 && trimmed[length - 1] == '/';)
		trimmed[--length] = '\0';
	if (!resolve_path(&place, trimmed, "write to", error))
		return -1;

	bool is_there = place.exists || !mkdirat(place.folder, place.name, 0777);
	int fd = is_there && !faccessat(place.folder, place.name, W_OK, AT_EACCESS)
			 ? open_resolved(&place, O_RDONLY | O_DIRECTORY)
			 : -1;

	if (fd < 0)
		error_set(error, ERROR_FAILED, "cannot write to %s: %s; %s", path, strerror(errno),
			  fix_for_errno(errno, "give a folder that you may write to"));
	else if (!place.exists)
		give_to_invoking_user(fd);
	return fd;
}

static int reopen_if_regular(int owned_handle)
{
	AUTO_CLOSE int handle = owned_handle;
	struct stat status;
	char path[40];

	if (handle < 0 || fstat(handle, &status) || !S_ISREG(status.st_mode))
		return -1;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
	/* O_NONBLOCK, or a lease on the file would hold us up. */
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

int open_regular(const char *path)
{
	return reopen_if_regular(open(path, O_PATH | O_CLOEXEC));
}

/* For want of openat2(), which systemd's sandbox refuses. It follows no link at all. */
static int walk_without_links(int root_fd, const char *path)
{
	AUTO_FREE char *copy = copy_string(path);
	int fd = fcntl(root_fd, F_DUPFD_CLOEXEC, 0);

	for (char *rest = copy, *part; fd >= 0 && (part = strsep(&rest, "/"));) {
		AUTO_CLOSE int parent = fd;

		fd = strcmp(part, "..") != 0
			     ? openat(parent, *part ? part : ".", O_PATH | O_NOFOLLOW | O_CLOEXEC)
			     : -1;
	}
	return fd;
}

int open_regular_in(int root_fd, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	int handle = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));

	if (handle < 0 && (errno == ENOSYS || errno == EPERM))
		handle = walk_without_links(root_fd, path);
	return reopen_if_regular(handle);
}

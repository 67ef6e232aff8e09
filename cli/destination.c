#include "cli/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/gzip.h"
#include "collect/os/files.h"

static char *fresh_draft_name(void)
{
	unsigned unique = getpid();

	if (getrandom(&unique, sizeof(unique), GRND_NONBLOCK) < 0)
		unique = getpid();
	return format_string(".offcpu-flame-%08x", unique);
}

/* A draft without a name leaves nothing behind, even after kill -9. Naming it later takes /proc. */
static int open_draft(struct destination *destination)
{
	int folder = destination->place.folder;

	if (!access("/proc/self/fd", F_OK)) {
		int fd = openat(folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);

		if (fd >= 0 || (errno != EOPNOTSUPP && errno != EISDIR))
			return fd;
	}
	destination->draft_name = fresh_draft_name();
	return openat(folder, destination->draft_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
		      0666);
}

static bool give_to_owner(int fd, const struct stat *replaced)
{
	if (!replaced)
		return give_to_invoking_user(fd);
	return !fchmod(fd, replaced->st_mode & ACCESSPERMS) &&
	       !fchown(fd, replaced->st_uid, replaced->st_gid);
}

bool destination_open(struct destination *destination_ret, const char *path, struct error *error)
{
	struct resolved_path *place = &destination_ret->place;

	*destination_ret = (struct destination){ .place.folder = -1, .fd = -1, .in_place = true };
	if (slice_matches(slice_of(path), "- /dev/stdout")) {
		destination_ret->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		return (destination_ret->fd >= 0 &&
			(fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) != O_RDONLY) ||
		       fail(error,
			    "standard output is not open for writing; redirect it, or give -o FILE");
	}

	if (!resolve_path(place, path, "write", error))
		return false;
	destination_ret->path = copy_string(path);
	destination_ret->in_place =
		place->is_in_proc || (place->exists && !S_ISREG(place->status.st_mode));
	if (destination_ret->in_place)
		destination_ret->fd =
			open_resolved(place, O_WRONLY | (place->is_in_proc ? O_TRUNC : 0));
	else if (!place->exists || !faccessat(place->folder, place->name, W_OK, AT_EACCESS))
		destination_ret->fd = open_draft(destination_ret);
	if (destination_ret->fd < 0 && errno == ENXIO && S_ISFIFO(place->status.st_mode))
		return fail(
			error,
			"cannot write %s: it is another user's FIFO, and has no reader; start the reader first",
			path);
	if (destination_ret->fd < 0)
		return fail(
			error, "cannot write %s: %s; %s", path, strerror(errno),
			fix_for_errno(errno, "give -o a file in a folder that you may write to"));
	if (!destination_ret->in_place)
		give_to_owner(destination_ret->fd, place->exists ? &place->status : NULL);
	return true;
}

static void discard_draft(struct destination *destination)
{
	if (destination->draft_name && destination->fd >= 0)
		unlinkat(destination->place.folder, destination->draft_name, 0);
	close_indirect(&destination->fd);
	destination->fd = -1;
}

void destination_close(struct destination *destination)
{
	discard_draft(destination);
	resolved_path_free(&destination->place);
	free(destination->draft_name);
	free(destination->path);
}

static FILE *open_stream(const struct destination *destination)
{
	int fd = fcntl(destination->fd, F_DUPFD_CLOEXEC, 0);

	if (fd < 0)
		return NULL;
	if (!destination->is_packed && (!destination->path || !ends_with(destination->path, ".gz")))
		return fdopen(fd, "w");
	return gzip_open(fd, destination->gzip_comment);
}

static bool put_in_place(struct destination *destination)
{
	AUTO_FREE char *unnamed = format_string("/proc/self/fd/%d", destination->fd);
	int folder = destination->place.folder;

	if (!destination->draft_name) {
		destination->draft_name = fresh_draft_name();
		if (linkat(AT_FDCWD, unnamed, folder, destination->draft_name, AT_SYMLINK_FOLLOW))
			return false;
	}
	if (fdatasync(destination->fd) ||
	    renameat(folder, destination->draft_name, folder, destination->place.name))
		return false;
	free(destination->draft_name);
	destination->draft_name = NULL;
	return true;
}

bool destination_commit(struct destination *destination, content_fn *write, const void *content,
			struct error *error)
{
	FILE *out = open_stream(destination);

	if (out) {
		write(content, out);

		bool written = !ferror(out);

		if (!fclose(out) && written && (destination->in_place || put_in_place(destination)))
			return true;
	}
	error_set(error, ERROR_FAILED, "cannot write %s: %s; %s",
		  destination->path ?: "standard output", strerror(errno),
		  fix_for_errno(errno, "write elsewhere"));
	/* At once, so that a smaller output can have its space. */
	discard_draft(destination);
	return false;
}

void write_text_content(const void *text, FILE *out)
{
	fwrite(text_string(text), 1, ((const struct text *)text)->length, out);
}

#include "cli/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "collect/os/files.h"

static char *fresh_draft_path(const char *path)
{
	AUTO_FREE char *copy = copy_string(path);
	unsigned unique = getpid();

	if (getrandom(&unique, sizeof(unique), GRND_NONBLOCK) < 0)
		unique = getpid();
	return format_string("%s/.offcpu-flame-%08x", dirname(copy), unique);
}

/* A draft without a name leaves nothing behind, even after kill -9. */
static int open_draft(struct destination *destination)
{
	AUTO_FREE char *copy = copy_string(destination->path);
	int fd = open(dirname(copy), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);

	if (fd >= 0 || (errno != EOPNOTSUPP && errno != EISDIR))
		return fd;
	destination->draft_path = fresh_draft_path(destination->path);
	return open(destination->draft_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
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
	struct stat status;

	*destination_ret = (struct destination){ .fd = -1, .in_place = true };
	if (slice_matches(slice_of(path), "- /dev/stdout")) {
		destination_ret->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		return (destination_ret->fd >= 0 &&
			(fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) != O_RDONLY) ||
		       fail(error,
			    "standard output is not open for writing; redirect it, or give -o FILE");
	}

	/* stat() obeys the kernel's rules on links in shared folders, which realpath() alone would
	 * not. */
	bool exists = !stat(path, &status);

	if (exists && !S_ISREG(status.st_mode)) {
		destination_ret->path = copy_string(path);
		destination_ret->fd = open(path, O_WRONLY | O_CLOEXEC);
	} else if (exists ? !faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) : errno == ENOENT) {
		destination_ret->path = (exists ? realpath(path, NULL) : NULL) ?: copy_string(path);
		destination_ret->in_place = false;
		destination_ret->fd = open_draft(destination_ret);
	}
	if (destination_ret->fd < 0)
		return fail(error,
			    "cannot write %s: %s; give -o a file in a folder that you may write to",
			    path, strerror(errno));
	if (!destination_ret->in_place)
		give_to_owner(destination_ret->fd, exists ? &status : NULL);
	return true;
}

void destination_close(struct destination *destination)
{
	if (destination->draft_path && destination->fd >= 0)
		unlink(destination->draft_path);
	close_indirect(&destination->fd);
	free(destination->draft_path);
	free(destination->path);
}

static ssize_t write_packed(void *file, const char *bytes, size_t size)
{
	return (ssize_t)gzfwrite(bytes, 1, size, file);
}

static int close_packed(void *file)
{
	return gzclose(file) == Z_OK ? 0 : EOF;
}

static FILE *open_stream(const struct destination *destination)
{
	int fd = fcntl(destination->fd, F_DUPFD_CLOEXEC, 0);

	if (fd < 0)
		return NULL;
	if (!destination->is_packed && (!destination->path || !ends_with(destination->path, ".gz")))
		return fdopen(fd, "w");
	return fopencookie(must_have(gzdopen(fd, "wb")), "w",
			   (cookie_io_functions_t){ .write = write_packed, .close = close_packed });
}

static bool put_in_place(struct destination *destination)
{
	AUTO_FREE char *unnamed = format_string("/proc/self/fd/%d", destination->fd);

	if (!destination->draft_path) {
		destination->draft_path = fresh_draft_path(destination->path);
		if (linkat(AT_FDCWD, unnamed, AT_FDCWD, destination->draft_path, AT_SYMLINK_FOLLOW))
			return false;
	}
	if (fdatasync(destination->fd) || rename(destination->draft_path, destination->path))
		return false;
	free(destination->draft_path);
	destination->draft_path = NULL;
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
	return fail(error, "cannot write %s: %s; free some space, or write elsewhere",
		    destination->path ?: "standard output", strerror(errno));
}

void write_text_content(const void *text, FILE *out)
{
	fwrite(text_string(text), 1, ((const struct text *)text)->length, out);
}

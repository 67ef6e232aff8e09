// remotefs MOUNT STORE CREATE-MS FSYNC-MS MEGABYTES-A-SECOND: stands in for a network file system
// with a write-back cache. It keeps the sizes of files in STORE, and drops their contents.
//
// Flags: -lfuse3
#define FUSE_USE_VERSION 31
#include <errno.h>
#include <fcntl.h>
#include <fuse3/fuse.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int store, create_ms, fsync_ms, speed;
static pthread_mutex_t wire = PTHREAD_MUTEX_INITIALIZER;

static const char *relative(const char *path)
{
	return path[1] ? path + 1 : ".";
}
static int result(int value)
{
	return value < 0 ? -errno : 0;
}

static void *on_init(struct fuse_conn_info *link, struct fuse_config *config)
{
	link->want |= FUSE_CAP_WRITEBACK_CACHE;
	config->attr_timeout = config->entry_timeout = 60;
	config->hard_remove = 1;
	return NULL;
}
static int on_getattr(const char *path, struct stat *status, struct fuse_file_info *file)
{
	return result(file ? fstat(file->fh, status) : fstatat(store, relative(path), status, 0));
}
static int on_mkdir(const char *path, mode_t mode)
{
	return result(mkdirat(store, relative(path), mode));
}
static int on_open(const char *path, struct fuse_file_info *file)
{
	int fd = openat(store, relative(path), O_RDWR | O_CREAT, 0666);
	file->fh = fd;
	return result(fd);
}
static int on_create(const char *path, mode_t mode, struct fuse_file_info *file)
{
	usleep(1000 * create_ms);
	return on_open(path, file);
}
static int on_read(const char *path, char *data, size_t size, off_t at, struct fuse_file_info *file)
{
	return pread(file->fh, data, size, at);
}
static int on_write(const char *path, const char *data, size_t size, off_t at,
		    struct fuse_file_info *file)
{
	struct stat status;
	pthread_mutex_lock(&wire);
	usleep(size / speed);
	if (!fstat(file->fh, &status) && status.st_size < at + (off_t)size &&
	    ftruncate(file->fh, at + size))
		size = 0;
	pthread_mutex_unlock(&wire);
	return size;
}
static int on_fsync(const char *path, int data_only, struct fuse_file_info *file)
{
	return usleep(1000 * fsync_ms);
}
static int on_release(const char *path, struct fuse_file_info *file)
{
	return close(file->fh);
}
static int on_utimens(const char *path, const struct timespec times[2], struct fuse_file_info *file)
{
	return 0;
}

int main(int count, char **words)
{
	static const struct fuse_operations operations = { .init = on_init,
							   .getattr = on_getattr,
							   .mkdir = on_mkdir,
							   .open = on_open,
							   .create = on_create,
							   .read = on_read,
							   .write = on_write,
							   .fsync = on_fsync,
							   .release = on_release,
							   .utimens = on_utimens };
	if (count != 6)
		return 2;
	store = open(words[2], O_DIRECTORY);
	create_ms = atoi(words[3]), fsync_ms = atoi(words[4]), speed = atoi(words[5]);
	char *options[] = { words[0], "-f", "-o", "allow_other", words[1] };
	return fuse_main(5, options, &operations, NULL);
}

#include "collect/events/tracefs.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_events(int at, const char *path)
{
	return openat(at, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* musl has no wrappers for these calls, nor has glibc before 2.36. */
static int mount_detached(void)
{
	AUTO_CLOSE int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);

	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -1;

	AUTO_CLOSE int root =
		(int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);

	return root < 0 ? -1 : open_events(root, "events");
}

int tracefs_open(const char **how_ret)
{
	/* Not the one under debugfs: looking there mounts it for everyone. */
	int fd = open_events(AT_FDCWD, "/sys/kernel/tracing/events");

	*how_ret = "/sys/kernel/tracing";
	if (fd >= 0)
		return fd;
	fd = mount_detached();
	*how_ret = fd >= 0 ? "not mounted; a private mount works" : "out of reach";
	return fd;
}

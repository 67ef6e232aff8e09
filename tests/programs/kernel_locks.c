/*
 * One thread faults for ever inside write(), and so holds the file's locks. Two others then hang
 * on those: one on the inode's, and one on the lock of the file position.
 */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "clock.h"

enum {
	PAGE = 4096,
};

static int shared, reopened;
static char *absent;

FRAME static void *write_absent_page(void *unused)
{
	return (void *)write(shared, absent, PAGE);
}

FRAME static void *write_byte(void *fd)
{
	pass_byte(*(int *)fd);
	return NULL;
}

int main(void)
{
	int faults = (int)syscall(SYS_userfaultfd, 0);
	struct uffd_msg fault;
	char path[32];

	absent = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	struct uffdio_register range = { { (uintptr_t)absent, PAGE },
					 UFFDIO_REGISTER_MODE_MISSING };

	must(!ioctl(faults, UFFDIO_API, &(struct uffdio_api){ UFFD_API }) &&
		     !ioctl(faults, UFFDIO_REGISTER, &range),
	     "userfaultfd");
	shared = scratch_file();
	snprintf(path, sizeof(path), "/proc/self/fd/%d", shared);
	reopened = open(path, O_WRONLY);
	spawn(write_absent_page, NULL, "holder");
	must(read(faults, &fault, sizeof(fault)) > 0, "read");
	spawn(write_byte, &reopened, "inode");
	spawn(write_byte, &shared, "position");
	usleep(100000);
	say_ready();
	return pause();
}

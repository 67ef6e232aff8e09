#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "collect/os/files.h"
#include "tests/unit/unit.h"

static bool opens_in(const char *root, const char *path)
{
	AUTO_CLOSE int root_fd = open(root, O_PATH);
	AUTO_CLOSE int fd = open_regular_in(root_fd, path);

	return fd >= 0;
}

static void assert_confined(void)
{
	ck_assert(opens_in("tests", "/unit/unit.h"));
	ck_assert(!opens_in("tests", "/unit"));
	ck_assert(!opens_in("tests", "/../README.md"));
	ck_assert(!opens_in("/proc", "/self/cwd/README.md"));
	ck_assert(!opens_in("/proc", "/self/exe"));
}

START_TEST(a_targets_files_open_within_its_root_even_without_openat2)
{
	struct sock_filter refuse[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat2, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { ARRAY_SIZE(refuse), refuse };

	assert_confined();
	ck_assert(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
		  !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
	assert_confined();
}

UNIT_SUITE("files", a_targets_files_open_within_its_root_even_without_openat2)

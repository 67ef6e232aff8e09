/* known_io calls|mapped|pressure|reads [FOLDER|COUNT]: I/O and faults whose numbers are known. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "clock.h"

enum {
	PAGE = 4096,
	PAGES = 512,
};

static char block[1 << 16];
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;

static int create(const char *folder)
{
	char path[4096];
	snprintf(path, sizeof(path), "%s/table.db", folder);
	int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
	must(fd >= 0, path);
	return fd;
}

FRAME static void append_rows(int fd)
{
	for (int i = 0; i < 100; i++)
		must(write(fd, block, 1000) == 1000, "write");
}

FRAME static void patch_rows(int fd)
{
	struct iovec parts[] = { { block, 10 }, { block, 20 } };
	for (int i = 0; i < 7; i++)
		must(pwritev(fd, parts, 2, i * 1000L) == 30, "pwritev");
}

FRAME static void commit(int fd)
{
	for (int i = 0; i < 5; i++)
		must(pwrite(fd, block, 1, 0) == 1 && !fsync(fd), "fsync");
}

FRAME static void scan_rows(int fd)
{
	for (int i = 0; i < 2000; i++)
		must(pread(fd, block, 50, i * 50L) == 50, "pread");
}

FRAME static void read_past_end(int fd)
{
	for (int i = 0; i < 3; i++)
		must(pread(fd, block, sizeof(block), 100000 - 123) == 123, "pread");
}

FRAME static void read_in_vain(int fd)
{
	for (int i = 0; i < 4; i++)
		must(read(fd, block, 10) < 0, "read");
}

FRAME static void echo(const int ends[2], int times)
{
	for (int i = 0; i < times; i++)
		must(write(ends[1], block, 11) == 11 && read(ends[0], block, 99) == 11, "echo");
}

FRAME static void *wait_for_table(void *unused)
{
	pthread_mutex_lock(&table_lock);
	pthread_mutex_unlock(&table_lock);
	return NULL;
}

static void make_calls(const char *folder)
{
	int fd = create(folder), pipe_ends[2], socket_ends[2];

	must(!pipe(pipe_ends) && !socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, socket_ends),
	     "pipe");
	append_rows(fd);
	patch_rows(fd);
	commit(fd);
	scan_rows(fd);
	read_past_end(fd);
	read_in_vain(socket_ends[0]);
	echo(pipe_ends, 6);
	echo(socket_ends, 9);

	pthread_mutex_lock(&table_lock);
	pthread_t waiter = spawn(wait_for_table, NULL, "waiter");
	usleep(200000);
	pthread_mutex_unlock(&table_lock);
	pthread_join(waiter, NULL);
}

FRAME static void touch_pages(const volatile char *pages)
{
	for (size_t i = 0; i < PAGES; i++)
		(void)pages[i * PAGE];
}

FRAME static void fill_heap(size_t pages)
{
	char *heap = mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);
	madvise(heap, pages * PAGE, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < pages; i++)
		heap[i * PAGE] = 1;
}

FRAME static void fill_file(int fd, size_t bytes)
{
	for (size_t done = 0; done < bytes; done += sizeof(block))
		must(write(fd, block, sizeof(block)) > 0, "write");
	must(!fdatasync(fd), "fdatasync");
}

static void read_mapped(const char *folder)
{
	int fd = create(folder);
	struct rusage usage;

	fill_file(fd, (size_t)PAGES * PAGE);
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	char *pages = mmap(NULL, (size_t)PAGES * PAGE, PROT_READ, MAP_SHARED, fd, 0);
	madvise(pages, (size_t)PAGES * PAGE, MADV_RANDOM);
	touch_pages(pages);
	fill_heap(20000);
	getrusage(RUSAGE_SELF, &usage);
	printf("faults %ld %ld\n", usage.ru_majflt, usage.ru_minflt);
}

FRAME static void read_small(int fd, long times)
{
	while (times--)
		must(read(fd, block, 64) == 64, "read");
}

FRAME static void read_large(int fd, long times)
{
	while (times--)
		must(read(fd, block, 1728) == 1728, "read");
}

/* Nine calls in ten are small, and they have a quarter of the bytes. */
static void read_often(long times)
{
	int fd = open("/dev/zero", O_RDONLY);
	int64_t began = read_clock(CLOCK_MONOTONIC);

	for (long i = 0; i < times / 10; i++) {
		read_small(fd, 9);
		read_large(fd, 1);
	}
	printf("took %ld\n", (long)(read_clock(CLOCK_MONOTONIC) - began));
}

int main(int count, char **arguments)
{
	must(count == 3, "usage");
	if (!strcmp(arguments[1], "calls"))
		make_calls(arguments[2]);
	else if (!strcmp(arguments[1], "mapped"))
		read_mapped(arguments[2]);
	else if (!strcmp(arguments[1], "pressure"))
		for (int i = 0, fd = create(arguments[2]); i < 10; i++)
			fill_file(fd, 4 << 20); /* before a kernel worker would write it back */
	else
		read_often(number(arguments[2]));
	return 0;
}

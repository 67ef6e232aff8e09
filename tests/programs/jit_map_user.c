/* jit_map_user MICROSECONDS [NAME]: waits below generated code, once. With a name, it writes a perf
 * map. */
#include <string.h>
#include <sys/mman.h>

#include "clock.h"

#ifdef __aarch64__
/* stp fp, lr, [sp, -16]!; mov fp, sp; blr x1; ldp fp, lr, [sp], 16; ret */
static const unsigned code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0020, 0xa8c17bfd, 0xd65f03c0 };
#else
/* push rbp; mov rbp, rsp; call rsi; pop rbp; ret */
static const unsigned char code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd6, 0x5d, 0xc3 };
#endif

int main(int count, char **arguments)
{
	char *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];

	memcpy(page, code, sizeof(code));
	__builtin___clear_cache(page, page + sizeof(code));
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = count > 2 ? fopen(path, "w") : NULL;

	if (map) {
		fprintf(map, "%p %zx %s\n", page, sizeof(code), arguments[2]);
		fclose(map);
	}
	printf("ready %s\n", path);
	fflush(stdout);
	((void (*)(long, void *))page)(strtol(arguments[1], NULL, 10), usleep);
	return 0;
}

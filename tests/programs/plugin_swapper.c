/*
 * plugin_swapper FIRST OTHER ROUNDS MICROSECONDS AREAS [COMMAND...]: loads two libraries in turn,
 * which then tend to get the same address, among that many other areas. Then it becomes the
 * command.
 */
#include <dlfcn.h>
#include <sys/mman.h>

#include "clock.h"

static int microseconds;

static inline __attribute__((always_inline)) void use(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);

	((void (*)(int))dlsym(library, "plugin_entry"))(microseconds);
	dlclose(library);
}

FRAME static void call_first(const char *path)
{
	use(path);
}

FRAME static void call_other(const char *path)
{
	use(path);
}

int main(int count, char **arguments)
{
	microseconds = (int)strtol(arguments[4], NULL, 10);
	for (long i = strtol(arguments[5], NULL, 10); i > 0; i--)
		if (mmap(NULL, 1, i % 2 ? PROT_READ | PROT_EXEC : PROT_READ,
			 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
			return 1;
	for (long i = strtol(arguments[3], NULL, 10); i > 0; i--) {
		call_first(arguments[1]);
		call_other(arguments[2]);
	}
	return count > 6 ? execv(arguments[6], arguments + 6) : 0;
}

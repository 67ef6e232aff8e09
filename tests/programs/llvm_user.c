/* llvm_user LIBRARY: waits inside libLLVM, which reads a pipe that stays silent. */
#include <dlfcn.h>

#include "clock.h"

int main(int count, char **arguments)
{
	void *llvm = count == 2 ? dlopen(arguments[1], RTLD_NOW) : NULL, *buffer;
	int (*read_input)(void **, char **) =
		llvm ? dlsym(llvm, "LLVMCreateMemoryBufferWithSTDIN") : NULL;
	char *message;

	must(read_input, "libLLVM");
	say_ready();
	return read_input(&buffer, &message);
}

/* odd_code MODE [ARG...]: waits where an unwinder or its names are likely to go wrong. */
#include <dlfcn.h>
#include <link.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "clock.h"

enum {
	NAP_US = 10000,
	ROUNDS = 10,
};

FRAME static void nap(void)
{
	for (int round = 0; round < ROUNDS; round++)
		usleep(NAP_US);
}

/* Loads each library in turn, at the same address. Prints that address. */
static void reload(char **paths)
{
	for (; *paths; paths++) {
		void *plugin = dlopen(*paths, RTLD_NOW);
		void (*entry)(int) = plugin ? dlsym(plugin, "plugin_entry") : NULL;
		struct account naps = {};

		must(entry, *paths);
		printf("at %p\n", (void *)entry);
		for (int round = 0; round < ROUNDS; round++)
			TIMED(&naps, entry(NAP_US));
		print_account("plugin", &naps);
		dlclose(plugin);
	}
}

/* Swaps the program's code for a copy in anonymous memory, as is done for huge pages. */
static int move_code(struct dl_phdr_info *object, size_t size, void *unused)
{
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		char *start = (char *)((object->dlpi_addr + segment->p_vaddr) & ~4095UL);
		size_t length = (segment->p_memsz + 4095) & ~4095UL;

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;

		char *copy = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
				  -1, 0);

		memcpy(copy, start, length);
		must(!mprotect(copy, length, PROT_READ | PROT_EXEC) &&
			     mremap(copy, length, length, MREMAP_MAYMOVE | MREMAP_FIXED, start) ==
				     start,
		     "mremap");
	}
	return 1;
}

FRAME static void call_generated_code(void)
{
	/* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret */
	static const unsigned char code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(page, code, sizeof(code));
	((void (*)(void (*)(void)))page)(nap);
}

/* Finds its caller through rbx, like the loader's trampoline: no kernel rule can say that. */
void call_through_rbx(void (*function)(void));
__asm__(".text\n.type call_through_rbx, @function\ncall_through_rbx:\n.cfi_startproc\n"
	"push %rbx\n.cfi_def_cfa_offset 16\n.cfi_offset rbx, -16\n"
	"mov %rsp, %rbx\n.cfi_def_cfa_register rbx\nand $-256, %rsp\ncall *%rdi\n"
	"mov %rbx, %rsp\n.cfi_def_cfa_register rsp\npop %rbx\n.cfi_def_cfa_offset 8\nret\n"
	".cfi_endproc\n.size call_through_rbx, .-call_through_rbx");

static void *nap_through_rbx(void *unused)
{
	call_through_rbx(nap);
	return NULL;
}

static void nap_together(void)
{
	pthread_t threads[4];

	for (int i = 0; i < 4; i++)
		threads[i] = spawn(nap_through_rbx, NULL, "napper");
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}

FRAME static void wait_in_vfork(void)
{
	/* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): vfork is what is tested */
	if (!vfork()) {
		usleep(NAP_US * ROUNDS); /* NOLINT(clang-analyzer-unix.Vfork) */
		_exit(0);
	}
}

FRAME static void on_signal(int signal)
{
	nap();
}

FRAME static void signal_on_other_stack(void)
{
	stack_t stack = { .ss_size = 1 << 16 };

	stack.ss_sp = mmap(NULL, stack.ss_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);
	sigaltstack(&stack, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR1);
}

FRAME static void *spin_in_vdso(void *unused)
{
	spin(300000000);
	return NULL;
}

static void share_one_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);

	pthread_t other = spawn(spin_in_vdso, NULL, "spinner");

	spin_in_vdso(NULL);
	pthread_join(other, NULL);
}

int main(int count, char **arguments)
{
	const char *mode = count > 1 ? arguments[1] : "";

	if (!strcmp(mode, "reload")) {
		reload(arguments + 2);
	} else if (!strcmp(mode, "moved")) {
		dl_iterate_phdr(move_code, NULL);
		nap();
	} else if (!strcmp(mode, "generated")) {
		call_generated_code();
	} else if (!strcmp(mode, "rbx")) {
		call_through_rbx(nap);
	} else if (!strcmp(mode, "rbx-threads")) {
		nap_together();
	} else if (!strcmp(mode, "vfork")) {
		wait_in_vfork();
	} else if (!strcmp(mode, "altstack")) {
		signal_on_other_stack();
	} else if (!strcmp(mode, "vdso")) {
		share_one_cpu();
	} else if (!strcmp(mode, "named")) {
		prctl(PR_SET_NAME, arguments[2]);
		nap();
	} else if (!strcmp(mode, "busy")) {
		say_ready();
		spin(60000000000);
	} else {
		for (say_ready();;)
			nap();
	}
	return 0;
}

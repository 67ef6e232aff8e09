#include "collect/symbols/kernel_lookup.h"

#include <bpf/bpf.h>

#include "symbol.skel.h"

struct kernel_lookup {
	struct symbol_bpf *bpf;
};

struct kernel_lookup *kernel_lookup_new(void)
{
	struct symbol_bpf *bpf = symbol_bpf__open_and_load();

	if (!bpf)
		return NULL;

	struct kernel_lookup *lookup = allocate(1, sizeof(*lookup));

	lookup->bpf = bpf;
	return lookup;
}

void kernel_lookup_free(struct kernel_lookup *lookup)
{
	if (lookup)
		symbol_bpf__destroy(lookup->bpf);
	free(lookup);
}

const char *kernel_lookup_name(struct kernel_lookup *lookup, uint64_t address, uint64_t *offset_ret)
{
	LIBBPF_OPTS(bpf_test_run_opts, run);
	struct symbol_bpf__bss *shared = lookup->bpf->bss;

	shared->address = address;
	if (bpf_prog_test_run_opts(bpf_program__fd(lookup->bpf->progs.describe), &run) ||
	    run.retval)
		return NULL;

	/* It reads "NAME+OFFSET/SIZE [MODULE]", or is only the address. */
	char *plus = strchr(shared->description, '+');

	if (!plus)
		return NULL;
	*plus = '\0';
	*offset_ret = strtoull(plus + 1, NULL, 16);
	return shared->description;
}

#include "collect/runtimes/go/source.h"

#include <unistd.h>

#include "collect/runtimes/go/layout.h"

/* The process may be gone by now, so its file stands in for its memory. */
struct go_source {
	struct remote_memory memory; /* first, so that a reader of it finds the rest */
	const struct module *module;
	struct go_layout layout;
};

static bool read_range(const struct module *module, struct remote_range range, void *bytes_ret)
{
	list_for_each(segment, &module->segments) {
		uint64_t distance = range.address - segment->p_vaddr;

		if (distance < segment->p_filesz)
			return module_read(module, segment->p_offset + distance, bytes_ret,
					   range.size) == range.size;
	}
	return false;
}

static bool read_file(const struct remote_memory *memory, const struct remote_range *ranges,
		      size_t count, void *bytes_ret)
{
	return count == 1 &&
	       read_range(((const struct go_source *)memory)->module, *ranges, bytes_ret);
}

struct go_source *go_source_open(struct module *module)
{
	struct go_table table;

	if (!module_elf(module) || !module_is_go(module) || !go_table_of_module(module, &table))
		return NULL;

	struct go_source *source = allocate(1, sizeof(*source));

	*source = (struct go_source){ { read_file }, module, { &source->memory, table } };
	if (!go_layout_find_code(&source->layout, go_module_section(module, 0)))
		return source;
	free(source);
	return NULL;
}

void go_source_find(const struct go_source *source, uint64_t address,
		    struct source_frames *frames_ret)
{
	AUTO_FREE struct go_calls calls = {};
	struct go_function function;

	if (!source || !go_function_at_address(&source->layout.table, address, &function) ||
	    !go_list_calls(&source->layout, &function, address, &calls))
		return;
	list_for_each(call, &calls)
		list_add(frames_ret, (struct source_frame){ call->inlined ? call->name : NULL,
							    call->file, call->line });
}

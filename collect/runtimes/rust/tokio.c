/*
 * Tokio's tasks, in a program that has its types in DWARF. Each task points to a table of functions
 * for its own type of future, by which it is found, and the table's `poll` leads to that type.
 */
#include <unistd.h>

#include "collect/runtimes/runtime.h"
#include "collect/runtimes/rust/futures.h"
#include "collect/symbols/debug_file.h"
#include "collect/tasks/scan.h"

enum {
	PIECE_BYTES = 64 << 10,
	MAX_CONSTANT_BYTES = 64 << 20,
	MAX_DWARF_BYTES = 256 << 20,
	MAX_TASKS = 200000,
	/* The bits of a task's state. Its count of references lies above them. */
	STATE_IS_RUNNING = 1 << 0,
	STATE_IS_COMPLETE = 1 << 1,
	STATE_IS_NOTIFIED = 1 << 2,
	REFERENCES_SHIFT = 6,
	MAX_REFERENCES = 1 << 24,
};

static const char advice[] =
	"for them, build it with `debug = 2` and without `strip` in its profile in Cargo.toml";

/* The offsets in the tasks of one type of future. */
struct task_kind {
	uint64_t table, state, number;
	struct rust_value future;
};

struct tokio {
	int debug_fd;
	Elf *debug_elf;
	struct rust_types types;
	struct future_reader futures;
	struct page_cache cache;
	struct heap_scan scan;

	struct addresses tables; /* each table's word that points to a poll, yet to be read */
	LIST(struct task_kind) kinds;
	struct hashmap kind_of_table;
};

/* Its assertions name their file, even in a stripped program. */
static bool has_tokio(struct module *module)
{
	static const char mark[] = "src/runtime/task/state.rs";
	Elf *elf = module_elf(module);
	AUTO_FREE char *bytes = NULL;
	GElf_Shdr section;

	if (!elf_section_named(elf, ".gcc_except_table") ||
	    !gelf_getshdr(elf_section_named(elf, ".rodata"), &section) ||
	    strstr(module->name, ".so"))
		return false;
	bytes = allocate(PIECE_BYTES, 1);
	for (uint64_t at = 0; at < MIN(section.sh_size, MAX_CONSTANT_BYTES);
	     at += PIECE_BYTES - sizeof(mark))
		if (memmem(bytes, module_read(module, section.sh_offset + at, bytes, PIECE_BYTES),
			   mark, strlen(mark)))
			return true;
	return false;
}

/* Each type of future has a `raw::poll` of its own. */
static void list_polls(Elf *elf, uint64_t bias, struct wanted_words *polls)
{
	Elf_Scn *section = elf_section_named(elf, ".symtab");
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Shdr header;
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getshdr(section, &header) && gelf_getsym(data, i, &symbol);
	     i++) {
		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);

		if (name && strstr(name, "5tokio7runtime4task3raw4poll") && symbol.st_value)
			wanted_words_add(polls, bias + symbol.st_value);
	}
}

static void find_tables(struct tokio *tokio, const struct task_process *process, Elf *elf)
{
	struct wanted_words polls = {};
	GElf_Shdr section;

	list_polls(elf, process->runtime->bias, &polls);
	/* Tables need relocation, unless the program has a fixed address. */
	for (int i = 0; i < 2; i++) {
		if (!gelf_getshdr(elf_section_named(elf, i ? ".rodata" : ".data.rel.ro"),
				  &section) ||
		    section.sh_size > MAX_CONSTANT_BYTES || (i && process->runtime->bias))
			continue;

		struct remote_range range = { process->runtime->bias + section.sh_addr,
					      section.sh_size };
		AUTO_FREE uint8_t *bytes = allocate(range.size, 1);

		if (process->memory->read(process->memory, &range, 1, bytes))
			find_words(&polls, range, bytes, &tokio->tables);
	}
	hashmap_free(&polls.set);
}

/* The program's own, or that of its debug file. */
static Elf *elf_with_dwarf(struct tokio *tokio, struct module *module)
{
	Elf *elf = module_elf(module);

	if (!elf || elf_section_named(elf, ".debug_info"))
		return elf;
	if (!tokio->debug_elf) {
		AUTO_CLOSE int fd = debug_file_open(module);

		tokio->debug_elf = fd >= 0 ? elf_open_checked(fd) : NULL;
		if (tokio->debug_elf) {
			tokio->debug_fd = fd;
			fd = -1;
		}
	}
	return tokio->debug_elf;
}

static enum opening open_tokio(struct task_process *process)
{
	struct tokio *tokio = process->state;
	Elf *elf = elf_with_dwarf(tokio, process->runtime->module);
	GElf_Shdr info;

	if (!elf || !gelf_getshdr(elf_section_named(elf, ".debug_info"), &info)) {
		task_process_complain(process, "it has no debug information; %s", advice);
		return OPENING_REFUSED;
	}
	if (info.sh_size > MAX_DWARF_BYTES) {
		task_process_complain(
			process, "its debug information is larger than %d MiB, which is the limit",
			MAX_DWARF_BYTES >> 20);
		return OPENING_REFUSED;
	}
	/* A program that has just been started is not relocated yet. */
	find_tables(tokio, process, elf);
	if (!tokio->tables.count) {
		task_process_complain(process, "its symbols name no type of task; %s", advice);
		return OPENING_TOO_EARLY;
	}
	tokio->types.dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	tokio->cache.memory = process->memory;
	tokio->futures = (struct future_reader){ &tokio->types, &tokio->cache, process->stacks,
						 process->runtime->bias };
	return OPENED;
}

static void close_tokio(void *state)
{
	struct tokio *tokio = state;

	future_reader_free(&tokio->futures);
	rust_types_free(&tokio->types);
	page_cache_free(&tokio->cache);
	heap_scan_free(&tokio->scan);
	free(tokio->tables.at);
	free(tokio->kinds.at);
	hashmap_free(&tokio->kind_of_table);
	if (tokio->debug_elf) {
		elf_end(tokio->debug_elf);
		close(tokio->debug_fd);
	}
}

/* Returns false if it wants to be called again. */
static bool add_kind(struct tokio *tokio, uint64_t poll_field)
{
	struct rust_types *types = &tokio->types;
	uint64_t poll = page_cache_word(&tokio->cache, poll_field) - tokio->futures.bias;
	struct rust_value cell = { rust_cell_of_function(types, poll) };
	struct rust_value table = rust_value_at(types, cell, "header.vtable");
	const struct rust_member *own =
		rust_member(rust_type(types, rust_type(types, table.type)->target), "poll");
	struct task_kind kind = { table.address, rust_value_at(types, cell, "header.state").address,
				  rust_value_at(types, cell, "core.task_id").address,
				  rust_value_at(types, cell, "core.stage") };

	if (!own || !kind.future.type)
		return cell.type || !rust_first_parameter(types, poll) ||
		       !rust_index_next_unit(types);
	list_add(&tokio->kinds, kind);
	hashmap_set(&tokio->kind_of_table, poll_field - own->offset, tokio->kinds.count);
	wanted_words_add(&tokio->scan.words, poll_field - own->offset);
	return true;
}

static const struct task_kind *kind_at(struct tokio *tokio, uint64_t table_field)
{
	uint32_t number =
		hashmap_get(&tokio->kind_of_table, page_cache_word(&tokio->cache, table_field));

	return number ? &tokio->kinds.at[number - 1] : NULL;
}

/* Of a task that has been freed, the first word is the allocator's. */
static bool is_alive(uint64_t state)
{
	return !(state & STATE_IS_COMPLETE) && state >> REFERENCES_SHIFT &&
	       state >> REFERENCES_SHIFT < MAX_REFERENCES;
}

static void number_live_tasks(struct tokio *tokio, const struct addresses *fields,
			      struct hashmap *numbers)
{
	list_for_each(field, fields) {
		const struct task_kind *kind = kind_at(tokio, *field);
		uint64_t cell = kind ? *field - kind->table : 0;

		if (!kind || !is_alive(page_cache_word(&tokio->cache, cell + kind->state)))
			continue;

		uint32_t number =
			kind->number ? page_cache_word(&tokio->cache, cell + kind->number) : 0;

		hashmap_set(numbers, cell, number ? number : UINT32_MAX);
	}
}

static void add_task(struct tokio *tokio, uint64_t table_field)
{
	const struct task_kind *kind = kind_at(tokio, table_field);
	struct task_checks *checks = tokio->futures.checks;
	uint64_t cell = kind ? table_field - kind->table : 0;
	uint32_t number = hashmap_get(tokio->futures.number_of_task, cell);

	if (!kind || !number)
		return;

	uint64_t state = page_cache_word(&tokio->cache, cell + kind->state);
	struct task task = { tokio_task_id(cell, number),
			     .number = number == UINT32_MAX ? 0 : number };
	size_t first = checks->list->tasks.count;

	/* One that has been woken waits only for a worker, as the threads' own waits show. */
	if (state & (STATE_IS_RUNNING | STATE_IS_NOTIFIED)) {
		task.state = TASK_RUNNING;
		list_add(&checks->list->tasks, task);
		return;
	}
	read_future(&tokio->futures, task,
		    (struct rust_value){ kind->future.type, cell + kind->future.address });
	if (checks->list->tasks.count > first) {
		task_checks_add(checks, cell + kind->state, state);
	} else {
		task.state = TASK_RUNNING;
		list_add(&checks->list->tasks, task);
	}
}

static enum listing list_tokio(struct task_process *process, struct task_list *list)
{
	struct tokio *tokio = process->state;
	struct task_checks checks = { process->memory, list };
	AUTO_FREE struct addresses fields = {};
	AUTO_HASHMAP struct hashmap numbers = {};

	page_cache_clear(&tokio->cache);
	/* Each may take a look at a whole unit of the debug information. */
	if (tokio->tables.count) {
		tokio->tables.count -= add_kind(tokio, *list_last(&tokio->tables));
		return LISTING_GOES_ON;
	}
	if (!tokio->kinds.count) {
		task_process_complain(process, "its debug information has no types; %s", advice);
		return LISTING_REFUSED;
	}
	if (!heap_scan_list(&tokio->scan, &tokio->cache, &fields))
		return LISTING_GOES_ON;
	number_live_tasks(tokio, &fields, &numbers);
	if (numbers.count > MAX_TASKS) {
		task_process_complain(process, "it has more than %d, which is the limit",
				      MAX_TASKS);
		return LISTING_REFUSED;
	}
	tokio->futures.checks = &checks;
	tokio->futures.number_of_task = &numbers;
	list_for_each(field, &fields)
		add_task(tokio, *field);
	task_checks_run(&checks);
	tokio->futures.checks = NULL;
	tokio->futures.number_of_task = NULL;
	list->passes_to_find_all = tokio->scan.steps_for_round;
	return LISTING_DONE;
}

static const struct task_source tokio_tasks = {
	.noun = "task",
	.state_bytes = sizeof(struct tokio),
	.open = open_tokio,
	.list = list_tokio,
	.close = close_tokio,
};

const struct runtime tokio_runtime = {
	.name = "Tokio",
	.is_in = has_tokio,
	.task_sources = { &tokio_tasks },
};

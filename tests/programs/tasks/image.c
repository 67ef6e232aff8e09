/*
 * Saves and replays what a task source reads of a process, so that tests cover versions of runtimes
 * that the machine does not have.
 *
 *     task_image save PID IMAGE        of a process that stands still
 *     task_image show IMAGE            a line for each sample: its frames, share and holder
 *     task_image damage IMAGE COUNT    replays randomly damaged copies, and counts the outcomes
 *
 * An image is text, compressed: exports, heaps, and the bytes that were used. The rest reads as
 * zero. The linker sends the sources' calls of the page cache through the wrappers below.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <zlib.h>

#include "collect/runtimes/interpreter.h"
#include "collect/runtimes/jit.h"
#include "collect/tasks/samples.h"
#include "collect/tasks/scan.h"
#include "collect/unwind/proc_maps.h"

enum {
	WORD = 8,
	PAGE_WORDS = REMOTE_PAGE_BYTES / WORD,
	PASSES = 12, /* Node's source learns from the first few */
	MAX_STEPS = 1000,
	LEAST_SOURCE_BYTES = 128,
};

struct page {
	uint64_t address, words[PAGE_WORDS];
};

static struct {
	enum runtime_id runtime;
	struct names export_names;
	struct addresses export_addresses; /* by name */
	struct remote_ranges heaps;
	LIST(struct page) pages;
	struct hashmap page_of_address;

	/* While saving. */
	const struct remote_memory *live;
	struct module *module;
	uint64_t bias;
} image;

void out_of_memory(void)
{
	abort();
}

static void require(bool holds, const char *what)
{
	if (!holds) {
		fprintf(stderr, "task_image: cannot %s\n", what);
		exit(1);
	}
}

static struct page *page_of(uint64_t address)
{
	uint32_t number = hashmap_get(&image.page_of_address, address / REMOTE_PAGE_BYTES);

	return number ? &image.pages.at[number - 1] : NULL;
}

static void set_word(uint64_t address, uint64_t word)
{
	if (!page_of(address)) {
		list_add(&image.pages, (struct page){ address - address % REMOTE_PAGE_BYTES });
		hashmap_set(&image.page_of_address, address / REMOTE_PAGE_BYTES, image.pages.count);
	}
	page_of(address)->words[address % REMOTE_PAGE_BYTES / WORD] = word;
}

static void keep(uint64_t address, size_t size)
{
	uint64_t word;

	for (uint64_t at = address - address % WORD; image.live && at < address + size; at += WORD)
		if (remote_read(image.live, at, &word, WORD) && word)
			set_word(at, word);
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names.
bool __real_page_cache_read(struct page_cache *cache, uint64_t address, void *bytes_ret,
			    size_t size);
uint64_t __real_page_cache_number(struct page_cache *cache, uint64_t address, size_t size);
bool __real_heap_scan_list(struct heap_scan *scan, struct page_cache *cache,
			   struct addresses *found);

bool __wrap_page_cache_read(struct page_cache *cache, uint64_t address, void *bytes_ret,
			    size_t size)
{
	keep(address, size);
	return __real_page_cache_read(cache, address, bytes_ret, size);
}

uint64_t __wrap_page_cache_number(struct page_cache *cache, uint64_t address, size_t size)
{
	keep(address, size);
	return __real_page_cache_number(cache, address, size);
}

bool __wrap_heap_scan_list(struct heap_scan *scan, struct page_cache *cache,
			   struct addresses *found)
{
	bool has_seen_all = __real_heap_scan_list(scan, cache, found);

	list_for_each(address, found)
		keep(*address, WORD);
	return has_seen_all;
}
// NOLINTEND(bugprone-reserved-identifier)

static void copy_saved(uint64_t address, uint8_t *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		size_t offset = (address + done) % REMOTE_PAGE_BYTES;
		size_t part = MIN(size - done, REMOTE_PAGE_BYTES - offset);
		const struct page *page = page_of(address + done);

		if (page)
			memcpy(bytes + done, (const uint8_t *)page->words + offset, part);
		else
			memset(bytes + done, 0, part);
		done += part;
	}
}

/* Whole pages are read for the cache or for a search, and only what is used of them is kept. */
static bool read_ranges(const struct remote_memory *memory, const struct remote_range *ranges,
			size_t count, void *bytes_ret)
{
	uint8_t *bytes = bytes_ret;

	for (const struct remote_range *range = ranges; range < ranges + count;
	     bytes += range++->size) {
		if (range->size % REMOTE_PAGE_BYTES)
			keep(range->address, range->size);
		copy_saved(range->address, bytes, range->size);
	}
	return !image.live || image.live->read(image.live, ranges, count, bytes_ret);
}

static void list_heaps(const struct remote_memory *memory, struct remote_ranges *heaps_ret)
{
	heaps_ret->count = 0;
	list_for_each(heap, &image.heaps)
		list_add(heaps_ret, *heap);
}

static void add_resident(const struct remote_memory *memory, struct remote_range range,
			 struct remote_ranges *parts)
{
	if (image.live) {
		image.live->add_resident(image.live, range, parts);
		return;
	}
	for (uint64_t page = range.address; page < range.address + range.size;
	     page += REMOTE_PAGE_BYTES)
		if (page_of(page))
			list_add(parts, (struct remote_range){ page, REMOTE_PAGE_BYTES });
}

static const struct remote_memory memory = { read_ranges, list_heaps, add_resident };

static void add_export(void *context, const char *name, uint64_t address)
{
	uint32_t number = names_add(&image.export_names, slice_of(name));

	while (image.export_addresses.count <= number)
		list_add(&image.export_addresses, 0);
	image.export_addresses.at[number] = image.bias + address;
}

static uint64_t find_export(const struct task_process *process, const char *name)
{
	if (image.module && module_export(image.module, name))
		add_export(NULL, name, module_export(image.module, name));

	uint32_t number = names_find(&image.export_names, slice_of(name));

	return number ? image.export_addresses.at[number] : 0;
}

static uint64_t fact(void *context, enum file_fact which, const char *name)
{
	return which == FACT_EXPORT ? find_export(NULL, name) : 0;
}

static bool read_for_interpreter(void *context, __u64 address, void *bytes_ret, __u64 size)
{
	return remote_read(&memory, address, bytes_ret, size);
}

static bool read_for_jit(const struct jit_code *code, uint64_t address, void *bytes_ret,
			 size_t size)
{
	/* Of a script's source, only the ends of the lines are needed. */
	if (!image.live || image.runtime != RUNTIME_NODE || size < LEAST_SOURCE_BYTES)
		return remote_read(&memory, address, bytes_ret, size);
	if (!remote_read(image.live, address, bytes_ret, size))
		return false;
	for (uint64_t at = address; at < address + size; at++) {
		const struct page *page = page_of(at);
		uint64_t word = page ? page->words[at % REMOTE_PAGE_BYTES / WORD] : 0;

		if (((char *)bytes_ret)[at - address] == '\n')
			set_word(at - at % WORD, word | (uint64_t)'\n' << at % WORD * 8);
	}
	return true;
}

/* The process's state is then to be freed. */
static bool attach(struct runtime_process *process)
{
	const struct runtime *runtime = process->runtime = all_runtimes[image.runtime];

	process->config.runtime = image.runtime;
	if (runtime->interpreter)
		return runtime->interpreter->configure(
			       &(struct process_reader){ read_for_interpreter, fact },
			       &process->config) == CONFIGURED;

	struct jit_code *code = process->state = jit_code_new(0, 0);

	code->runtime = runtime;
	code->read = read_for_jit;
	for (uint32_t name = 1; name < names_limit(&image.export_names); name++)
		list_add(&code->exports, (struct jit_export){ names_text(&image.export_names, name),
							      image.export_addresses.at[name] });
	return runtime->jit->read_layout(code);
}

static void spell_samples(struct lines *lines, struct task_list *list, struct task_stacks *stacks)
{
	AUTO_FREE struct task_samples samples = {};
	AUTO_FREE struct path path = {};

	task_samples_make(&samples, list, stacks);
	list_for_each(sample, &samples) {
		struct text text = {};

		if (sample->last->state != TASK_SUSPENDED)
			continue;
		tree_get_path(&stacks->tree, sample->stack, &path);
		list_for_each(frame, &path)
			text_printf(&text, "%s%s:%u", text.length ? ";" : "",
				    task_frame_name(stacks, *frame),
				    stacks->frames.at[*frame].line);
		text_printf(&text, "\t%.2f\t%s\n", sample->share,
			    sample->holder ? task_frame_name(stacks, sample->holder_frame) : "");
		list_add(lines, text_take(&text));
	}
}

static void run_source(struct lines *lines, const struct task_source *source,
		       struct runtime_process *runtime)
{
	AUTO_FREE void *state = allocate(1, source->state_bytes);
	CLEANUP(task_stacks_free) struct task_stacks stacks;
	CLEANUP(task_list_free) struct task_list list = {};
	struct task_process process = { &memory, runtime, &stacks, .find_export = find_export,
					.state = state };
	enum listing listing = LISTING_DROPPED;

	task_stacks_init(&stacks);
	if (source->open(&process) == OPENED) {
		for (int steps = 0, passes = 0;
		     steps < MAX_STEPS && passes < PASSES && listing != LISTING_REFUSED; steps++) {
			task_list_clear(&list);
			listing = source->list(&process, &list);
			passes += listing == LISTING_DONE;
		}
	}
	if (listing == LISTING_DONE)
		spell_samples(lines, &list, &stacks);
	source->close(state);
	free(process.complaint);
}

static char *replay(void)
{
	struct runtime_process process = {};
	CLEANUP(lines_free) struct lines lines = {};
	struct text text = {};

	if (attach(&process))
		for (size_t i = 0; i < MAX_TASK_SOURCES && process.runtime->task_sources[i]; i++)
			run_source(&lines, process.runtime->task_sources[i], &process);
	jit_code_free(process.state);
	lines_sort_from(&lines, 0);
	list_for_each(line, &lines)
		text_add_string(&text, *line);
	return text_take(&text);
}

static void add_wanted_export(void *context, const char *name, uint64_t address)
{
	if (slice_matches(slice_of(name), all_runtimes[image.runtime]->jit->exports))
		add_export(NULL, name, address);
}

static void find_runtime(uint32_t pid)
{
	CLEANUP(areas_free) struct areas areas = {};
	uint64_t address;

	areas_read(&areas, pid);
	/* From the last, since V8 maps a part of its own file once more, lower down. */
	for (size_t i = areas.count; i-- > 0;) {
		const struct area *area = &areas.at[i];

		if (image.module || !area->executable || !area->inode)
			continue;

		struct module *module = module_new(area->path);

		module_attach(module, open(area->path, O_RDONLY), -1);
		if (!runtime_of(module) ||
		    !module_address_of_page(module, area->offset, &address)) {
			module_free(module);
			continue;
		}
		image.module = module;
		image.bias = area->start - address;
		image.runtime = runtime_id_of(runtime_of(module));
	}
	require(image.module, "find a runtime");
	if (all_runtimes[image.runtime]->jit)
		module_list_variables(image.module, add_wanted_export, NULL);
}

static bool has_saved_page(struct remote_range range)
{
	list_for_each(page, &image.pages)
		if (page->address - range.address < range.size)
			return true;
	return false;
}

static void write_image(const char *path)
{
	gzFile file = gzopen(path, "wb9");

	require(file, "write the image");
	gzprintf(file, "runtime %s\n", all_runtimes[image.runtime]->name);
	for (uint32_t name = 1; name < names_limit(&image.export_names); name++)
		gzprintf(file, "export %" PRIx64 " %s\n", image.export_addresses.at[name],
			 names_text(&image.export_names, name));
	list_for_each(heap, &image.heaps)
		if (has_saved_page(*heap))
			gzprintf(file, "heap %" PRIx64 " %" PRIx64 "\n", heap->address, heap->size);
	list_for_each(page, &image.pages) {
		gzprintf(file, "page %" PRIx64 "\n", page->address);
		for (size_t i = 0; i < PAGE_WORDS; i++)
			if (page->words[i])
				gzprintf(file, "%zx %" PRIx64 "\n", i, page->words[i]);
	}
	require(gzclose(file) == Z_OK, "write the image");
}

static void save(uint32_t pid, const char *path)
{
	struct process_memory process;

	find_runtime(pid);
	require(process_memory_open(&process, pid, image.bias + image.module->segments.at->p_vaddr),
		"open the process");
	image.live = &process.memory;
	image.live->list_heaps(image.live, &image.heaps);

	AUTO_FREE char *answer = replay();

	image.live = NULL;

	AUTO_FREE char *again = replay();

	if (strcmp(answer, again) != 0)
		fprintf(stderr, "The process has\n%sand the image\n%s", answer, again);
	require(*answer && !strcmp(answer, again), "get the same tasks from the image");
	write_image(path);
}

static void load(const char *path)
{
	gzFile file = gzopen(path, "rb");
	uint64_t page = 0;
	char line[1024], *rest;

	require(file, "read the image");
	while (gzgets(file, line, sizeof(line))) {
		line[strcspn(line, "\n")] = '\0';

		const char *argument = strchrnul(line, ' ');
		uint64_t number = strtoull(argument, &rest, 16);

		if (starts_with(line, "runtime")) {
			while (++image.runtime < RUNTIME_COUNT &&
			       strcmp(all_runtimes[image.runtime]->name, argument + 1) != 0)
				;
		} else if (starts_with(line, "export")) {
			add_export(NULL, rest + 1, number);
		} else if (starts_with(line, "heap")) {
			list_add(&image.heaps,
				 (struct remote_range){ number, strtoull(rest, NULL, 16) });
		} else if (starts_with(line, "page")) {
			page = number;
		} else {
			set_word(page + strtoull(line, NULL, 16) * WORD, number);
		}
	}
	gzclose(file);
	require(image.runtime && image.runtime < RUNTIME_COUNT && image.pages.count,
		"understand the image");
}

/* Each copy has some words replaced: by others of the image, by small numbers, or by noise. */
static void damage(unsigned long count)
{
	AUTO_FREE char *answer = replay();
	AUTO_FREE LIST(uint64_t *) words = {};
	unsigned same = 0, changed = 0;

	list_for_each(page, &image.pages)
		for (size_t i = 0; i < PAGE_WORDS; i++)
			if (page->words[i])
				list_add(&words, &page->words[i]);
	require(words.count, "find a word");

	AUTO_FREE uint64_t *whole = allocate(words.count, WORD);

	for (size_t i = 0; i < words.count; i++)
		whole[i] = *words.at[i];
	srandom(1);
	while (count--) {
		for (size_t i = (words.count >> (7 + random() % 6)) + 1; i--;) {
			uint64_t choices[] = { whole[random() % words.count], random() % 64,
					       hash_mix(0, random()), UINT64_MAX };

			*words.at[random() % words.count] = choices[random() % ARRAY_SIZE(choices)];
		}

		AUTO_FREE char *result = replay();

		*(strcmp(result, answer) != 0 ? &changed : &same) += 1;
		for (size_t i = 0; i < words.count; i++)
			*words.at[i] = whole[i];
	}
	printf("%u same, %u changed\n", same, changed);
}

int main(int argc, char **argv)
{
	if (argc == 4 && !strcmp(argv[1], "save")) {
		save(strtoul(argv[2], NULL, 10), argv[3]);
	} else if (argc == 4 && !strcmp(argv[1], "damage")) {
		load(argv[2]);
		damage(strtoul(argv[3], NULL, 10));
	} else {
		require(argc == 3 && !strcmp(argv[1], "show"), "understand the arguments");
		load(argv[2]);

		AUTO_FREE char *answer = replay();

		fputs(answer, stdout);
	}
}

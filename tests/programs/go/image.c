/*
 * Saves and replays the memory of a Go program, so that tests cover versions of Go and CPUs that
 * the machine does not have.
 *
 *     go_image save PID PROGRAM IMAGE   of a process that stands still, and is not relocated
 *     go_image show IMAGE               a line for each place where goroutines wait
 *     go_image race IMAGE               the same, but each goroutine runs while its stack is read
 *     go_image damage IMAGE COUNT       replays randomly damaged copies, and counts the outcomes
 *
 * An image has the blocks of memory that the reader needs for its answer. The rest reads as zero.
 */
#include <fcntl.h>
#include <zlib.h>

#include "collect/runtimes/go/goroutines.h"
#include "collect/tasks/tracker.h"
#include "core/profile/evidence.h"

enum {
	BLOCK_SIZE = 128,
};

struct block {
	uint64_t address;
	uint8_t bytes[BLOCK_SIZE];
};

struct image {
	struct remote_memory memory;
	struct remote_range table_and_data[2];
	LIST(struct block) blocks;
	size_t hidden_start, hidden_end;    /* blocks that we try to do without */
	const struct remote_memory *source; /* while saving */
	struct hashmap saved;
	bool races;
	const struct go_layout *layout; /* while replaying */
};

void out_of_memory(void)
{
	abort();
}

static void require(bool holds, const char *what)
{
	if (!holds) {
		fprintf(stderr, "go_image: cannot %s\n", what);
		exit(1);
	}
}

static bool read_image(const struct remote_memory *memory, const struct remote_range *ranges,
		       size_t count, void *bytes_ret)
{
	const struct image *image = (const struct image *)memory;
	uint8_t *bytes = bytes_ret;

	for (const struct remote_range *range = ranges; range < ranges + count;
	     bytes += range++->size) {
		memset(bytes, 0, range->size);
		for (size_t i = 0; i < image->blocks.count; i++) {
			const struct block *block = &image->blocks.at[i];
			uint64_t start = MAX(block->address, range->address);
			uint64_t end =
				MIN(block->address + BLOCK_SIZE, range->address + range->size);

			if (start < end && (i < image->hidden_start || i >= image->hidden_end))
				memcpy(bytes + (start - range->address),
				       block->bytes + (start - block->address), end - start);
		}
	}
	/* The reader asks for a stack and, behind it, the goroutine's record once more. */
	if (image->races && count == 2 && ranges[1].size == image->layout->g_size)
		(bytes - ranges[1].size)[image->layout->g[G_SWITCH_COUNT]]++;
	return true;
}

static bool read_and_save(const struct remote_memory *memory, const struct remote_range *ranges,
			  size_t count, void *bytes_ret)
{
	struct image *image = (struct image *)memory;

	if (!image->source->read(image->source, ranges, count, bytes_ret))
		return false;
	for (const struct remote_range *range = ranges; range < ranges + count; range++) {
		for (struct block block = { range->address & -BLOCK_SIZE };
		     block.address < range->address + range->size; block.address += BLOCK_SIZE) {
			if (!hashmap_get(&image->saved, block.address) &&
			    remote_read(image->source, block.address, block.bytes, BLOCK_SIZE))
				list_add(&image->blocks, block);
			hashmap_set(&image->saved, block.address, true);
		}
	}
	return true;
}

static void add_site(struct text *text, const struct task_stacks *stacks,
		     const struct site_sums *site_sums)
{
	const struct task_site *site = &site_sums->site;
	const char *socket = site->evidence & EVIDENCE_ON_CLIENT ? "accepted" : "";
	AUTO_FREE struct path path = {};

	tree_get_path(&stacks->tree, site->stack, &path);
	text_add_string(text, "program");
	list_for_each(number, &path) {
		const struct task_frame *frame = &stacks->frames.at[*number];

		text_printf(text, ";%s", task_stacks_text(stacks, frame->name));
		if (frame->file)
			text_printf(text, " (%s:%u)",
				    file_name_of(task_stacks_text(stacks, frame->file)),
				    frame->line);
	}
	text_printf(text, "\t%zu\t%s\t%s\t%s\n", site_sums->by_lasting[LASTING_WAIT].numbers.count,
		    task_stacks_text(stacks, site->creator) ?: "",
		    site->evidence & EVIDENCE_ON_MESSAGE ? "connected" : socket,
		    task_stacks_text(stacks, site->peer) ?: "");
}

static void sum_one_pass(struct task_process *process, struct task_sums *sums)
{
	CLEANUP(task_list_free) struct task_list list = {};
	AUTO_FREE struct task_samples samples = {};
	struct task_tracker tracker = { sums };

	goroutines.list(process, &list);
	task_samples_make(&samples, &list, &sums->stacks);
	task_tracker_add(&tracker, &samples, (struct task_pass){ 1, 1 });
	task_tracker_finish(&tracker, 1);
}

/* Its goroutines: stack, count, creator, socket and peer. Empty if the layout is not found. */
static char *replay(struct image *image)
{
	struct remote_range range = image->table_and_data[0];
	AUTO_FREE void *table_bytes = allocate(range.size, 1);
	AUTO_FREE void *state = allocate(1, goroutines.state_bytes);
	struct task_sums sums;
	struct task_process process = { &image->memory, .stacks = &sums.stacks, .state = state };
	struct go_table table;
	struct text text = {};

	task_sums_init(&sums);
	image->layout = goroutines_layout(&process);
	if (remote_read(&image->memory, range.address, table_bytes, range.size) &&
	    go_table_open(table_bytes, range.size, &table) &&
	    goroutines_open(&process, table, image->table_and_data[1]) == OPENED)
		sum_one_pass(&process, &sums);
	list_for_each(site, &sums.sites)
		add_site(&text, &sums.stacks, site);
	goroutines.close(state);
	free(process.complaint);
	task_sums_free(&sums);
	return text_take(&text);
}

/* Tries without ever smaller runs of blocks, and drops those that do not change the answer. */
static void shrink(struct image *image, const char *answer)
{
	for (size_t run = image->blocks.count / 2; run; run /= 2) {
		for (size_t start = 0; start < image->blocks.count;) {
			size_t end = MIN(start + run, image->blocks.count);

			image->hidden_start = start;
			image->hidden_end = end;

			AUTO_FREE char *without = replay(image);

			if (strcmp(without, answer) != 0) {
				start = end;
				continue;
			}
			memmove(image->blocks.at + start, image->blocks.at + end,
				(image->blocks.count - end) * sizeof(struct block));
			image->blocks.count -= end - start;
		}
	}
}

static void save(struct image *image, uint32_t pid, const char *program, const char *path)
{
	struct module *module = module_new(program);
	struct process_memory process;
	GElf_Shdr table;

	module_attach(module, open(program, O_RDONLY), -1);
	require(module_elf(module) &&
			process_memory_open(&process, pid, go_module_section(module, 0).address) &&
			gelf_getshdr(elf_section_named(module->elf, ".gopclntab"), &table),
		"open the process");
	*image = (struct image){ { read_and_save },
				 { { table.sh_addr, table.sh_size }, go_module_section(module, 0) },
				 .source = &process.memory };

	AUTO_FREE char *answer = replay(image);
	gzFile file = gzopen(path, "wb9");

	require(*answer, "read its goroutines");
	image->memory.read = read_image;
	shrink(image, answer);
	require(file && gzfwrite(image->table_and_data, sizeof(image->table_and_data), 1, file) &&
			gzfwrite(image->blocks.at, sizeof(struct block), image->blocks.count,
				 file) &&
			gzclose(file) == Z_OK,
		"write the image");
	process_memory_close(&process);
	module_free(module);
	hashmap_free(&image->saved);
}

static void load(struct image *image, const char *path)
{
	gzFile file = gzopen(path, "rb");
	struct block block;

	*image = (struct image){ { read_image } };
	require(file && gzfread(image->table_and_data, sizeof(image->table_and_data), 1, file),
		"read the image");
	while (gzfread(&block, sizeof(block), 1, file))
		list_add(&image->blocks, block);
	gzclose(file);
}

static void damage(struct image *image, unsigned long count)
{
	AUTO_FREE char *answer = replay(image);
	unsigned same = 0, changed = 0, refused = 0;

	srandom(1);
	while (count--) {
		struct block *block = &image->blocks.at[random() % image->blocks.count];
		struct block whole = *block;

		for (long i = 1L << random() % 7; i--;)
			block->bytes[random() % BLOCK_SIZE] = random() % 2 ? 0xff : random();

		AUTO_FREE char *result = replay(image);

		*(!*result ? &refused : strcmp(result, answer) != 0 ? &changed : &same) += 1;
		*block = whole;
	}
	printf("%u same, %u changed, %u refused\n", same, changed, refused);
}

int main(int argc, char **argv)
{
	struct image image;

	if (argc == 5 && !strcmp(argv[1], "save")) {
		save(&image, strtoul(argv[2], NULL, 10), argv[3], argv[4]);
	} else if (argc == 4 && !strcmp(argv[1], "damage")) {
		load(&image, argv[2]);
		damage(&image, strtoul(argv[3], NULL, 10));
	} else {
		require(argc == 3 && slice_matches(slice_of(argv[1]), "show race"),
			"understand the arguments");
		load(&image, argv[2]);
		image.races = !strcmp(argv[1], "race");

		AUTO_FREE char *answer = replay(&image);

		fputs(answer, stdout);
	}
	free(image.blocks.at);
}

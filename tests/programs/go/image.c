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

#include "collect/runtimes/go_process.h"
#include "collect/runtimes/goroutine_reader.h"

enum {
	BLOCK_SIZE = 128,
};

struct block {
	uint64_t address;
	uint8_t bytes[BLOCK_SIZE];
};

struct image {
	struct go_memory memory;
	struct go_range table_and_data[2];
	LIST(struct block) blocks;
	size_t hidden_start, hidden_end; /* blocks that we try to do without */
	const struct go_memory *source;	 /* while saving */
	struct hashmap saved;
	bool races;
	struct go_layout layout;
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

static bool read_image(const struct go_memory *memory, const struct go_range *ranges, size_t count,
		       void *bytes_ret)
{
	const struct image *image = (const struct image *)memory;
	uint8_t *bytes = bytes_ret;

	for (const struct go_range *range = ranges; range < ranges + count;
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
	if (image->races && count == 2 && ranges[1].size == image->layout.g_size)
		(bytes - ranges[1].size)[image->layout.g[G_SWITCH_COUNT]]++;
	return true;
}

static bool read_and_save(const struct go_memory *memory, const struct go_range *ranges,
			  size_t count, void *bytes_ret)
{
	struct image *image = (struct image *)memory;

	if (!image->source->read(image->source, ranges, count, bytes_ret))
		return false;
	for (const struct go_range *range = ranges; range < ranges + count; range++) {
		for (struct block block = { range->address & -BLOCK_SIZE };
		     block.address < range->address + range->size; block.address += BLOCK_SIZE) {
			if (!hashmap_get(&image->saved, block.address) &&
			    go_read(image->source, block.address, block.bytes, BLOCK_SIZE))
				list_add(&image->blocks, block);
			hashmap_set(&image->saved, block.address, true);
		}
	}
	return true;
}

static void add_site(struct text *text, const struct goroutine_sums *sums,
		     const struct site_sums *site_sums)
{
	static const char *const roles[] = { "", "accepted", "connected" };
	const struct goroutine_site *site = &site_sums->site;
	const struct names *names = &sums->frames.names;
	AUTO_FREE struct path path = {};

	tree_get_path(&sums->tree, site->node, &path);
	list_for_each(number, &path) {
		const struct go_frame *frame = &sums->frames.list.at[*number];

		text_add_string(text, names_text(names, frame->name));
		if (frame->file)
			text_printf(text, " (%s:%u)", basename(names_text(names, frame->file)),
				    frame->line);
		text_add_char(text, ';');
	}
	text_printf(text, "[%s]\t%zu\t%s\t%s\t%s\n", names_text(names, site->wait_reason),
		    site_sums->by_lasting[LASTING_WAIT].ids.count,
		    site->creator ? names_text(names, site->creator) : "", roles[site->socket_role],
		    site->peer ? names_text(names, site->peer) : "");
}

/* Its goroutines: stack, count, creator, socket and peer. Empty if the layout is not found. */
static char *replay(struct image *image)
{
	struct go_range table = image->table_and_data[0];
	AUTO_FREE void *table_bytes = allocate(table.size, 1);
	struct go_layout *layout = &image->layout;
	struct goroutine_reader reader;
	struct goroutine_sums sums;
	struct text text = {};

	*layout = (struct go_layout){ &image->memory };
	if (!go_read(&image->memory, table.address, table_bytes, table.size) ||
	    !go_table_open(table_bytes, table.size, &layout->table) ||
	    go_layout_find(layout, image->table_and_data[1]))
		return text_take(&text);
	goroutine_sums_init(&sums);
	goroutine_reader_init(&reader, layout, &sums, "program", 0);
	goroutine_reader_step(&reader, 1);
	goroutine_reader_finish(&reader, 2);
	list_for_each(site, &sums.sites)
		add_site(&text, &sums, site);
	goroutine_reader_free(&reader);
	goroutine_sums_free(&sums);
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
	struct go_process process;
	struct error error;
	GElf_Shdr table;

	module_attach(module, open(program, O_RDONLY), -1);
	require(module_elf(module) && go_process_open(&process, pid, module, 0, &error) &&
			gelf_getshdr(elf_section_named(module->elf, ".gopclntab"), &table),
		"open the process");
	*image = (struct image){ { read_and_save },
				 { { table.sh_addr, table.sh_size }, process.module_section },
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
	go_process_close(&process);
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

#include "collect/symbols/symbols.h"

#include <inttypes.h>

#include "collect/runtimes/go/source.h"
#include "collect/runtimes/jit.h"
#include "collect/symbols/debug_file.h"
#include "collect/symbols/source_map.h"
#include "collect/unwind/code_map.h"
#include "core/profile/frame.h"
#include "core/util/names.h"

enum {
	/* How far back to look for a function that encloses smaller symbols. */
	MAX_NESTED_SYMBOLS = 32,
};

struct symbol {
	uint64_t start;
	uint32_t size;
	bool local;
	const char *name; /* owned by its Elf */
};

struct symbols {
	struct symbol *at;
	size_t count, capacity;
};

struct symbol_table {
	struct names frame_names;
	struct symbols functions, variables;
	Elf *debug_elf, *mini_elf;
	struct text mini_image;
	struct source_map *source;
	struct go_source *go; /* in the place of that */
};

void symbol_table_free(struct symbol_table *table)
{
	if (!table)
		return;
	source_map_free(table->source);
	free(table->go);
	elf_end(table->debug_elf);
	elf_end(table->mini_elf);
	text_free(&table->mini_image);
	free(table->functions.at);
	free(table->variables.at);
	names_free(&table->frame_names);
	free(table);
}

static void add_section(struct symbol_table *table, Elf *elf, Elf_Scn *section, size_t strings)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		int type = GELF_ST_TYPE(symbol.st_info), binding = GELF_ST_BIND(symbol.st_info);
		/* Assembly often leaves the type out. */
		bool is_code = type == STT_FUNC || type == STT_GNU_IFUNC ||
			       (type == STT_NOTYPE && symbol.st_size);
		struct symbols *list = is_code				      ? &table->functions
				       : type == STT_OBJECT && symbol.st_size ? &table->variables
									      : NULL;
		const char *name = list ? elf_strptr(elf, strings, symbol.st_name) : NULL;

		if (name && *name && symbol.st_shndx != SHN_UNDEF)
			list_add(list,
				 (struct symbol){ symbol.st_value, MIN(symbol.st_size, UINT32_MAX),
						  binding == STB_LOCAL, name });
	}
}

static void add_function(void *table, const char *name, uint64_t start, uint64_t size)
{
	if (*name)
		list_add(&((struct symbol_table *)table)->functions,
			 (struct symbol){ start, MIN(size, UINT32_MAX), false, name });
}

static void add_table(struct symbol_table *table, Elf *elf, GElf_Word type)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type == type) {
			add_section(table, elf, section, header.sh_link);
			return;
		}
	}
}

/* Among aliases, the name that a programmer would call sorts last. */
static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return COMPARE(a->start, b->start)				       ?:
		       COMPARE(b->local, a->local)			       ?:
		       COMPARE(strspn(b->name, "_"), strspn(a->name, "_"))   ?:
		       COMPARE(strcspn(b->name, "@"), strcspn(a->name, "@")) ?:
									       strcmp(b->name, a->name);
}

/* What we use of it is read here, so that it takes no descriptor afterwards. */
static void read_debug_file(struct symbol_table *table, struct symbolizer *symbolizer,
			    struct module *module)
{
	bool wants_source =
		symbolizer->style.inlined || symbolizer->style.lines || symbolizer->wants_files;

	AUTO_CLOSE int fd = debug_file_open(module);

	if (fd < 0 && module->path[0] == '/' &&
	    !elf_section_named(module->elf, wants_source ? ".debug_info" : ".symtab"))
		fd = download_debug_file(&symbolizer->downloads, build_id_of(module->elf),
					 module->name);
	if (fd >= 0)
		table->debug_elf = elf_open_checked(fd);
	add_table(table, table->debug_elf, SHT_SYMTAB);
	table->go = wants_source ? go_source_open(module) : NULL;
	if (wants_source && !table->go)
		table->source = source_map_open(module, module->elf, &symbolizer->downloads)
					?: source_map_open(module, table->debug_elf,
							   &symbolizer->downloads);
	elf_cntl(table->debug_elf, ELF_C_FDDONE);
}

static struct symbol_table *symbols_of(struct symbolizer *symbolizer, struct module *module)
{
	if (module->symbols)
		return module->symbols;

	struct symbol_table *table = module->symbols = allocate(1, sizeof(*table));

	if (!module_elf(module) || !module_unchanged(module))
		return table;
	add_table(table, module->elf, SHT_DYNSYM);
	add_table(table, module->elf, SHT_SYMTAB);
	if (debug_data_unpack(module->elf, &table->mini_image))
		table->mini_elf = elf_if_plausible(
			elf_memory(table->mini_image.at, table->mini_image.length));
	add_table(table, table->mini_elf, SHT_SYMTAB);
	if (runtime_of(module) && runtime_of(module)->list_functions)
		runtime_of(module)->list_functions(module, add_function, table);
	read_debug_file(table, symbolizer, module);
	list_sort(&table->functions, compare_symbols);
	list_sort(&table->variables, compare_symbols);
	return table;
}

static const struct symbol *find_symbol(const struct symbols *symbols, uint64_t address,
					uint64_t function_start)
{
	size_t low = 0, high = symbols->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (symbols->at[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	for (size_t i = low; i > 0 && low - i < MAX_NESTED_SYMBOLS; i--) {
		const struct symbol *symbol = &symbols->at[i - 1];

		/* A symbol without a size counts only where the unwind tables give it one. */
		if (symbol->size ? address - symbol->start < symbol->size
				 : symbol->start == function_start)
			return symbol;
	}
	return NULL;
}

static void find_source(const struct symbol_table *table, uint64_t address,
			struct source_frames *frames_ret)
{
	if (table->go)
		go_source_find(table->go, address, frames_ret);
	else
		source_map_find(table->source, address, frames_ret);
}

static void add_line(struct text *text, const struct frame_style *style,
		     const struct source_frame *frame)
{
	if (style->lines && frame->file && frame->line)
		text_printf(text, " (%s:%" PRIu64 ")", file_name_of(frame->file), frame->line);
}

bool add_code_frames(struct text *text, struct symbolizer *symbolizer, struct module *module,
		     uint64_t address)
{
	const struct symbol_table *table = symbols_of(symbolizer, module);
	const struct frame_style *style = &symbolizer->style;
	uint64_t start = module_function_start(module, address);
	const struct symbol *symbol = find_symbol(&table->functions, address, start);
	AUTO_FREE struct source_frames frames = {};

	if (symbol)
		add_demangled(text, slice_of(symbol->name));
	else
		text_printf(text, "%s+0x%" PRIx64, module->name,
			    style->offsets ? address + 1 : start);
	/* We keep one less than the return address, which is what other tools show. */
	if (symbol && style->offsets)
		text_printf(text, "+0x%" PRIx64, address + 1 - symbol->start);
	if (style->lines || style->inlined)
		find_source(table, address, &frames);
	if (frames.count)
		add_line(text, style, list_last(&frames));
	text_add_char(text, '\0');
	for (size_t i = frames.count; style->inlined && i-- > 1;) {
		add_demangled(text, slice_of(frames.at[i - 1].function));
		add_line(text, style, &frames.at[i - 1]);
		text_add(text, SUFFIX_INLINED, sizeof(SUFFIX_INLINED));
	}
	return symbol;
}

bool location_frames(struct symbolizer *symbolizer, const struct location *location,
		     struct code_frames *frames)
{
	if (location->jit)
		return jit_code_add_frames(location->jit, location, &symbolizer->style, frames);

	struct module *module = location->module;
	AUTO_FREE struct source_frames sources = {};
	AUTO_TEXT struct text names = {};
	bool named = add_code_frames(&names, symbolizer, module, location->address);

	find_source(module->symbols, location->address, &sources);
	for (const char *name = names.at; name < names.at + names.length;
	     name += strlen(name) + 1) {
		struct names *kept = &module->symbols->frame_names;
		struct source_frame source =
			sources.count ? sources.at[--sources.count] : (struct source_frame){};

		list_add(frames,
			 (struct code_frame){ names_text(kept, names_add(kept, slice_of(name))),
					      source.file, source.line, name != names.at });
	}
	return named;
}

static const char *file_of_code(struct symbolizer *symbolizer, struct module *module,
				uint64_t address, uint32_t *line_ret)
{
	AUTO_FREE struct source_frames frames = {};

	find_source(symbols_of(symbolizer, module), address, &frames);
	const struct source_frame *frame =
		frames.count && list_last(&frames)->file ? list_last(&frames) : NULL;
	*line_ret = frame ? frame->line : 0;
	return frame ? frame->file : module->name;
}

const char *file_of_location(struct symbolizer *symbolizer, const struct location *location,
			     uint32_t *line_ret)
{
	const struct code_frame *frame = jit_innermost_frame(location);

	if (!frame || !frame->file)
		return file_of_code(symbolizer, location->module, location->address, line_ret);
	*line_ret = frame->line;
	return frame->file;
}

bool add_variable_name(struct text *text, struct symbolizer *symbolizer, struct module *module,
		       uint64_t address)
{
	const struct symbol *symbol =
		find_symbol(&symbols_of(symbolizer, module)->variables, address, 0);

	if (symbol)
		add_demangled(text, slice_of(symbol->name));
	if (symbol && address > symbol->start)
		text_printf(text, "+0x%" PRIx64, address - symbol->start);
	return symbol;
}

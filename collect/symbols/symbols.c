#include "collect/symbols/symbols.h"

#include <inttypes.h>

#include "collect/symbols/debug_file.h"
#include "core/frame.h"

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

struct symbol_table {
	LIST(struct symbol) symbols;
	int debug_fd;
	Elf *debug_elf;
};

void symbol_table_free(struct symbol_table *table)
{
	if (!table)
		return;
	elf_end(table->debug_elf);
	close_indirect(&table->debug_fd);
	free(table->symbols.at);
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
		const char *name = is_code ? elf_strptr(elf, strings, symbol.st_name) : NULL;

		if (name && *name && symbol.st_shndx != SHN_UNDEF)
			list_add(&table->symbols,
				 (struct symbol){ symbol.st_value, MIN(symbol.st_size, UINT32_MAX),
						  binding == STB_LOCAL, name });
	}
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

static struct symbol_table *load_symbols(struct module *module)
{
	struct symbol_table *table = allocate(1, sizeof(*table));

	table->debug_fd = -1;
	if (!module_elf(module) || !module_unchanged(module))
		return table;
	add_table(table, module->elf, SHT_DYNSYM);
	add_table(table, module->elf, SHT_SYMTAB);
	table->debug_fd = debug_file_open(module);
	if (table->debug_fd >= 0)
		table->debug_elf = elf_open_checked(table->debug_fd);
	add_table(table, table->debug_elf, SHT_SYMTAB);
	list_sort(&table->symbols, compare_symbols);
	return table;
}

static const char *find_symbol(const struct symbol_table *table, uint64_t address,
			       uint64_t function_start)
{
	size_t low = 0, high = table->symbols.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (table->symbols.at[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	for (size_t i = low; i > 0 && low - i < MAX_NESTED_SYMBOLS; i--) {
		const struct symbol *symbol = &table->symbols.at[i - 1];

		/* A symbol without a size counts only where the unwind tables give it one. */
		if (symbol->size ? address - symbol->start < symbol->size
				 : symbol->start == function_start)
			return symbol->name;
	}
	return NULL;
}

void add_function_name(struct text *text, struct module *module, uint64_t address)
{
	if (!module->symbols)
		module->symbols = load_symbols(module);

	uint64_t start = module_function_start(module, address);
	const char *symbol = find_symbol(module->symbols, address, start);

	if (symbol)
		add_demangled(text, slice_of(symbol));
	else
		text_printf(text, "%s+0x%" PRIx64, module->name, start);
}

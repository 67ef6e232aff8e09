#include "collect/symbols/module.h"

#include <dwarf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "collect/runtimes/runtime.h"
#include "collect/symbols/symbols.h"

enum {
	MAX_SECTIONS = 65000,
	MAX_TABLE_BYTES = 1 << 30,
	MAX_REPAIRED_FILE_BYTES = 64 << 20,
	/* libdw reads every debug section to get at .debug_frame. */
	MAX_DEBUG_FRAME_FILE_BYTES = 256 << 20,
};

struct module *module_new(const char *path)
{
	struct module *module = allocate(1, sizeof(*module));

	module->path = copy_string(path);
	module->name = file_name_of(module->path);
	module->fd = module->root_fd = -1;
	return module;
}

struct module *module_new_vdso(void)
{
	struct module *module = module_new("[vdso]");
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);

	if (header) {
		size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;

		module->image = memcpy(allocate(size, 1), header, size);
		module->opened.st_size = (off_t)size;
	}
	return module;
}

void module_free(struct module *module)
{
	if (!module)
		return;
	symbol_table_free(module->symbols);
	dwarf_end(module->dwarf);
	dwarf_cfi_end(module->eh_frame);
	elf_end(module->elf);
	close_indirect(&module->fd);
	free(module->segments.at);
	free(module->image);
	free(module->path);
	free(module);
}

void module_attach(struct module *module, int fd, int root_fd)
{
	module->fd = fd;
	module->root_fd = root_fd;
	fstat(fd, &module->opened);
}

static const char *section_name(Elf *elf, const GElf_Shdr *header)
{
	size_t names;

	return (elf_getshdrstrndx(elf, &names) ? NULL : elf_strptr(elf, names, header->sh_name))
		       ?: "";
}

Elf_Scn *elf_section_named(Elf *elf, const char *name)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
		    !strcmp(section_name(elf, &header), name))
			return section;
	return NULL;
}

static bool tables_are_plausible(Elf *elf)
{
	GElf_Shdr header;

	/* libelf would unpack these to any size, on the first look at a name. */
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_STRTAB &&
		    header.sh_flags & SHF_COMPRESSED)
			return false;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_size > MAX_TABLE_BYTES &&
		    (header.sh_type != SHT_PROGBITS ||
		     starts_with(section_name(elf, &header), ".eh_")) &&
		    header.sh_type != SHT_NOBITS)
			return false;
	return true;
}

Elf *elf_if_plausible(Elf *elf)
{
	if (elf_kind(elf) == ELF_K_ELF && tables_are_plausible(elf))
		return elf;
	elf_end(elf);
	return NULL;
}

/* With e_shnum 0, the count comes from the first section and may be in the billions. */
static bool header_is_plausible(const Elf64_Ehdr *header)
{
	return header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_shnum <= MAX_SECTIONS &&
	       (header->e_shnum || !header->e_shoff) && header->e_phnum != PN_XNUM;
}

Elf *elf_open_checked(int fd)
{
	Elf64_Ehdr header;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    !header_is_plausible(&header))
		return NULL;
	return elf_if_plausible(elf_begin(fd, ELF_C_READ, NULL));
}

bool module_is_file(const struct module *module, int fd)
{
	struct stat now;

	return !fstat(fd, &now) && now.st_size == module->opened.st_size &&
	       now.st_mtim.tv_sec == module->opened.st_mtim.tv_sec &&
	       now.st_mtim.tv_nsec == module->opened.st_mtim.tv_nsec;
}

bool module_unchanged(const struct module *module)
{
	return module->image || module_is_file(module, module->fd);
}

size_t module_read(const struct module *module, uint64_t offset, void *bytes_ret, size_t size)
{
	uint64_t file_size = module->opened.st_size;

	if (!module->image) {
		ssize_t length = pread(module->fd, bytes_ret, size, (off_t)offset);

		return MAX(length, 0);
	}
	if (offset >= file_size)
		return 0;
	size = MIN(size, file_size - offset);
	memcpy(bytes_ret, module->image + offset, size);
	return size;
}

bool module_copy_file(struct module *module)
{
	size_t size = module->opened.st_size;
	char *image = allocate(size, 1);

	if (module_read(module, 0, image, size) != size || !module_unchanged(module)) {
		free(image);
		return false;
	}
	module->image = image;
	close_indirect(&module->fd);
	return true;
}

static Elf *open_image(struct module *module)
{
	size_t size = module->opened.st_size;
	Elf64_Ehdr *header = (Elf64_Ehdr *)module->image;

	if (size < sizeof(*header) || header->e_ident[EI_CLASS] != ELFCLASS64)
		return NULL;

	Elf *elf = header_is_plausible(header) ? elf_if_plausible(elf_memory(module->image, size))
					       : NULL;

	if (elf)
		return elf;
	/* The kernel runs a file by its program headers alone, and they lead to the unwind tables.
	 */
	header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
	return elf_memory(module->image, size);
}

static Elf *open_file(struct module *module)
{
	if (!module_unchanged(module))
		return NULL;

	Elf *elf = elf_open_checked(module->fd);

	if (!elf && module->opened.st_size <= MAX_REPAIRED_FILE_BYTES && module_copy_file(module))
		return open_image(module);
	return elf;
}

static void parse(struct module *module)
{
	GElf_Ehdr header;
	GElf_Phdr segment;

	elf_version(EV_CURRENT);
	module->elf = module->image ? open_image(module) : open_file(module);
	if (!gelf_getehdr(module->elf, &header)) {
		elf_end(module->elf);
		module->elf = NULL;
		return;
	}
	module->entry = header.e_entry;
	for (int i = 0; i < header.e_phnum && gelf_getphdr(module->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD)
			list_add(&module->segments, segment);
		if (segment.p_type == PT_GNU_EH_FRAME && segment.p_filesz <= MAX_TABLE_BYTES) {
			module->function_index =
				elf_getdata_rawchunk(module->elf, (int64_t)segment.p_offset,
						     segment.p_filesz, ELF_T_BYTE);
			module->function_index_address = segment.p_vaddr;
		}
	}
	module->eh_frame = dwarf_getcfi_elf(module->elf);
}

Elf *module_elf(struct module *module)
{
	if (!module->parsed && (module->image || module->fd >= 0)) {
		module->parsed = true;
		parse(module);
	}
	return module->elf;
}

struct exports {
	Elf_Data *symbols, *hashes; /* NULL where the file has none */
	size_t strings;
};

static struct exports exports_of(struct module *module)
{
	struct exports exports = {};
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; module_elf(module) &&
				      (section = elf_nextscn(module->elf, section)) &&
				      gelf_getshdr(section, &header);) {
		if (header.sh_type == SHT_GNU_HASH)
			exports.hashes = elf_rawdata(section, NULL);
		if (header.sh_type == SHT_DYNSYM) {
			exports.symbols = elf_getdata(section, NULL);
			exports.strings = header.sh_link;
		}
	}
	return exports;
}

static uint32_t hash_table_word(const Elf_Data *table, uint64_t index)
{
	uint32_t word = 0;

	if (index < table->d_size / sizeof(word))
		memcpy(&word, (char *)table->d_buf + index * sizeof(word), sizeof(word));
	return word;
}

/*
 * .gnu.hash has a header of four words, a Bloom filter, the first symbol of each bucket, and a hash
 * for each symbol, which is odd for the last of a bucket. Gives the range that a name can be in.
 */
static void find_bucket(const Elf_Data *table, const char *name, uint32_t *first_ret,
			uint32_t *end_ret)
{
	uint64_t bucket_count = hash_table_word(table, 0), first_hashed = hash_table_word(table, 1);
	uint64_t buckets = 4 + 2ULL * hash_table_word(table, 2);

	*first_ret = *end_ret =
		bucket_count ? hash_table_word(table, buckets + elf_gnu_hash(name) % bucket_count)
			     : 0;
	for (uint32_t hash = 2; *first_ret && hash && !(hash & 1); ++*end_ret)
		hash = hash_table_word(table, buckets + bucket_count + *end_ret - first_hashed);
}

uint64_t module_export(struct module *module, const char *name)
{
	struct exports exports = exports_of(module);
	uint32_t first = 0, end = INT32_MAX;
	GElf_Sym symbol;

	if (exports.hashes)
		find_bucket(exports.hashes, name, &first, &end);
	for (uint32_t i = first; i < end && gelf_getsym(exports.symbols, (int)i, &symbol); i++)
		if (symbol.st_shndx != SHN_UNDEF &&
		    !strcmp(elf_strptr(module->elf, exports.strings, symbol.st_name) ?: "", name))
			return symbol.st_value;
	return 0;
}

void module_list_variables(struct module *module,
			   void take(void *context, const char *name, uint64_t address),
			   void *context)
{
	struct exports exports = exports_of(module);
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(exports.symbols, i, &symbol); i++)
		if (symbol.st_shndx != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) == STT_OBJECT)
			take(context,
			     elf_strptr(module->elf, exports.strings, symbol.st_name) ?: "",
			     symbol.st_value);
}

size_t module_read_code(struct module *module, uint64_t address, void *bytes_ret, size_t size)
{
	list_for_each(segment, &module->segments) {
		uint64_t distance = address - segment->p_vaddr;

		if (segment->p_flags & PF_X && distance < segment->p_filesz)
			return module_read(module, segment->p_offset + distance, bytes_ret,
					   MIN(size, segment->p_filesz - distance));
	}
	return 0;
}

bool module_address_of_offset(struct module *module, uint64_t offset, uint64_t *address_ret)
{
	if (!module_elf(module))
		return false;
	list_for_each(segment, &module->segments) {
		if (offset - segment->p_offset < segment->p_filesz) {
			*address_ret = offset - segment->p_offset + segment->p_vaddr;
			return true;
		}
	}
	return false;
}

bool module_address_of_page(struct module *module, uint64_t offset, uint64_t *address_ret)
{
	if (!module_elf(module))
		return false;
	list_for_each(segment, &module->segments) {
		if (segment->p_flags & PF_X && offset + getpagesize() > segment->p_offset &&
		    offset < segment->p_offset + segment->p_filesz) {
			*address_ret = offset - segment->p_offset + segment->p_vaddr;
			return true;
		}
	}
	return false;
}

static Dwarf_CFI *debug_frame(struct module *module)
{
	/* Go's tables mark neither where a stack begins nor where it switches. */
	if (!module->debug_frame_tried && module->opened.st_size <= MAX_DEBUG_FRAME_FILE_BYTES &&
	    elf_section_named(module->elf, ".debug_frame") && runtime_of(module) != &go_runtime &&
	    module_unchanged(module))
		module->dwarf = dwarf_begin_elf(module->elf, DWARF_C_READ, NULL);
	module->debug_frame_tried = true;
	return dwarf_getcfi(module->dwarf);
}

Dwarf_Frame *module_frame(struct module *module, uint64_t address)
{
	Dwarf_Frame *frame;

	if (module_elf(module) && (!dwarf_cfi_addrframe(module->eh_frame, address, &frame) ||
				   !dwarf_cfi_addrframe(debug_frame(module), address, &frame)))
		return frame;
	return NULL;
}

uint64_t module_function_start(struct module *module, uint64_t address)
{
	/* The one layout that linkers write: this header, then sorted pairs of 32-bit offsets. */
	static const uint8_t expected[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					    DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	const size_t header_size = 12, pair_size = 8;
	AUTO_FREE Dwarf_Frame *frame = NULL;
	const Elf_Data *index = module_elf(module) ? module->function_index : NULL;

	if (!index || index->d_size < header_size ||
	    memcmp(index->d_buf, expected, sizeof(expected)) != 0 ||
	    dwarf_cfi_addrframe(module->eh_frame, address, &frame))
		return address;

	uint64_t start = address;

	for (size_t low = 0, high = (index->d_size - header_size) / pair_size; low < high;) {
		size_t middle = (low + high) / 2;
		int32_t offset;

		memcpy(&offset, (char *)index->d_buf + header_size + middle * pair_size,
		       sizeof(offset));
		if (module->function_index_address + offset <= address) {
			start = module->function_index_address + offset;
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return start;
}

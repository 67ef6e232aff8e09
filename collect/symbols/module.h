/*
 * An ELF file that a traced process has mapped. It is untrusted and may change under us, so it
 * is read, never mapped, and whatever is wrong with it only makes a lookup fail.
 */
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>
#include <sys/stat.h>

#include "collect/os/files.h"
#include "core/util/text.h"

struct runtime;
struct symbol_table;

struct module {
	char *path; /* as the process sees it */
	const char *name;
	int fd;	     /* -1 while the file could not be opened, and once it is copied */
	int root_fd; /* the process's root folder, borrowed, or -1 */
	struct stat opened;
	struct stat mapped; /* the inode number, size and time that the kernel saw, or zeros */
	char *image;	    /* the vdso, which has no file, or a copy of the file */

	bool parsed;
	Elf *elf;
	uint64_t entry;
	LIST(GElf_Phdr) segments;
	Dwarf_CFI *eh_frame;
	Elf_Data *function_index; /* .eh_frame_hdr */
	uint64_t function_index_address;
	bool debug_frame_tried;
	Dwarf *dwarf;
	struct symbol_table *symbols;

	bool runtime_is_known;
	const struct runtime *runtime;
};

struct module *module_new(const char *path) NEVER_NULL;
/* Every 64-bit process has the same vdso, so this copies our own. */
struct module *module_new_vdso(void) NEVER_NULL;
void module_free(struct module *module);

/* Takes ownership of `fd`. */
void module_attach(struct module *module, int fd, int root_fd);
/* Reads the whole file into memory, and closes it. Call it before module_elf(). */
bool module_copy_file(struct module *module);

/* Whether it is a file that we have not been able to open so far. */
static inline bool module_is_missing(const struct module *module)
{
	return module->path[0] == '/' && module->fd < 0 && !module->image;
}

/* Returns how many bytes of the file it could read. */
size_t module_read(const struct module *module, uint64_t offset, void *bytes_ret, size_t size);

/* Returns NULL unless the file is readable, still unchanged, and 64-bit ELF. */
Elf *module_elf(struct module *module);
bool module_unchanged(const struct module *module);
/* Whether `fd` is the module's file, as it was when it was opened. */
bool module_is_file(const struct module *module, int fd);

/* The address of an exported symbol, or 0. */
uint64_t module_export(struct module *module, const char *name);
/* Those that it exports. The names live as long as the module. */
void module_list_variables(struct module *module,
			   void take(void *context, const char *name, uint64_t address),
			   void *context);
/* Returns how many bytes of code it could read. */
size_t module_read_code(struct module *module, uint64_t address, void *bytes_ret, size_t size);
bool module_address_of_offset(struct module *module, uint64_t offset, uint64_t *address_ret);
/* The same for the start of a mapping of code, which may lie a little before its segment. */
bool module_address_of_page(struct module *module, uint64_t offset, uint64_t *address_ret);

/* The unwind information for an address, for the caller to free, or NULL. */
Dwarf_Frame *module_frame(struct module *module, uint64_t address);

/* The start of the function that holds an address, by the unwind tables, else the address. */
uint64_t module_function_start(struct module *module, uint64_t address);

/* Returns NULL for a file whose tables are implausibly large. */
Elf *elf_open_checked(int fd);
/* Takes ownership of an Elf, and returns it if it passes the same test. */
Elf *elf_if_plausible(Elf *elf);
Elf_Scn *elf_section_named(Elf *elf, const char *name);

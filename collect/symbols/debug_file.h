/* Finding the separate debug file of a module. */
#pragma once

#include "collect/symbols/module.h"

/* Looks by build id, then by debug link, under the process's root and ours. -1 if none fits. */
int debug_file_open(struct module *module);
/* The same for the file in which dwz puts what several debug files share. */
int debug_file_open_shared(const struct module *module, const char *path, struct slice build_id);
bool debug_file_fits(int fd, struct slice build_id);

/* MiniDebugInfo: an ELF file of symbols, packed into a section. Returns whether there is one. */
bool debug_data_unpack(Elf *elf, struct text *image_ret);

/* Empty if there is none. It is owned by the Elf. */
struct slice build_id_of(Elf *elf);

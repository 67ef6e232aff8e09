/* The files that traced processes map, each opened once. Only the code map uses this. */
#pragma once

#include "collect/unwind/code_map.h"
#include "collect/unwind/proc_maps.h"

/* By the id in code_map.module_of, or NULL. */
struct module *find_module(const struct code_map *map, uint64_t id);
struct module *vdso_module(struct code_map *map);
struct module *anonymous_module(struct code_map *map);
struct module *module_of_area(struct code_map *map, uint32_t pid, const struct area *area);

/* Returns the descriptor if it is of the file that the kernel saw. Else closes it, and returns -1.
 */
int if_same_file(int fd, const struct module *module);

/* Finding the separate debug file of a module. */
#pragma once

#include "collect/symbols/module.h"

/* Looks by build id, then by debug link, under the process's root and ours. -1 if none fits. */
int debug_file_open(struct module *module);

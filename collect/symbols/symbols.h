/* Function names, from a module's symbol tables and those of its debug file. */
#pragma once

#include "collect/symbols/module.h"

void symbol_table_free(struct symbol_table *table);

/* Adds the name of the function that holds an address, or else file+0x and the function's start. */
void add_function_name(struct text *text, struct module *module, uint64_t address);

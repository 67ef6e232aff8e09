/* The --rules option. */
#pragma once

#include "core/util/base.h"

/* Takes a file's path, or `generic`. */
bool choose_rules(const char *value, struct error *error);

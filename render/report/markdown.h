/* Marked text as Markdown that a tracker shows as it is, with no markup, link or mention. */
#pragma once

#include "core/util/text.h"

void add_markdown(struct text *out, const char *marked, bool in_table);

/* More lists of caveats, beside list_caveats(). */
#pragma once

#include "render/render.h"

/* The brief list without the warnings, which standard error has just shown. */
void list_closing_caveats(struct lines *lines, const struct analysis *analysis);

/* For a file that another tool reads: plain sentences, with no marks around names. */
void list_export_caveats(struct lines *lines_ret, const struct profile *profile);

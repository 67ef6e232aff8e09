/*
 * Masks what must not reach a ticket: the parts of a path that look like a token, an id or an
 * address become `*`, and a home folder becomes `~`. Masking twice changes nothing more.
 */
#pragma once

#include "core/util/text.h"

/* Each of these returns a copy, for the caller to free. */

/* For a file, or a socket's name. `homes` has any home folders outside the usual places. */
char *mask_path(const char *path, const struct lines *homes) NEVER_NULL;
/* Masks each word of a sentence that has a slash. */
char *mask_paths_in(const char *sentence, const struct lines *homes) NEVER_NULL;
/* For the name of a frame, in which a hash is part of the code's name and no secret. */
char *mask_homes_in(const char *name, const struct lines *homes) NEVER_NULL;

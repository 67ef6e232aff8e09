/* UTF-16. glibc's iconv() loads a module for it, which a static build or a small image lacks. */
#pragma once

#include "core/util/text.h"

/*
 * Moves whole characters from `wide` to `*to` as UTF-8, until the input or the room before `end`
 * runs out. Returns false if it stopped at a surrogate that has no partner.
 */
bool utf16_convert(struct slice *wide, bool is_big_endian, char **to, const char *end);

/* Telling a random token from a name that somebody chose. */
#pragma once

#include "core/util/text.h"

static inline bool is_token_separator(char character)
{
	return character == '-' || character == '_' || character == '+' || character == '=';
}

/* Adds letters, digits and separators, with `*` in the place of each token among them. */
void text_add_without_tokens(struct text *text, struct slice word);

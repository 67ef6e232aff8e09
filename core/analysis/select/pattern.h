/* The user's regular expressions, as Perl and the page's search write them. */
#pragma once

#include "core/profile/profile.h"

/* A zeroed set is empty, and matches nothing. */
struct patterns {
	LIST(struct pcre2_real_code_8 *) codes;
};

void patterns_free(struct patterns *patterns);
bool patterns_add(struct patterns *patterns, const char *expression, struct error *error);

/* Says for each name whether any pattern finds it, with or without its suffix. The caller frees. */
bool *patterns_match_names(const struct patterns *patterns, const struct profile *profile);

bool path_has_any(const struct path *names, const bool *chosen_names);

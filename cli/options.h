/* The one table of options, from which both the parser and the help are made. */
#pragma once

#include "cli/settings.h"

struct option_spec;

/* Returns false for a value that is no good. It may leave the error's text empty. */
typedef bool option_fn(struct settings *settings, const struct option_spec *option,
		       const char *value, struct error *error);

struct option_spec {
	enum option_group group;
	char letter; /* or 0 */
	const char *name;
	const char *value; /* its name in the help; NULL for a flag */
	const char *help;
	option_fn *apply;
	size_t field;	    /* an offset into the settings, for the options that only store */
	double least, most; /* for numbers */
};

extern const struct option_spec option_specs[];
extern const size_t option_count;

const char *group_title(enum option_group group);

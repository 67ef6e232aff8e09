/* The formats of results. */
#pragma once

#include "render/render.h"

struct format {
	const char *name;
	const char *endings;   /* patterns of the file names that pick it */
	const char *extension; /* for a file that we name ourselves */
	bool suits_terminal;
	bool needs_findings;
	/* Profiles can be large, so they are streamed. An OTF2 archive has neither of the two. */
	render_fn *render;
	void (*write)(const struct profile *profile, FILE *out);
	bool needs_timeline, is_packed;
};

/* Both return NULL if there is none. */
const struct format *format_named(const char *name);
const struct format *format_of_file(const char *path);

/* "svg, html, ..." */
void add_format_names(struct text *text);

/* The event files that are built in. */
#pragma once

struct preset {
	const char *name, *purpose, *metrics;
	const char *events; /* in the grammar of a file */
};

extern const struct preset presets[]; /* ends in a zeroed one */

/* NULL if there is none. */
const struct preset *preset_named(const char *name);

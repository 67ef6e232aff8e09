/* Where results go, and in which formats. All is checked before any work is done. */
#pragma once

#include "cli/destination.h"
#include "cli/settings.h"

struct output {
	const struct format *format;
	struct destination destination;
	const char *path; /* as it was given; only an archive needs it after opening */
	bool announce;	  /* we chose its name */
};

struct outputs {
	LIST(struct output) list; /* standard output last: its reader may go away */
	bool uses_stdout, needs_timeline;
	bool prints_summary; /* standard output is a terminal, and gets the text summary */
};

bool outputs_open(struct outputs *outputs, struct settings *settings, const char *default_format,
		  struct error *error);
void outputs_close(struct outputs *outputs);
#define AUTO_OUTPUTS CLEANUP(outputs_close)

/* Writes all that it can, and reports each that fails. Returns the exit status. */
int outputs_write(struct outputs *outputs, const struct analysis *analysis);

/* A name with the time in it, that no file has yet. */
char *fresh_file_name(const char *extension);

/* A file that appears under its name only once it is whole. */
#pragma once

#include "core/util/paths.h"

struct destination {
	char *path; /* NULL for standard output */
	struct resolved_path place;
	int fd;
	bool in_place;		  /* a pipe or a device, which cannot be replaced */
	bool is_packed;		  /* with gzip, as it is anyway if its name ends in .gz */
	char *draft_name;	  /* NULL while the draft has no name */
	const char *gzip_comment; /* or NULL */
};

/* Finds out at once whether the file can be written. "-" is standard output. */
bool destination_open(struct destination *destination_ret, const char *path, struct error *error);
/* Discards whatever was not committed. */
void destination_close(struct destination *destination);

typedef void content_fn(const void *content, FILE *out);

bool destination_commit(struct destination *destination, content_fn *write, const void *content,
			struct error *error);

/* A content_fn for a struct text. */
void write_text_content(const void *text, FILE *out);

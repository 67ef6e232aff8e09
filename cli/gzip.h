/* Writing gzip with a comment in its header, which zlib's gzopen() cannot do. */
#pragma once

#include "core/util/base.h"

/* Takes the descriptor over. The comment may be NULL, and must outlive the stream. */
FILE *gzip_open(int fd, const char *comment);

/* Empty if the file has none. */
void gzip_read_comment(int fd, char *comment_ret, size_t size);

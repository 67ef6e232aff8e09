/* What a terminal adds to text that is copied from it. */
#pragma once

#include "core/util/text.h"

/* Whether a semicolon stands between two frames, and not as in prose or a shell command. */
bool joins_frames(struct slice line);

/* Such as `$ sudo offcputime 5` or `root@db1:~# perf script`, or a Markdown fence. Takes a trimmed
 * line. */
bool is_prompt(struct slice line);

/* Drops the ^C that is echoed before a tracer's first line of results. */
static inline struct slice without_interrupt(struct slice line)
{
	return slice_starts(line, "^C") ? slice_between(line.at + 2, slice_end(line)) : line;
}

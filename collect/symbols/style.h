#pragma once

#include <stdbool.h>

/* What the name of a frame holds beyond its function. */
struct frame_style {
	bool inlined, lines;
	bool offsets;	 /* function+0x1f */
	bool full_paths; /* nothing is masked, here or in the names of files and sockets */
};

/* What the readers of the formats share. */
#pragma once

#include "core/formats/json.h"
#include "core/formats/read/read.h"
#include "core/formats/read/source.h"
#include "core/formats/read/terminal.h"

#define FOREIGN_TRACE \
	"a Chrome trace of another tool, which holds no waits; give a trace that offcpu-flame or hud wrote"

struct reader {
	struct profile *profile;
	struct source *source;
	const struct read_options *options;
	struct error *error;
	size_t bad_lines;
	struct lines warnings;
	bool has_recording;
};

/* The next line of a tool's text that is neither blank nor a shell's prompt. It is not trimmed. */
bool reader_next_line(struct reader *reader, struct slice *line_ret);
/* For a format that is parsed at once. `what` and `advice` go into the error if it is too large. */
bool reader_read_whole(struct reader *reader, struct text *text_ret, const char *what,
		       const char *advice);

/* For what is left out or uncertain. It is said now, and again in every output. */
void reader_warn(struct reader *reader, const char *format, ...) PRINTF(2);

/* Reports the current line as unreadable. Returns whether to go on. */
bool reader_skip_line(struct reader *reader, const char *format, ...) PRINTF(2);
/* Puts the file and the line before the error's text. Returns false. */
bool reader_locate_error(struct reader *reader);
bool reader_locate_error_at(struct reader *reader, size_t line);
bool reader_check_depth(struct reader *reader, size_t depth);

bool reader_add(struct reader *reader, enum side_index side, uint32_t node, struct decimal weight);
bool reader_add_path(struct reader *reader, const struct path *names_from_root,
		     struct decimal weight);

/* The recording that another tool's output stands for. All but the format may be NULL. */
struct recording describe_import(const char *format, const char *id, const char *unit,
				 const char *metric);
void reader_describe(struct reader *reader, struct recording owned);
bool reader_add_detail(struct reader *reader, enum side_index side, const json_t *object);

/* The name of a frame that another tool printed: demangled, with no offset and no parameters. */
uint32_t reader_symbol_name(struct reader *reader, struct slice symbol, const char *suffix);
/* Gives the kernel's suffix to the frames from `first` on. */
void reader_mark_kernel(struct reader *reader, struct path *names, size_t first);
bool has_scheduler_frame(const struct profile *profile, const struct path *names);

bool looks_like_bcc(struct slice line, bool *has_banner); /* keep the flag from line to line */
bool looks_like_bpftrace(struct slice line);
bool looks_like_perf(struct slice previous, struct slice line); /* both with their indentation */
bool looks_like_pprof(struct slice head);
bool looks_like_json(struct slice head);

bool read_folded(struct reader *reader);
bool read_bcc(struct reader *reader);
bool read_bpftrace(struct reader *reader);
bool read_perf(struct reader *reader);
bool read_pprof(struct reader *reader);
bool read_trace(struct reader *reader);
bool read_speedscope(struct reader *reader);
bool read_svg(struct reader *reader);
bool read_html(struct reader *reader);
/* The JSON that our own pictures and reports carry. */
bool read_embedded(struct reader *reader, struct slice json);

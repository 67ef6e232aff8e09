/* The kinds of line that `perf script` prints. */
#pragma once

#include "core/util/text.h"

/* comm [pid/]tid [[cpu]] [seconds:] [period] event: fields */
struct perf_header {
	struct slice comm, event, fields;
	uint32_t tid;
	uint64_t time_ns, period;
	bool has_tid, has_time, has_period;
};

bool perf_parse_header(struct slice line, struct perf_header *header_ret);
/* comm tid [period], as printed with neither the time nor the event. */
bool perf_parse_bare_header(struct slice line, struct perf_header *header_ret);

/* address symbol[+offset] (module). Returns what follows the address, or an empty slice. */
struct slice perf_frame_text(struct slice line);
void perf_split_frame(struct slice text, struct slice *symbol_ret, struct slice *module_ret);

/* file.c:12 or library[offset], which the field `srcline` adds after each frame. */
bool perf_is_source_line(struct slice line);

/* The value of `name=` among a tracepoint's fields. */
struct slice perf_field(struct slice fields, const char *name_and_sign);

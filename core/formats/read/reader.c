#include "core/formats/read/reader.h"

#include <stdarg.h>

#include "core/formats/details.h"
#include "core/profile/frame.h"
#include "core/profile/merge.h"

enum {
	MAX_LINE_WARNINGS = 10,
	MAX_WHOLE_BYTES = 256 << 20,
};

bool reader_next_line(struct reader *reader, struct slice *line_ret)
{
	while (source_next_line(reader->source, line_ret)) {
		*line_ret = without_interrupt(*line_ret);

		struct slice line = slice_trim(*line_ret);

		if (line.length && (line.at > line_ret->at || !is_prompt(line)))
			return true;
	}
	return false;
}

bool reader_read_whole(struct reader *reader, struct text *text_ret, const char *what,
		       const char *advice)
{
	for (struct slice block; source_next_block(reader->source, &block);) {
		text_add(text_ret, block.at, block.length);
		if (text_ret->length > MAX_WHOLE_BYTES)
			return fail(reader->error, "%s: %s may have %d MiB at most; %s",
				    source_name(reader->source), what, MAX_WHOLE_BYTES >> 20,
				    advice);
	}
	return true;
}

void reader_warn(struct reader *reader, const char *format, ...)
{
	size_t known = reader->warnings.count;
	char text[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);

	AUTO_FREE char *printable = printable_copy(text);

	lines_add_once(&reader->warnings, printable, MAX_RECORDING_WARNINGS);
	if (reader->warnings.count > known)
		note(reader->options->listener, NOTE_WARNING, "%s: %s", source_name(reader->source),
		     text);
}

bool reader_locate_error(struct reader *reader)
{
	return reader_locate_error_at(reader, source_line_number(reader->source));
}

bool reader_locate_error_at(struct reader *reader, size_t line)
{
	if (!line)
		return fail(reader->error, "%s: %s", source_name(reader->source),
			    reader->error->text);
	return fail(reader->error, "%s:%zu: %s", source_name(reader->source), line,
		    reader->error->text);
}

bool reader_skip_line(struct reader *reader, const char *format, ...)
{
	char cause[512];
	va_list arguments;

	if (++reader->bad_lines > MAX_LINE_WARNINGS)
		return true;
	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);
	if (reader->options->strict) {
		error_set(reader->error, ERROR_FAILED, "%s; fix the line, or leave --strict out",
			  cause);
		return reader_locate_error(reader);
	}
	note(reader->options->listener, NOTE_WARNING, "%s:%zu: %s; line skipped%s",
	     source_name(reader->source), source_line_number(reader->source), cause,
	     reader->bad_lines == MAX_LINE_WARNINGS ? ", and more are only counted" : "");
	return true;
}

bool reader_check_depth(struct reader *reader, size_t depth)
{
	if (depth <= MAX_STACK_DEPTH)
		return true;
	error_set(reader->error, ERROR_FAILED,
		  "a stack is more than %s frames deep, which is the limit; is this a profile?",
		  format_count(MAX_STACK_DEPTH).text);
	return reader_locate_error(reader);
}

bool reader_add(struct reader *reader, enum side_index side, uint32_t node, struct decimal weight)
{
	return profile_add(reader->profile, side, node, weight, reader->error) ||
	       reader_locate_error(reader);
}

bool reader_add_path(struct reader *reader, const struct path *names_from_root,
		     struct decimal weight)
{
	return reader_add(reader, AFTER, tree_add_path(&reader->profile->tree, names_from_root),
			  weight);
}

struct recording describe_import(const char *format, const char *id, const char *unit,
				 const char *metric)
{
	return (struct recording){ .id = copy_string(id ?: format),
				   .imported_from = copy_string(format),
				   .unit = unit ? printable_copy(unit) : NULL,
				   .metric = metric ? printable_copy(metric) : NULL };
}

void reader_describe(struct reader *reader, struct recording owned)
{
	reader->has_recording = true;
	details_add_recording(&reader->profile->sides[AFTER].details, owned);
}

bool reader_add_detail(struct reader *reader, enum side_index side, const json_t *object)
{
	if (!strcmp(json_string_at(object, "type") ?: "", "recording")) {
		const struct recording *known = details_recording(
			&reader->profile->sides[side].details, json_string_at(object, "id") ?: "");

		reader->has_recording |= side == AFTER;
		/* Merged recordings share their ids. */
		if (known && known->duration_ns && !starts_with(known->id ?: "", MERGED_ID) &&
		    known->start_ns == json_count_at(object, "start_ns") &&
		    !strcmp(known->metric ?: "", json_string_at(object, "metric") ?: ""))
			reader_warn(
				reader,
				"a recording was given twice, so its time counts twice and its length once");
	}
	return read_detail(reader->profile, side, object, reader->error) ||
	       reader_locate_error(reader);
}

/* +0x1f, as perf and bcc write it, or bpftrace's +31. */
static struct slice without_offset(struct slice symbol)
{
	const char *plus = symbol.length ? memrchr(symbol.at, '+', symbol.length) : NULL;

	if (!plus || plus == symbol.at)
		return symbol;

	struct slice offset = slice_between(plus + 1, slice_end(symbol));
	uint64_t number;

	if (slice_to_number(offset, &number) ||
	    (slice_starts(offset, "0x") &&
	     slice_is_hex(slice_between(offset.at + 2, slice_end(offset)))))
		return slice_between(symbol.at, plus);
	return symbol;
}

static struct slice without_parameters(struct slice symbol)
{
	struct slice call = symbol;
	size_t depth = 0;

	if (slice_ends(call, ") const"))
		call.length -= strlen(" const");
	if (!slice_ends(call, ")"))
		return symbol;
	do {
		call.length--;
		depth += call.at[call.length] == ')';
		depth -= call.at[call.length] == '(';
	} while (depth && call.length);
	if (depth || !call.length || slice_ends(call, "operator") || slice_ends(call, ".") ||
	    slice_ends(call, " "))
		return symbol;
	return call;
}

uint32_t reader_symbol_name(struct reader *reader, struct slice symbol, const char *suffix)
{
	AUTO_TEXT struct text name = {};

	add_demangled(&name, without_parameters(without_offset(symbol)));
	text_add_string(&name, suffix);
	return profile_name(reader->profile, (struct slice){ name.at, name.length });
}

void reader_mark_kernel(struct reader *reader, struct path *names, size_t first)
{
	for (size_t i = first; i < names->count; i++) {
		AUTO_FREE char *marked = format_string(
			"%s" SUFFIX_KERNEL, profile_true_name(reader->profile, names->at[i]));

		names->at[i] = profile_name(reader->profile, slice_of(marked));
	}
}

bool has_scheduler_frame(const struct profile *profile, const struct path *names)
{
	list_for_each(name, names)
		if (slice_matches(names_slice(&profile->names, *name),
				  "schedule __schedule finish_task_switch*"))
			return true;
	return false;
}

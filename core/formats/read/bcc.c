/*
 * The text of offcputime, offwaketime and wakeuptime, from bcc or libbpf-tools. A record is its
 * folded line backwards, an item to a line, and then its total.
 */
#include "core/formats/read/reader.h"
#include "core/profile/frame.h"

struct bcc_record {
	struct path names; /* as printed: from the leaf */
	size_t delimiter;  /* the number of names before it, or 0 */
	bool has_thread, has_waker;
};

/* `-    comm (tid)`, or `target:  comm tid` and the like. */
static bool parse_thread(struct slice line, struct slice *comm_ret)
{
	struct slice label = slice_take_word(&line), comm = line, id = slice_take_last_word(&comm);
	uint64_t number;

	if (slice_is(label, "-")) {
		*comm_ret = slice_trim(comm);
		return slice_starts(id, "(") && slice_ends(id, ")") &&
		       slice_to_number((struct slice){ id.at + 1, id.length - 2 }, &number);
	}
	*comm_ret = slice_trim(slice_to_number(id, &number) ? comm : line);
	return slice_matches(label, "waker: target:");
}

static bool is_chatter(struct slice line)
{
	return slice_starts(line, "Tracing ") ||
	       slice_matches(line, "Detaching... WARNING:* ^C libbpf:*");
}

bool looks_like_bcc(struct slice line)
{
	struct slice comm;

	return parse_thread(line, &comm) || slice_starts(line, "Tracing off-CPU time") ||
	       slice_starts(line, "Tracing blocked time");
}

/* With -v, `#3 0xaddress symbol+0x1f (file)`; from wakeuptime, `address symbol+0x1f`. */
static struct slice frame_symbol(struct slice line)
{
	struct slice rest = line, word = slice_take_word(&rest);

	if (word.at[0] == '#' && rest.length) {
		slice_take_word(&rest);

		struct slice symbol = rest;

		if (slice_starts(slice_take_last_word(&symbol), "("))
			rest = symbol;
		return slice_trim(rest).length ? slice_trim(rest) : slice_of(FRAME_UNKNOWN);
	}
	return rest.length && word.length == 16 && slice_is_hex(word) ? slice_trim(rest) : line;
}

static void add_item(struct reader *reader, struct bcc_record *record, struct slice line)
{
	struct slice comm, rest = line;
	uint32_t name;

	if (parse_thread(line, &comm)) {
		record->has_thread = true;
		record->has_waker |= line.at[0] != '-';
		name = profile_name(reader->profile, comm.length ? comm : slice_of(FRAME_UNKNOWN));
	} else if (slice_is(slice_take_word(&rest), "--")) {
		record->delimiter = record->names.count;
		name = record->has_waker ? profile_name(reader->profile, slice_of("--")) : 0;
	} else {
		name = reader_symbol_name(reader, frame_symbol(line), "");
	}
	if (name)
		list_add(&record->names, name);
}

static bool end_record(struct reader *reader, struct bcc_record *record, struct decimal total)
{
	struct path *names = &record->names;
	size_t kernel_start = record->delimiter ? names->count - record->delimiter : 1;

	path_reverse(names, 0);
	while (!record->delimiter && kernel_start < names->count &&
	       !frame_is_kernel_entry(
		       names_slice(&reader->profile->names, names->at[kernel_start])))
		kernel_start++;
	if (!record->has_waker)
		reader_mark_kernel(reader, names, kernel_start);
	return reader_add_path(reader, names, total);
}

static bool read_line(struct reader *reader, struct bcc_record *record, struct slice line)
{
	struct decimal total;
	enum decimal_status status = decimal_parse(line, &total);

	if (status == DECIMAL_INVALID && (!record->has_thread || record->has_waker)) {
		add_item(reader, record, line);
		return reader_check_depth(reader, record->names.count);
	}

	bool go_on = record->has_thread && status == DECIMAL_OK
			     ? end_record(reader, record, total)
			     : reader_skip_line(
				       reader,
				       "a stack must end in a thread and its total, not in '%.*s'",
				       SLICE_ARGUMENT(line));

	*record = (struct bcc_record){ .names = record->names };
	record->names.count = 0;
	return go_on;
}

bool read_bcc(struct reader *reader)
{
	AUTO_FREE struct bcc_record record = {};

	for (struct slice line; source_next_line(reader->source, &line);) {
		line = slice_trim(line);
		if (!line.length ||
		    (!record.names.count && (is_chatter(line) || slice_starts(line, "# "))))
			continue;
		if (!read_line(reader, &record, line))
			return false;
	}
	details_add_recording(&reader->profile->sides[AFTER].details,
			      describe_import("bcc", NULL, "us", METRIC_OFF_CPU));
	return !record.names.count || reader_skip_line(reader, "the file ends within a stack");
}

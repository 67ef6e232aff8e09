/*
 * The text of offcputime, offwaketime, wakeuptime and profile, from bcc or libbpf-tools. A record
 * is its folded line backwards, an item to a line, and then its total:
 *
 *	Tracing off-CPU time (us) of PID 7 by user + kernel stack for 5 secs.
 *	    schedule
 *	    read
 *	    -                app (7)
 *	        900
 *
 * Only the banner tells the unit. Items are indented, so what is not came from the terminal.
 */
#include "core/formats/read/reader.h"
#include "core/profile/frame.h"

static const struct banner {
	const char *start, *unit, *metric;
} banners[] = {
	{ "Tracing off-CPU time", "us", METRIC_OFF_CPU },
	{ "Tracing blocked time", "us", METRIC_OFF_CPU },
	{ "Sampling at ", "samples", "cpu" },
	{ "Sampling every ", "samples", "cpu" },
};

struct bcc_record {
	struct path names; /* as printed: from the leaf */
	size_t delimiter;  /* the number of names before it, or 0 */
	bool has_thread, has_waker;
};

struct bcc {
	struct bcc_record record;
	struct reader *reader;
	const struct banner *banner;
	bool is_indented;
	double total, waiting; /* all the weight, and that of stacks in the scheduler */
};

static const struct banner *find_banner(struct slice line)
{
	for (size_t i = 0; i < ARRAY_SIZE(banners); i++)
		if (slice_starts(line, banners[i].start))
			return &banners[i];
	return NULL;
}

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

/* A banner alone is not enough, since folded lines may follow it. */
bool looks_like_bcc(struct slice line, bool *has_banner)
{
	struct slice comm;
	uint64_t total;

	*has_banner |= find_banner(line) && slice_find(line, " stack");
	return parse_thread(line, &comm) || (*has_banner && slice_to_number(line, &total));
}

/* An editor or a chat program may have taken the indentation away. */
static bool has_indentation(struct slice head)
{
	struct decimal total;

	while (head.length) {
		struct slice line = slice_take_line(&head);

		if (decimal_parse(slice_trim(line), &total) == DECIMAL_OK && is_blank(line.at[0]))
			return true;
	}
	return false;
}

/* Some versions print a name as b'name'. */
static struct slice unquoted(struct slice name)
{
	if (name.length > 3 && slice_starts(name, "b'") && slice_ends(name, "'"))
		return slice_between(name.at + 2, slice_end(name) - 1);
	return name;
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
		name = profile_name(reader->profile,
				    comm.length ? unquoted(comm) : slice_of(FRAME_UNKNOWN));
	} else if (slice_is(slice_take_word(&rest), "--") ||
		   (line.at[0] == '-' && slice_is(slice_trim(rest), "-"))) {
		record->delimiter = record->names.count;
		name = record->has_waker ? profile_name(reader->profile, slice_of(FRAME_WAKER_MARK))
					 : 0;
	} else {
		name = reader_symbol_name(reader, unquoted(frame_symbol(line)), "");
	}
	if (name)
		list_add(&record->names, name);
}

static bool end_record(struct bcc *bcc, struct decimal total)
{
	struct reader *reader = bcc->reader;
	struct bcc_record *record = &bcc->record;
	struct path *names = &record->names;
	size_t kernel_start = record->delimiter ? names->count - record->delimiter : 1;

	bcc->total += (double)total.digits;
	if (record->has_waker || has_scheduler_frame(reader->profile, names))
		bcc->waiting += (double)total.digits;
	path_reverse(names, 0);
	while (!record->delimiter && kernel_start < names->count &&
	       !frame_is_kernel_entry(
		       names_slice(&reader->profile->names, names->at[kernel_start])))
		kernel_start++;
	if (!record->has_waker)
		reader_mark_kernel(reader, names, kernel_start);
	return reader_add_path(reader, names, total);
}

static void clear_record(struct bcc_record *record)
{
	*record = (struct bcc_record){ .names = record->names };
	record->names.count = 0;
}

static bool read_item(struct bcc *bcc, struct slice line)
{
	struct bcc_record *record = &bcc->record;
	struct decimal total;
	enum decimal_status status = decimal_parse(line, &total);

	if (status == DECIMAL_INVALID && (!record->has_thread || record->has_waker)) {
		add_item(bcc->reader, record, line);
		return reader_check_depth(bcc->reader, record->names.count);
	}

	/* Early versions print the thread's name like one more frame. */
	bool is_whole = record->has_thread || (bcc->banner && record->names.count);
	bool go_on = is_whole && status == DECIMAL_OK
			     ? end_record(bcc, total)
			     : reader_skip_line(
				       bcc->reader,
				       "a stack must end in a thread and its total, not in '%.*s'",
				       SLICE_ARGUMENT(line));

	clear_record(record);
	return go_on;
}

static bool read_banner(struct bcc *bcc, const struct banner *banner)
{
	struct reader *reader = bcc->reader;

	if (bcc->total > 0 && bcc->banner && strcmp(banner->unit, bcc->banner->unit) != 0) {
		error_set(reader->error, ERROR_FAILED,
			  "a run in %s follows one in %s; draw them apart", banner->unit,
			  bcc->banner->unit);
		return reader_locate_error(reader);
	}
	if (bcc->total > 0)
		reader_warn(reader, "the input holds several runs of the tool, which are summed");
	bcc->banner = banner;
	clear_record(&bcc->record);
	return true;
}

static bool is_message(struct slice line)
{
	return slice_starts(line, "Tracing ") || slice_starts(line, "# ") ||
	       slice_matches(line, "Detaching... WARNING:* libbpf:* [...*");
}

static bool read_line(struct bcc *bcc, struct slice indented)
{
	struct slice line = slice_trim(indented);
	bool was_within_record = bcc->record.names.count;

	if (find_banner(line))
		return read_banner(bcc, find_banner(line));
	if (is_message(line))
		return true;
	/* A copy often starts at the first letter. */
	if (!bcc->is_indented || is_blank(indented.at[0]) ||
	    (source_line_number(bcc->reader->source) == 1 && !slice_find(line, " ")))
		return read_item(bcc, line);
	clear_record(&bcc->record);
	return !(was_within_record || joins_frames(line)) ||
	       reader_skip_line(bcc->reader, "'%.*s' is not indented, as the lines of a stack are",
				SLICE_ARGUMENT(line));
}

static void describe(struct bcc *bcc)
{
	const struct banner *banner = bcc->banner
					      ?: bcc->waiting >= bcc->total / 2 ? banners
										: NULL;

	if (!banner)
		reader_warn(
			bcc->reader,
			"the tool's first line is missing, so the weights may be microseconds or samples; --countname sets the unit");
	reader_describe(bcc->reader, describe_import("bcc", NULL, banner ? banner->unit : NULL,
						     banner ? banner->metric : NULL));
}

bool read_bcc(struct reader *reader)
{
	AUTO_FREE struct bcc bcc = { .reader = reader,
				     .is_indented = has_indentation(source_head(reader->source)) };

	for (struct slice line; reader_next_line(reader, &line);)
		if (!read_line(&bcc, line))
			return false;
	describe(&bcc);
	return !bcc.record.names.count || reader_skip_line(reader, "the file ends within a stack");
}

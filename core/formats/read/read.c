#include "core/formats/read/read.h"

#include "core/formats/details.h"
#include "core/formats/read/reader.h"
#include "core/profile/metrics.h"

enum {
	LINES_TO_GUESS_BY = 2000,
};

const char *const input_format_names[INPUT_COUNT] = { "auto", "folded", "diff", "bcc",	 "bpftrace",
						      "perf", "svg",	"html", "pprof", "trace" };

static const char *binary_kind(struct slice head)
{
	static const char *const kinds[][2] = {
		{ "PERFILE*",
		  "a binary perf.data file; convert it first, with `perf script -i FILE | offcpu-flame render`" },
		{ "\x89PNG*",
		  "a PNG picture, which carries no profile; give the SVG or the folded file" },
		{ "%PDF-*",
		  "a PDF file, which carries no profile; give the SVG or the folded file" },
		{ "\177ELF*", "a program; to record it, run `offcpu-flame -- PROGRAM`" },
		{ "\x28\xb5\x2f\xfd* \3757zXZ* BZh91AY* PK\3\4*",
		  "packed with something other than gzip; unpack it first" },
	};
	size_t zeros = 0;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (slice_matches(head, kinds[i][0]))
			return kinds[i][1];
	for (size_t i = 0; i < MIN(head.length, 1024); i++)
		zeros += !head.at[i];
	return zeros > 16
		       ? "binary data; give folded stacks, a flame graph, or the text of bcc, bpftrace or perf script"
		       : NULL;
}

static enum input_format guess_format(struct slice head)
{
	size_t folded_lines = 0;
	bool first = true;

	if (looks_like_pprof(head))
		return INPUT_PPROF;
	if (looks_like_trace(head))
		return INPUT_TRACE;

	for (size_t i = 0; head.length && i < LINES_TO_GUESS_BY && folded_lines < 5; i++) {
		struct slice line = slice_trim(slice_take_line(&head)), rest = line;
		struct decimal weight;

		if (slice_starts(line, DETAIL_PREFIX))
			return INPUT_FOLDED;
		if (!line.length || line.at[0] == '#')
			continue;
		if (first && slice_matches(line, "<!DOCTYPE* <!doctype* <html* <?xml* <svg* <!--*"))
			return slice_matches(line, "<html*") || slice_find(line, " html")
				       ? INPUT_HTML
				       : INPUT_SVG;
		first = false;
		if (looks_like_bpftrace(line))
			return INPUT_BPFTRACE;
		if (looks_like_bcc(line))
			return INPUT_BCC;
		if (looks_like_perf(line))
			return INPUT_PERF;
		if (decimal_parse(slice_take_last_word(&rest), &weight) == DECIMAL_OK &&
		    rest.length)
			folded_lines++;
	}
	return INPUT_FOLDED;
}

static bool check_units(const struct profile *profile, const char *name, struct error *error)
{
	const char *first = NULL;

	list_for_each(recording, &profile->sides[AFTER].details.recordings) {
		const char *unit = recording->unit;

		if (unit && first && strcmp(unit, first) != 0)
			return fail(
				error,
				"%s: its unit is %s, which cannot be added to %s; draw them apart",
				name, unit, first);
		first = unit ?: first;
	}
	if (profile->metrics.count && profile->sides[AFTER].details.recordings.count &&
	    metric_find(profile,
			list_last(&profile->sides[AFTER].details.recordings)->metric ?: ""))
		return fail(
			error,
			"%s: its plain lines are of another metric than those before it; convert it first, with render --metric",
			name);
	return true;
}

static bool read_format(struct reader *reader)
{
	static bool (*const readers[INPUT_COUNT])(struct reader *) = {
		[INPUT_FOLDED] = read_folded, [INPUT_TWO_COUNT] = read_folded,
		[INPUT_BCC] = read_bcc,	      [INPUT_BPFTRACE] = read_bpftrace,
		[INPUT_PERF] = read_perf,     [INPUT_SVG] = read_svg,
		[INPUT_HTML] = read_html,     [INPUT_PPROF] = read_pprof,
		[INPUT_TRACE] = read_trace,
	};
	struct slice head = source_head(reader->source);
	const char *name = source_name(reader->source);
	enum input_format format = reader->options->format ?: guess_format(head);
	const char *kind = format == INPUT_PPROF ? NULL : binary_kind(head);

	if (kind)
		return fail(reader->error, "%s: this is %s", name, kind);

	note(reader->options->listener, NOTE_DEBUG, "%s: read as %s", name,
	     input_format_names[format]);

	bool read = readers[format](reader);

	/* A fault in the source explains whatever the reader made of it. */
	if (!source_finish(reader->source, reader->error) || !read)
		return false;
	if (reader->bad_lines > 1)
		note(reader->options->listener, NOTE_WARNING, "%s: %s skipped in all", name,
		     format_counted(reader->bad_lines, "line").text);
	return check_units(reader->profile, name, reader->error);
}

bool read_profile(struct profile *profile, int fd, const char *name,
		  const struct read_options *options, struct error *error)
{
	struct reader reader = { .profile = profile, .options = options, .error = error };
	uint64_t total = profile->sides[AFTER].total;
	uint64_t total_before = profile->sides[BEFORE].total;
	bool was_comparison = profile->is_comparison;

	reader.source = source_open(fd, name, error);
	profile->is_comparison = false;

	bool read = reader.source && read_format(&reader);

	source_free(reader.source);
	if (read && (total || total_before) && was_comparison != profile->is_comparison)
		return fail(
			error,
			"%s: a comparison cannot be added to a plain profile; draw them apart, or use --input folded",
			name);
	return read;
}

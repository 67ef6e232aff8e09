#include "core/formats/read/source.h"

#include <errno.h>
#include <iconv.h>
#include <unistd.h>
#include <zlib.h>

enum {
	BLOCK_BYTES = 64 << 10,
	HEAD_BYTES = 256 << 10,
	/* Real profiles pack 10 to 100 times. Only past this size does a higher ratio matter. */
	UNQUESTIONED_BYTES = 256 << 20,
	MAX_PACKING_RATIO = 400,
};

static const uint64_t max_unpacked_bytes = 64ULL << 30;

struct buffer {
	char *bytes;
	size_t start, end, capacity;
};

/* Bytes pass from the file through `packed` if gzipped, and `wide` if UTF-16, into `text`. */
struct source {
	int fd;
	const char *name;
	struct buffer packed, wide, text;
	bool gzipped, within_member;
	z_stream gzip;
	uint64_t packed_bytes, unpacked_bytes;
	bool utf16;
	iconv_t converter;
	char line_end;
	size_t line_number;
	bool ended, failed;
	struct error error;
};

#define source_fail(source, format, ...) \
	((source)->failed = true,        \
	 (size_t)fail(&(source)->error, "%s: " format, (source)->name, ##__VA_ARGS__))

static struct slice unread(const struct buffer *buffer)
{
	return (struct slice){ (buffer->bytes ?: "") + buffer->start, buffer->end - buffer->start };
}

/* Leaves room for at least a block after the unread bytes. */
static void make_room(struct buffer *buffer)
{
	if (buffer->start)
		memmove(buffer->bytes, buffer->bytes + buffer->start, buffer->end - buffer->start);
	buffer->end -= buffer->start;
	buffer->start = 0;
	if (buffer->capacity - buffer->end < BLOCK_BYTES) {
		buffer->capacity = buffer->end * 2 + 2 * (size_t)BLOCK_BYTES;
		buffer->bytes = reallocate(buffer->bytes, buffer->capacity, 1);
	}
}

/* Each fill_ function returns the number of bytes that it added: 0 at the end or on a fault. */
static size_t fill_from_file(struct source *source, struct buffer *into)
{
	ssize_t size;

	make_room(into);
	while ((size = read(source->fd, into->bytes + into->end, BLOCK_BYTES)) < 0)
		if (errno != EINTR)
			return source_fail(source, "cannot read it: %s", strerror(errno));
	into->end += size;
	source->packed_bytes += size;
	return size;
}

static size_t fill_unpacked(struct source *source, struct buffer *into)
{
	struct buffer *packed = &source->packed;
	z_stream *gzip = &source->gzip;

	if (!source->gzipped)
		return fill_from_file(source, into);
	make_room(into);
	gzip->next_out = (Bytef *)into->bytes + into->end;
	gzip->avail_out = BLOCK_BYTES;
	while (gzip->avail_out == BLOCK_BYTES) {
		bool starved = packed->start == packed->end && !fill_from_file(source, packed);

		if (starved && (source->failed || !source->within_member))
			return 0;
		gzip->next_in = (Bytef *)packed->bytes + packed->start;
		gzip->avail_in = packed->end - packed->start;

		int result = inflate(gzip, Z_NO_FLUSH);

		packed->start = packed->end - gzip->avail_in;
		source->within_member = result != Z_STREAM_END;
		if (result == Z_STREAM_END)
			inflateReset(gzip);
		else if (result != Z_OK)
			return source_fail(
				source,
				"this gzip file is %s; copy it again, or save what is left with `zcat FILE > part`",
				starved ? "cut short (truncated)" : "damaged");
	}

	size_t size = BLOCK_BYTES - gzip->avail_out;

	into->end += size;
	source->unpacked_bytes += size;
	if (source->unpacked_bytes > max_unpacked_bytes ||
	    (source->unpacked_bytes > UNQUESTIONED_BYTES &&
	     source->unpacked_bytes / MAX_PACKING_RATIO >
		     source->packed_bytes - unread(packed).length))
		return source_fail(
			source,
			"it unpacks to over 64 GiB or over %d times its size, which is the limit; if it is genuine, pipe it through zcat",
			MAX_PACKING_RATIO);
	return size;
}

static size_t fill_text(struct source *source)
{
	struct buffer *wide = &source->wide, *text = &source->text;

	if (!source->utf16)
		return fill_unpacked(source, text);
	make_room(text);
	for (;;) {
		char *from = wide->bytes + wide->start, *to = text->bytes + text->end;
		size_t left = wide->end - wide->start, room = BLOCK_BYTES;
		bool invalid = iconv(source->converter, &from, &left, &to, &room) == (size_t)-1 &&
			       errno == EILSEQ;

		wide->start = wide->end - left;
		text->end += BLOCK_BYTES - room;
		if (room < BLOCK_BYTES)
			return BLOCK_BYTES - room;
		if (!invalid && fill_unpacked(source, wide))
			continue;
		if (left && !source->failed)
			return source_fail(source,
					   "it starts as UTF-16 but is not; save it as UTF-8");
		return 0;
	}
}

static bool fill(struct source *source)
{
	source->ended = source->ended || !fill_text(source);
	return !source->ended;
}

static void fill_head(struct source *source)
{
	while (unread(&source->text).length < HEAD_BYTES && fill(source))
		;
}

/* Moves what was read so far to an earlier stage, and reads the head again through it. */
static void restart_through(struct source *source, struct buffer *stage)
{
	*stage = source->text;
	source->text = (struct buffer){};
	source->ended = false;
	fill_head(source);
}

static const char *utf16_encoding(struct slice head)
{
	if (head.length < 4)
		return NULL;
	if (slice_starts(head, "\xff\xfe") ||
	    (head.at[0] && !head.at[1] && head.at[2] && !head.at[3]))
		return "UTF-16LE";
	if (slice_starts(head, "\xfe\xff") ||
	    (!head.at[0] && head.at[1] && !head.at[2] && head.at[3]))
		return "UTF-16BE";
	return NULL;
}

struct source *source_open(int fd, const char *name, struct error *error)
{
	struct source *source = allocate(1, sizeof(*source));

	source->fd = fd;
	source->name = name;
	fill_head(source);
	if (!source->failed && slice_starts(unread(&source->text), "\x1f\x8b")) {
		if (inflateInit2(&source->gzip, MAX_WBITS + 16) != Z_OK)
			out_of_memory();
		source->gzipped = true;
		restart_through(source, &source->packed);
	}

	const char *encoding = source->failed ? NULL : utf16_encoding(unread(&source->text));

	if (encoding && (source->converter = iconv_open("UTF-8", encoding)) != (iconv_t)-1) {
		source->utf16 = true;
		restart_through(source, &source->wide);
	}
	if (!source_finish(source, error)) {
		source_free(source);
		return NULL;
	}
	if (slice_starts(unread(&source->text), "\xef\xbb\xbf"))
		source->text.start += 3;

	struct slice head = unread(&source->text);

	source->line_end = !slice_find(head, "\n") && slice_find(head, "\r") ? '\r' : '\n';
	return source;
}

void source_free(struct source *source)
{
	if (!source)
		return;
	if (source->gzipped)
		inflateEnd(&source->gzip);
	if (source->utf16)
		iconv_close(source->converter);
	free(source->packed.bytes);
	free(source->wide.bytes);
	free(source->text.bytes);
	free(source);
}

struct slice source_head(const struct source *source)
{
	return unread(&source->text);
}

bool source_next_line(struct source *source, struct slice *line_ret)
{
	struct slice rest = unread(&source->text);
	const char *end = memchr(rest.at, source->line_end, rest.length);

	while (!end) {
		size_t searched = rest.length;

		if (searched > MAX_LINE_BYTES)
			return source_fail(
				source,
				"line %zu is longer than %d MiB, which is the limit; is this a profile?",
				source->line_number + 1, MAX_LINE_BYTES >> 20);

		bool more = fill(source);

		rest = unread(&source->text);
		if (!more && (source->failed || !rest.length))
			return false;
		end = more ? memchr(rest.at + searched, source->line_end, rest.length - searched)
			   : slice_end(rest);
	}
	*line_ret = slice_between(rest.at, end);
	source->text.start += MIN(line_ret->length + 1, rest.length);
	source->line_number++;
	/* Files joined with cat keep each one's byte order mark. */
	if (line_ret->length && line_ret->at[0] == '\xef' &&
	    slice_starts(*line_ret, "\xef\xbb\xbf"))
		*line_ret = slice_between(line_ret->at + 3, end);
	return true;
}

bool source_next_block(struct source *source, struct slice *block_ret)
{
	if (!unread(&source->text).length && !fill(source))
		return false;
	*block_ret = unread(&source->text);
	source->text.start = source->text.end;
	return true;
}

bool source_finish(const struct source *source, struct error *error)
{
	if (source->failed)
		*error = source->error;
	return !source->failed;
}

const char *source_name(const struct source *source)
{
	return source->name;
}

size_t source_line_number(const struct source *source)
{
	return source->line_number;
}

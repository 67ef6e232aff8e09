#include "cli/gzip.h"

#include <unistd.h>
#include <zlib.h>

enum {
	GZIP_WINDOW_BITS = MAX_WBITS + 16,
	DEFAULT_MEMORY_LEVEL = 8,
	MADE_ON_UNIX = 3,
};

struct gzip {
	z_stream stream;
	gz_header header;
	FILE *file;
};

static bool compress_pending(struct gzip *gzip, int flush)
{
	Bytef block[1 << 16];

	do {
		gzip->stream.next_out = block;
		gzip->stream.avail_out = sizeof(block);
		deflate(&gzip->stream, flush);
		fwrite(block, 1, sizeof(block) - gzip->stream.avail_out, gzip->file);
	} while (!gzip->stream.avail_out);
	gzip->stream.next_out = NULL;
	return !ferror(gzip->file);
}

static ssize_t write_gzip(void *cookie, const char *bytes, size_t size)
{
	struct gzip *gzip = cookie;

	for (size_t done = 0, part; done < size; done += part) {
		part = MIN(size - done, 1U << 30);
		gzip->stream.next_in = (Bytef *)bytes + done;
		gzip->stream.avail_in = part;
		if (!compress_pending(gzip, Z_NO_FLUSH))
			return 0;
	}
	return (ssize_t)size;
}

static int close_gzip(void *cookie)
{
	AUTO_FREE struct gzip *gzip = cookie;
	bool written = compress_pending(gzip, Z_FINISH);

	deflateEnd(&gzip->stream);
	return !fclose(gzip->file) && written ? 0 : EOF;
}

FILE *gzip_open(int fd, const char *comment)
{
	struct gzip *gzip = allocate(1, sizeof(*gzip));

	gzip->file = must_have(fdopen(fd, "w"));
	gzip->header = (gz_header){ .os = MADE_ON_UNIX, .comment = (Bytef *)comment };
	if (deflateInit2(&gzip->stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
			 DEFAULT_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		out_of_memory();
	deflateSetHeader(&gzip->stream, &gzip->header);
	return fopencookie(gzip, "w",
			   (cookie_io_functions_t){ .write = write_gzip, .close = close_gzip });
}

void gzip_read_comment(int fd, char *comment_ret, size_t size)
{
	Bytef head[512], unused;
	ssize_t length = read(fd, head, sizeof(head));
	gz_header header = { .comment = (Bytef *)comment_ret, .comm_max = size - 1 };
	z_stream stream = { .next_in = head, .avail_in = MAX(length, 0), .next_out = &unused };

	memset(comment_ret, 0, size);
	if (inflateInit2(&stream, GZIP_WINDOW_BITS) != Z_OK)
		out_of_memory();
	inflateGetHeader(&stream, &header);
	inflate(&stream, Z_BLOCK);
	inflateEnd(&stream);
}

#include "collect/symbols/debug_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <lzma.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_FOLDER "/usr/lib/debug"

enum {
	MAX_UNPACKED_BYTES = 256 << 20,
};

static const off_t max_checksummed_bytes = 4LL << 30;

struct wanted {
	struct slice build_id;
	uint32_t checksum; /* decides only for a module without a build id */
};

struct slice build_id_of(Elf *elf)
{
	const void *bytes = NULL;
	ssize_t length = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;

	return (struct slice){ bytes, MAX(length, 0) };
}

static bool has_checksum(int fd, uint32_t checksum)
{
	unsigned char block[65536];
	uLong sum = crc32(0, NULL, 0);
	off_t offset = 0;

	for (ssize_t size;
	     offset < max_checksummed_bytes && (size = pread(fd, block, sizeof(block), offset)) > 0;
	     offset += size)
		sum = crc32(sum, block, size);
	return sum == checksum;
}

static bool fits(int fd, const struct wanted *wanted)
{
	if (!wanted->build_id.length)
		return has_checksum(fd, wanted->checksum);

	Elf *elf = elf_open_checked(fd);
	struct slice found = build_id_of(elf);
	bool same = found.length == wanted->build_id.length &&
		    !memcmp(found.at, wanted->build_id.at, found.length);

	elf_end(elf);
	return same;
}

static int try_path(const struct module *module, const struct wanted *wanted, char *owned_path)
{
	AUTO_FREE char *path = owned_path;
	AUTO_CLOSE int own_root = open("/", O_PATH | O_CLOEXEC);
	const int roots[] = { module->root_fd, own_root };

	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		int fd = open_regular_in(roots[i], path);

		if (fd >= 0 && fits(fd, wanted))
			return fd;
		close_indirect(&fd);
	}
	return -1;
}

static char *build_id_path(struct slice build_id)
{
	struct text path = {};

	text_add_string(&path, DEBUG_FOLDER "/.build-id/");
	for (size_t i = 0; i < build_id.length; i++)
		text_printf(&path, "%s%02x", i == 1 ? "/" : "", (unsigned char)build_id.at[i]);
	text_add_string(&path, ".debug");
	return text_take(&path);
}

int debug_file_open(struct module *module)
{
	static const char *const places[][2] = { { "", "" },
						 { "", ".debug/" },
						 { DEBUG_FOLDER, "" } };
	struct wanted wanted = { .build_id = build_id_of(module->elf) };
	int folder_length = (int)(module->name - module->path), fd = -1;

	if (wanted.build_id.length)
		fd = try_path(module, &wanted, build_id_path(wanted.build_id));

	const char *link = dwelf_elf_gnu_debuglink(module->elf, &wanted.checksum);

	if (!link || strchr(link, '/'))
		return fd;
	/* The link may repeat the module's own name, which means the file in another folder. */
	for (size_t i = !strcmp(link, module->name); fd < 0 && i < ARRAY_SIZE(places); i++)
		fd = try_path(module, &wanted,
			      format_string("%s%.*s%s%s", places[i][0], folder_length, module->path,
					    places[i][1], link));
	return fd;
}

int debug_file_open_shared(const struct module *module, const char *path, struct slice build_id)
{
	struct wanted wanted = { .build_id = build_id };
	int fd = try_path(module, &wanted, build_id_path(build_id));

	return fd >= 0 ? fd : try_path(module, &wanted, copy_string(path));
}

bool debug_data_unpack(Elf *elf, struct text *image_ret)
{
	Elf_Scn *section = elf_section_named(elf, ".gnu_debugdata");
	const Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	CLEANUP(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status =
		data ? lzma_stream_decoder(&stream, MAX_UNPACKED_BYTES, 0) : LZMA_DATA_ERROR;
	uint8_t block[65536];

	stream.next_in = data ? data->d_buf : NULL;
	stream.avail_in = data ? data->d_size : 0;
	while (status == LZMA_OK && image_ret->length < MAX_UNPACKED_BYTES) {
		stream.next_out = block;
		stream.avail_out = sizeof(block);
		status = lzma_code(&stream, LZMA_FINISH);
		text_add(image_ret, (const char *)block, sizeof(block) - stream.avail_out);
	}
	return status == LZMA_STREAM_END;
}

bool debug_file_fits(int fd, struct slice build_id)
{
	return fits(fd, &(struct wanted){ .build_id = build_id });
}

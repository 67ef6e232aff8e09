#include "cli/archive.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collect/os/files.h"
#include "render/export/export.h"

#define ANCHOR_ENDING ".otf2"

typedef bool visit_fn(int folder_fd, const char *name);

/* Follows no link. A folder that is not there passes. */
static bool visit_files(const char *folder, visit_fn *visit)
{
	int fd = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	bool passed = true;

	if (fd < 0)
		return errno == ENOENT;
	DIR *entries = must_have(fdopendir(fd));
	for (const struct dirent *entry; passed && (entry = readdir(entries));)
		passed = slice_matches(slice_of(entry->d_name), ". ..") || visit(fd, entry->d_name);
	closedir(entries);
	return passed;
}

static bool is_location_file(int folder_fd, const char *name)
{
	return slice_matches(slice_of(name + strspn(name, "0123456789")), ".evt .def");
}

static bool remove_location_file(int folder_fd, const char *name)
{
	return is_location_file(folder_fd, name) && !unlinkat(folder_fd, name, 0);
}

static bool give_away(int folder_fd, const char *name)
{
	AUTO_CLOSE int fd = openat(folder_fd, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	give_to_invoking_user(fd);
	return true;
}

static char *without_ending(const char *path)
{
	return must_have(strndup(path, strlen(path) - strlen(ANCHOR_ENDING)));
}

bool archive_check(const char *path, struct error *error)
{
	if (!ends_with(path, ANCHOR_ENDING) ||
	    slice_matches(slice_of(basename(path)), ".otf2 ..otf2 ...otf2"))
		return fail_as(error, ERROR_USAGE,
			       "an OTF2 trace is several files; give -o NAME" ANCHOR_ENDING);

	AUTO_FREE char *stem = without_ending(path);
	AUTO_FREE char *definitions = format_string("%s.def", stem);
	return (visit_files(stem, is_location_file) &&
		(access(definitions, F_OK) || !access(path, F_OK))) ||
	       fail(error,
		    "%s or %s is in the way of %s, and is no part of an earlier trace; choose another name",
		    stem, definitions, path);
}

static bool move_into_place(const char *draft, const char *stem)
{
	static const char *const endings[] = { "", ".def", ANCHOR_ENDING };

	visit_files(draft, give_away);
	if (!visit_files(stem, remove_location_file))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		AUTO_FREE char *from = format_string("%s%s", draft, endings[i]);
		AUTO_FREE char *to = format_string("%s%s", stem, endings[i]);
		give_away(AT_FDCWD, from);
		if (rename(from, to))
			return false;
	}
	return true;
}

static bool remove_any(int folder_fd, const char *name)
{
	return !unlinkat(folder_fd, name, 0) || !unlinkat(folder_fd, name, AT_REMOVEDIR);
}

bool archive_write(const struct analysis *analysis, const char *path, struct error *error)
{
	AUTO_FREE char *stem = without_ending(path);
	const char *name = basename(stem);
	AUTO_FREE char *folder =
		format_string("%.*s.offcpu-flame-XXXXXX", (int)(name - stem), stem);

	if (!mkdtemp(folder))
		return fail(error, "cannot write %s: %s; write elsewhere", path, strerror(errno));
	AUTO_FREE char *draft = format_string("%s/%s", folder, name);
	bool written = export_otf2(analysis, folder, name, error) &&
		       (move_into_place(draft, stem) ||
			fail(error, "cannot write %s: %s; write elsewhere", path, strerror(errno)));

	visit_files(draft, remove_any);
	visit_files(folder, remove_any);
	rmdir(folder);
	return written;
}

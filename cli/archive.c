#include "cli/archive.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "collect/os/files.h"
#include "core/util/paths.h"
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
	AUTO_CLOSE int fd = openat(folder_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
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
	    slice_matches(slice_of(file_name_of(path)), ".otf2 ..otf2 ...otf2"))
		return fail_as(error, ERROR_USAGE,
			       "an OTF2 trace is several files; give -o NAME" ANCHOR_ENDING);
	if (access("/proc/self/fd", F_OK))
		return fail(
			error,
			"an OTF2 trace cannot be written without /proc; mount it, or write NAME.trace.json");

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

static bool cannot_write(const char *name, struct error *error)
{
	return fail(error, "cannot write %s" ANCHOR_ENDING ": %s; %s", name, strerror(errno),
		    fix_for_errno(errno, "write elsewhere"));
}

static volatile sig_atomic_t stop_signal;

static void note_signal(int signal)
{
	stop_signal = signal;
}

/* The library takes only paths, so it gets one through a descriptor, where no link can intrude. */
static bool write_in(const struct analysis *analysis, int parent, const char *name,
		     struct error *error)
{
	AUTO_FREE char *stem = format_string("/proc/self/fd/%d/%s", parent, name);
	AUTO_FREE char *temporary = format_string("/proc/self/fd/%d/.offcpu-flame-XXXXXX", parent);
	AUTO_CLOSE int fd = mkdtemp(temporary)
				    ? open(temporary, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
				    : -1;
	AUTO_FREE char *folder = format_string("/proc/self/fd/%d/.", fd);
	AUTO_FREE char *draft = format_string("%s/%s", folder, name);

	if (fd < 0)
		return cannot_write(name, error);

	bool written = export_otf2(analysis, folder, name, &stop_signal, error) &&
		       (stop_signal || move_into_place(draft, stem) || cannot_write(name, error));

	visit_files(draft, remove_any);
	visit_files(folder, remove_any);
	rmdir(temporary);
	return written;
}

bool archive_write(const struct analysis *analysis, const char *path, struct error *error)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP };
	struct sigaction old[ARRAY_SIZE(signals)];
	AUTO_FREE char *stem = without_ending(path);
	CLEANUP(resolved_path_free) struct resolved_path place;

	if (!resolve_path(&place, stem, "write", error))
		return false;
	/* A signal is put off until the draft, which may be thousands of files, is removed. */
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		if (!sigaction(signals[i], NULL, &old[i]) && old[i].sa_handler == SIG_DFL)
			signal(signals[i], note_signal);

	bool written = write_in(analysis, place.folder, place.name, error);

	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		sigaction(signals[i], &old[i], NULL);
	if (stop_signal)
		raise(stop_signal);
	return written;
}

/* Reading the files that a command is given. */
#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "cli/commands.h"
#include "core/analysis/account/runs.h"
#include "core/profile/mask.h"
#include "core/profile/merge.h"
#include "core/util/paths.h"

enum {
	/* Past this many files, their recordings are merged as they come. */
	MAX_FILES_KEPT_APART = 100,
	FILES_PER_MERGE = 16,
};

struct input_file {
	char *path;
	const char *label;
	bool is_found; /* in a folder, and not named by the user */
};

struct input_files {
	struct input_file *at;
	size_t count, capacity;
};

static void input_files_free(struct input_files *files)
{
	list_for_each(file, files)
		free(file->path);
	free(files->at);
}

static int is_recording_file(const struct dirent *entry)
{
	return slice_matches(slice_of(entry->d_name), "*.folded *.folded.gz *.pb.gz *.pprof");
}

/* A folder stands for the recordings in it. */
static bool list_files(struct input_files *files, const char *path, const char *label,
		       struct error *error)
{
	struct dirent **entries;
	int count =
		strcmp(path, "-") != 0 ? scandir(path, &entries, is_recording_file, alphasort) : -1;

	if (count < 0) {
		list_add(files, (struct input_file){ copy_string(path), label });
		return true;
	}
	for (int i = 0; i < count; i++) {
		list_add(files,
			 (struct input_file){ format_string("%s/%s", path, entries[i]->d_name),
					      label, true });
		free(entries[i]);
	}
	free(entries);
	return count ||
	       fail(error,
		    "%s is a folder with no .folded or pprof file in it; name the files to read",
		    path);
}

static const char *input_name(const char *path)
{
	return strcmp(path, "-") != 0 ? path : "standard input";
}

static void wait_for_producer(int signal)
{
	static const char message[] =
		"\nReading to the end of the input. Press Ctrl-C again to quit.\n";

	(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
}

/* In `tracer | offcpu-flame render`, Ctrl-C reaches both, and is the tracer's cue to print. */
static void outlast_interrupt(int fd, struct sigaction *old_ret)
{
	struct stat status;

	sigaction(SIGINT, NULL, old_ret);
	if (old_ret->sa_handler == SIG_DFL && !fstat(fd, &status) &&
	    (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
		sigaction(SIGINT,
			  &(struct sigaction){ .sa_handler = wait_for_producer,
					       .sa_flags = SA_RESTART | SA_RESETHAND },
			  NULL);
}

static int open_input(const struct input_file *file, struct error *error)
{
	if (strcmp(file->path, "-") != 0)
		return file->is_found ? open_found_file(file->path, error)
				      : open_given_path(file->path, O_RDONLY, error);

	int fd = dup(STDIN_FILENO);

	if (fd < 0)
		error_set(error, ERROR_FAILED, "cannot open standard input: %s; name a file",
			  strerror(errno));
	return fd;
}

static bool read_input(struct profile *profile, const struct input_file *file,
		       const struct settings *settings, struct error *error)
{
	AUTO_CLOSE int fd = open_input(file, error);
	struct sigaction old;

	if (fd < 0)
		return false;
	outlast_interrupt(fd, &old);

	bool read = read_profile(profile, fd, input_name(file->path), &settings->read, error);

	sigaction(SIGINT, &old, NULL);
	return read;
}

/* So that a picture of a plain file, read back, still has the unit that it was given. */
static void keep_given_unit(struct profile *profile, const struct settings *settings)
{
	if (!settings->waits.unit || settings->scale.factor > 0)
		return;
	for (enum side_index side = 0; side < profile_side_count(profile); side++)
		if (!details_common(&profile->sides[side].details, unit))
			details_add_recording(
				&profile->sides[side].details,
				(struct recording){ .id = copy_string("countname"),
						    .unit = printable_copy(settings->waits.unit) });
}

static bool read_files(struct profile *profile, const struct input_files *files,
		       const struct settings *settings, struct error *error)
{
	const struct details *details = &profile->sides[AFTER].details;
	bool merges = files->count > MAX_FILES_KEPT_APART;
	bool notes_runs = settings->files_are_runs && files->count > 1 && !merges;
	CLEANUP(plain_runs_free) struct plain_runs runs = {};
	size_t unmerged = 0, kept_apart = 0;

	if (merges)
		note(&settings->listener, NOTE_INFO,
		     "Merging %s. Totals by thread id and single waits are left out.",
		     format_counted(files->count, "file").text);
	for (size_t i = 0; i < files->count; i++) {
		size_t known = details->recordings.count;

		if (!read_input(profile, &files->at[i], settings, error))
			return false;
		profile_label_recordings(profile, known, files->at[i].label);
		if (notes_runs)
			plain_runs_note_file(&runs, profile);
		/* Recordings with gaps between them stay apart, and each merge visits them all. */
		if (merges &&
		    (++unmerged >= MAX(FILES_PER_MERGE, kept_apart / 2) || i + 1 == files->count)) {
			profile_merge_recordings(profile);
			unmerged = 0;
			kept_apart = details->recordings.count;
		}
	}
	if (notes_runs)
		plain_runs_finish(profile);
	return true;
}

struct profile *read_inputs(size_t first, size_t count, struct settings *settings,
			    struct error *error)
{
	CLEANUP(input_files_free) struct input_files files = {};
	struct profile *profile = profile_new();
	bool read = true;

	profile->keeps_order = settings->draw.chart;
	for (size_t i = first; read && i < first + count; i++)
		read = list_files(&files, settings->inputs.at[i],
				  i < settings->labels.count ? settings->labels.at[i]
							     : settings->collect.label,
				  error);
	read = read && read_files(profile, &files, settings, error);

	/* A recording in which nothing waited is a result. An empty file is not. */
	if (read && !profile->sides[AFTER].total && !profile->sides[BEFORE].total &&
	    !details_sum(&profile->sides[AFTER].details, threads))
		read = fail(
			error,
			"%s: nothing to draw: the input is empty, or has no stack with a weight above zero",
			input_name(settings->inputs.at[first]));
	if (!read) {
		profile_free(profile);
		return NULL;
	}
	keep_given_unit(profile, settings);
	profile_link_details(profile);
	if (!settings->collect.style.full_paths)
		profile_mask(profile, NULL);
	return profile;
}

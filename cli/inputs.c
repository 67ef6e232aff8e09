/* Reading the files that a command is given. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "cli/commands.h"
#include "core/profile/merge.h"

enum {
	/* Past this many files, their recordings are merged as they come. */
	MAX_FILES_KEPT_APART = 100,
	FILES_PER_MERGE = 16,
};

struct input_file {
	char *path;
	const char *label;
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
		list_add(files, (struct input_file){
					format_string("%s/%s", path, entries[i]->d_name), label });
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

static bool read_input(struct profile *profile, const char *path, const struct settings *settings,
		       struct error *error)
{
	AUTO_CLOSE int fd =
		input_name(path) == path ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);

	if (fd < 0)
		return fail(error, "cannot open %s: %s; check its name and its mode",
			    input_name(path), strerror(errno));
	return read_profile(profile, fd, input_name(path), &settings->read, error);
}

/* So that a picture of a plain file, read back, still has the unit that it was given. */
static void keep_given_unit(struct profile *profile, const struct settings *settings)
{
	if (!settings->waits.unit || settings->scale.factor > 0)
		return;
	for (enum side_index side = 0; side < profile_side_count(profile); side++)
		if (!profile->sides[side].details.recordings.count)
			details_add_recording(
				&profile->sides[side].details,
				(struct recording){ .id = copy_string("countname"),
						    .unit = printable_copy(settings->waits.unit) });
}

static bool read_files(struct profile *profile, const struct input_files *files,
		       const struct settings *settings, struct error *error)
{
	bool folds = files->count > MAX_FILES_KEPT_APART;

	if (folds)
		note(&settings->listener, NOTE_INFO,
		     "Merging %s. Totals by thread id and single waits are left out.",
		     format_counted(files->count, "file").text);
	for (size_t i = 0; i < files->count; i++) {
		size_t known = profile->sides[AFTER].details.recordings.count;
		if (!read_input(profile, files->at[i].path, settings, error))
			return false;
		profile_label_recordings(profile, known, files->at[i].label);
		if (folds && (files->count - 1 - i) % FILES_PER_MERGE == 0)
			profile_merge_recordings(profile);
	}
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
	return profile;
}
